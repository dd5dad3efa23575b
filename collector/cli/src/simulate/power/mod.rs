//! `roost simulate power`: what sleep, lower clocks and a limit would have saved on a trace.

mod pool;
mod results;
mod what_if;

use std::path::PathBuf;
use std::time::Duration;

use roost_model::InvalidValue;
use roost_program::{Failure, duration, note, progress};
use roost_server::power::PowerOptions;
use roost_sim::trace::power::Replay;

use super::{Html, Source};
use crate::context::Context;
use pool::{Pool, within};
use results::Results;
use what_if::WhatIf;

const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// A replay that outlasts the record by more than this share of it is too cramped to compare.
const TOLERATED_OVERRUN: f64 = 0.01;

/// Show what sleep, lower clocks or a limit would have saved on a trace, and what they would cost
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost simulate power trace.swf.gz --cpus 140 --cores-per-node 4 \\
      --idle-watts 60 --max-watts 160 --sleep-watts 3 --html savings.html
  roost --data-dir /var/lib/roost simulate power --cpus 512 --cores-per-node 32 \\
      --idle-watts 120 --max-watts 450 --sleep-watts 8 --config /etc/roost/collector.toml
  roost simulate power trace.swf.gz --machines machines.csv --curves curves.csv --sleep-watts 8 \\
      --limit 60% --hours 'mon-fri 13:00-18:00' --price 0.25 --currency EUR")]
pub struct Power {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    pool: Pool,
    /// The idle time after which the `timeout` policy sleeps a node
    #[arg(long, value_name = "D", default_value = "15m", value_parser = timeout)]
    timeout: Duration,
    /// A broker's `normal_wait`, which is 5m unless you have set it. The default is no broker
    #[arg(long, value_name = "D", default_value = "0s", value_parser = timeout)]
    normal_wait: Duration,
    /// A collector's file, whose [power] table the `roost` policy follows in place of the defaults
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    html: Html,
    #[command(flatten)]
    what_if: WhatIf,
}

fn timeout(text: &str) -> Result<Duration, InvalidValue> {
    within(text, LONGEST_TIMEOUT, "give at most 365d")
}

impl Power {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let PowerOptions { mut policy, poll, max_slowdown, .. } =
            roost_server::power_options(self.config.as_deref())?;
        policy.zone = jiff::tz::TimeZone::system();
        if policy.hours.iter().any(|hours| hours.group.is_some()) {
            note("warning: the simulated nodes are in no group, so a group's hours do nothing");
        }
        let (mut trace, machines) = self.pool.load(&self.source, context)?;
        trace.zero = self.what_if.start(&policy.zone)?.or(trace.zero);
        let scenario =
            self.what_if.scenario(&machines, max_slowdown, policy.zone.clone(), context)?;
        let (replay, cpus) =
            (Replay::new(&trace, machines.clone(), scenario.clone()), machines.cores());
        if replay.overrun() > replay.span().mul_f64(TOLERATED_OVERRUN) {
            note(format_args!(
                "warning: on {cpus} CPUs the jobs end {} later than they did, and only `timeout` and \
                 `roost` are charged for that time; give the --cpus of the pool that ran them",
                duration::show(replay.overrun())
            ));
        }
        let is_limited = scenario.limit.is_some() || scenario.max_slowdown.is_some();
        let bar = progress::steps("replaying", 2 + usize::from(is_limited));
        let mut rows = vec![("always-on", replay.always_on()), ("floor", replay.floor())];
        rows.push(("timeout", replay.timeout(self.timeout)));
        bar.inc(1);
        let name = if is_limited { "sleep-only" } else { "roost" };
        rows.push((name, replay.brokered(policy.clone(), poll, self.normal_wait)));
        bar.inc(1);
        if is_limited {
            let fault =
                "the limit never leaves room for some of the jobs; raise it, or give --hours";
            let limited = replay.limited(policy, poll, self.normal_wait);
            rows.push(("roost", limited.ok_or_else(|| Failure::bad_input(fault))?));
        }
        drop(bar);
        let results = Results { rows, machines, scenario };
        results.warn_of_missing_rates();
        context.view.of(results.table())?.print(context.format)?;
        let report = || results.report(self.timeout, self.normal_wait);
        self.html.write(|| report().section(self.source.describe(&trace)))
    }
}
