//! `roost power`: the pool's draw over time, by use.

use std::time::Duration;

use roost_model::{Period, QUARTER_HOUR, Quality, Timestamp};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, clock, duration};
use roost_store::accounts::PoolDraw;

use super::selection::PeriodFlags;
use crate::Context;

const DEFAULT_LENGTH: Duration = Duration::from_secs(24 * 3600);
/// A year by the hour fits.
const MAX_STEPS: u128 = 10_000;

/// Show the pool's mean draw in each step of a period, by use. By default, the last 24 hours
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost power --period last-month --step 1h --format csv")]
pub struct Draw {
    #[command(flatten)]
    period: PeriodFlags,
    /// A multiple of 15m
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration::parse)]
    step: Duration,
}

impl Draw {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (mut store, now) = (context.open()?, clock::now());
        let ledger = store.snapshot()?;
        let asked = self.period.in_zone(ledger.time_zone())?;
        let until = asked.until.min(now);
        let since = match asked.since {
            Timestamp::MIN => (until - DEFAULT_LENGTH).quarter_hour().max(Timestamp::MIN),
            since => since,
        };
        let steps = steps(Period::new(since, until), self.step)?;
        let mut table = Table::new([
            "time",
            "seconds",
            "job_watts",
            "idle_watts",
            "other_watts",
            "sleep_watts",
            "it_watts",
            "facility_watts",
            "it_joules",
            "facility_joules",
            "unknown_seconds",
            "quality",
            "nodes",
            "unknown_nodes",
        ]);
        for (step, draw) in steps.iter().zip(ledger.pool_draw(&steps, now)?) {
            table.push(row(*step, draw));
        }
        context.rows(table)
    }
}

/// They count from the quarter-hour in which `period` starts, as the ledger's sums do.
fn steps(period: Period, step: Duration) -> Result<Vec<Period>, Failure> {
    if step.is_zero() || !step.as_nanos().is_multiple_of(QUARTER_HOUR.as_nanos()) {
        return Err(Failure::bad_input("--step must be a multiple of 15m, such as 15m, 1h or 1d"));
    }
    if period.since >= period.until {
        return Ok(Vec::new());
    }
    let first = period.since.quarter_hour();
    let count = period.until.since(first).as_nanos().div_ceil(step.as_nanos());
    if count > MAX_STEPS {
        return Err(Failure::bad_input(format!(
            "that is {count} steps, and the limit is {MAX_STEPS}: give a longer --step"
        )));
    }
    Ok(period.cut_at((1..count as u32).map(|index| first + step * index)))
}

fn row(step: Period, PoolDraw { audit, watts, nodes, unknown_nodes }: PoolDraw) -> [Cell; 14] {
    let known = |figure: f64| Cell::from(audit.quality.map(|_| figure));
    let [jobs, idle, other, sleep, it, facility] = watts.map(known);
    [
        step.since.into(),
        step.length().into(),
        jobs,
        idle,
        other,
        sleep,
        it,
        facility,
        known(audit.it.joules()),
        known(audit.facility.joules()),
        audit.unknown.into(),
        audit.quality.map(Quality::name).into(),
        nodes.into(),
        unknown_nodes.into(),
    ]
}
