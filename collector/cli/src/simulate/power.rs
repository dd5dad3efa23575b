//! `roost simulate power`: what sleeping would have saved on a trace.

use std::path::PathBuf;
use std::time::Duration;

use roost_model::{InvalidValue, Watts};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, duration, note};
use roost_server::power::PowerOptions;
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::trace::power::{MAX_NODES, Machines, Outcome, Replay};

use super::{Html, Source};
use crate::context::Context;

/// No machine is slower to wake or to go to sleep, and no timeout is longer.
const LONGEST_TRANSITION: Duration = Duration::from_secs(3600);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// A replay that outlasts the record by more than this share of it is too cramped to compare.
const TOLERATED_OVERRUN: f64 = 0.01;

/// Show what sleeping idle nodes would have saved on a trace, and what it would have cost in waiting
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost simulate power trace.swf.gz --cpus 140 --cores-per-node 4 \\
      --idle-watts 60 --max-watts 160 --sleep-watts 3 --html savings.html
  roost --data-dir /var/lib/roost simulate power --cpus 512 --cores-per-node 32 \\
      --idle-watts 120 --max-watts 450 --sleep-watts 8 --config /etc/roost/collector.toml")]
pub struct Power {
    #[command(flatten)]
    source: Source,
    /// The pool's size, which is rounded up to whole nodes [default: the trace's MaxProcs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,
    /// Every node has this many
    #[arg(long, value_name = "C", value_parser = clap::value_parser!(u32).range(1..))]
    cores_per_node: u32,
    /// A node's draw with no job, and while it wakes or goes to sleep
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    idle_watts: Watts,
    /// A node's draw with every core busy
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    max_watts: Watts,
    /// A node's draw asleep
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    sleep_watts: Watts,
    /// From a magic packet until the node takes jobs
    #[arg(long, value_name = "D", default_value = "60s", value_parser = transition)]
    wake_time: Duration,
    /// From the order to sleep until the node is down
    #[arg(long, value_name = "D", default_value = "10s", value_parser = transition)]
    sleep_time: Duration,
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
}

fn transition(text: &str) -> Result<Duration, InvalidValue> {
    within(text, LONGEST_TRANSITION, "give at most 1h")
}

fn timeout(text: &str) -> Result<Duration, InvalidValue> {
    within(text, LONGEST_TIMEOUT, "give at most 365d")
}

fn within(text: &str, longest: Duration, fix: &'static str) -> Result<Duration, InvalidValue> {
    Some(duration::parse(text)?)
        .filter(|&duration| duration <= longest)
        .ok_or_else(|| InvalidValue::new("this duration", text, fix))
}

struct Results {
    always_on: Outcome,
    floor: Outcome,
    timeout: Outcome,
    roost: Outcome,
}

