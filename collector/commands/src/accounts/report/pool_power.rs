//! `roost power`: the pool's draw over time, by use.

use std::time::Duration;

use roost_model::{Period, QUARTER_HOUR, Quality, Timestamp};
use roost_program::{Failure, clock, duration};
use roost_store::accounts::PoolDraw;

use super::columns::energy;
use crate::Context;
use crate::flags::PeriodFlags;
use crate::rows::table_of;

const DEFAULT_LENGTH: Duration = Duration::from_secs(24 * 3600);
/// A year by the hour fits.
const MAX_STEPS: u128 = 10_000;

/// Show the pool's mean draw in each step of a period, by use. By default, the last 24 hours
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost power --period last-month --step 1h --format csv")]
pub struct PoolPower {
    #[command(flatten)]
    period: PeriodFlags,
    /// A multiple of 15m
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration::parse)]
    step: Duration,
}

impl PoolPower {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (mut ledger, now) = (context.open()?, clock::now());
        let snapshot = ledger.snapshot()?;
        let asked = self.period.in_zone(snapshot.time_zone())?;
        let until = asked.until.min(now);
        let since = match asked.since {
            Timestamp::MIN => (until - DEFAULT_LENGTH).quarter_hour().max(Timestamp::MIN),
            since => since,
        };
        let steps = steps(Period::new(since, until), self.step)?;
        context.rows(table_of! {
            for (step, draw) in steps.iter().zip(snapshot.pool_draw(&steps, now)?);
            let PoolDraw { audit, watts, nodes, unknown_nodes } = draw;
            let [jobs, idle, other, sleep, it, facility] = watts.map(|watts| energy(&audit, watts));
            "time": step.since,
            "seconds": step.length(),
            "job_watts": jobs,
            "idle_watts": idle,
            "other_watts": other,
            "sleep_watts": sleep,
            "it_watts": it,
            "facility_watts": facility,
            "it_joules": energy(&audit, audit.it.joules()),
            "facility_joules": energy(&audit, audit.facility.joules()),
            "unknown_seconds": audit.unknown,
            "quality": audit.quality.map(Quality::name),
            "nodes": nodes,
            "unknown_nodes": unknown_nodes,
        })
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