impl Power {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        self.check_watts()?;
        let PowerOptions { mut policy, poll, .. } =
            roost_server::power_options(self.config.as_deref())?;
        policy.zone = jiff::tz::TimeZone::system();
        if policy.hours.iter().any(|hours| hours.group.is_some()) {
            note("warning: the simulated nodes are in no group, so a group's hours do nothing");
        }
        let (trace, cpus) = self.source.load_for(self.cpus, context)?;
        let machines = self.machines(cpus)?;
        let replay = Replay::new(&trace, machines);
        if replay.overrun() > replay.span().mul_f64(TOLERATED_OVERRUN) {
            note(format_args!(
                "warning: on {cpus} CPUs the jobs end {} later than they did, and only `timeout` and \
                 `roost` are charged for that time; give the --cpus of the pool that ran them",
                duration::show(replay.overrun())
            ));
        }
        let results = Results {
            always_on: replay.always_on(),
            floor: replay.floor(),
            timeout: replay.timeout(self.timeout),
            roost: replay.brokered(policy, poll, self.normal_wait),
        };
        results.table().print(context.format)?;
        self.html.write(|| self.report(&results, machines).section(self.source.describe(&trace)))
    }

    fn check_watts(&self) -> Result<(), Failure> {
        let [asleep, idle, full] =
            [self.sleep_watts, self.idle_watts, self.max_watts].map(Watts::get);
        Err(Failure::bad_input(match () {
            () if idle <= 0.0 => "--idle-watts must be more than 0",
            () if asleep > idle => "--sleep-watts must not be more than --idle-watts",
            () if idle > full => "--idle-watts must not be more than --max-watts",
            () => return Ok(()),
        }))
    }

    fn machines(&self, cpus: u32) -> Result<Machines, Failure> {
        let (nodes, cores) = (cpus.div_ceil(self.cores_per_node), self.cores_per_node);
        if nodes > MAX_NODES {
            return Err(Failure::bad_input(format!(
                "{nodes} nodes are over the limit of {MAX_NODES}"
            )));
        }
        let (idle, full, asleep) = (self.idle_watts, self.max_watts, self.sleep_watts);
        let (wake_time, sleep_time) = (self.wake_time, self.sleep_time);
        Ok(Machines { nodes, cores, idle, full, asleep, wake_time, sleep_time })
    }

    fn report(&self, results: &Results, machines: Machines) -> Report {
        let Machines { nodes, cores, idle, full, asleep, wake_time, sleep_time } = machines;
        let Results { always_on, roost, .. } = results;
        let lead = format!(
            "{nodes} nodes of {cores} cores draw {idle} W idle, {full} W full and {asleep} W asleep. \
             Waking takes {} and going to sleep {}, both at idle watts.",
            duration::show(wake_time),
            duration::show(sleep_time)
        );
        let broker = match self.normal_wait {
            Duration::ZERO => String::new(),
            wait => format!(", behind a broker whose jobs wait {}", duration::show(wait)),
        };
        let legend = format!(
            "always-on sleeps no node. floor keeps just enough awake, as if waking were instant and \
             jobs could move: no policy reaches it. timeout sleeps a node after {}. roost is the \
             collector's own planner, seeing only the past{broker}. The energy is the machines' own, before PUE.",
            duration::show(self.timeout)
        );
        let rows = results.rows();
        let names = rows.iter().map(|(name, _)| (*name).to_owned()).collect();
        let energy = Plot::new("Energy", Axis::categories("policy", names), Axis::linear("kWh"))
            .bars("energy", (0..).map(f64::from).zip(rows.map(|(_, row)| row.energy.kwh())));
        let time = Axis::linear(roost.nodes_asleep.time_label());
        let awake = Plot::new("Nodes awake", time, Axis::linear("nodes"));
        let awake = rows.iter().fold(awake, |plot, (name, row)| {
            let points = row.nodes_asleep.points();
            plot.line(*name, points.map(|(at, asleep)| (at, (f64::from(nodes) - asleep).max(0.0))))
        });
        Report::new("What sleeping would have saved", lead)
            .headline("Roost saves", format!("{:.1}%", roost.saving_percent(always_on)))
            .headline(
                "Energy saved",
                format!("{:.0} kWh", always_on.energy.kwh() - roost.energy.kwh()),
            )
            .headline("Added to the mean wait", format!("{:.0} s", roost.added_wait_seconds))
            .headline("Sleeps a node-day", format!("{:.1}", roost.sleeps_per_node_day))
            .section(Section::new("Policies").text(legend).table(results.table()).plot(energy))
            .section(Section::new("Over time").plot(awake))
    }
}

impl Results {
    fn rows(&self) -> [(&'static str, &Outcome); 4] {
        let Self { always_on, floor, timeout, roost } = self;
        [("always-on", always_on), ("floor", floor), ("timeout", timeout), ("roost", roost)]
    }

    fn table(&self) -> Table {
        let mut table = Table::new([
            "policy",
            "it_kwh",
            "saving_percent",
            "added_wait_s",
            "sleeps_per_node_day",
            "share_of_floor_percent",
            "worst_node_day",
        ]);
        let most = self.floor.saving_percent(&self.always_on);
        for (name, row) in self.rows() {
            let saving = row.saving_percent(&self.always_on);
            table.push([
                Cell::from(name),
                row.energy.kwh().into(),
                saving.into(),
                row.added_wait_seconds.into(),
                row.sleeps_per_node_day.into(),
                (saving / most * 100.0).into(),
                row.worst_node_day.map(u64::from).into(),
            ]);
        }
        table
    }
}
