//! `roost power`: the pool's draw over time, by use.

use std::time::Duration;

use roost_core::GroupName;
use roost_model::{Period, QUARTER_HOUR, Quality, Timestamp};
use roost_program::{Failure, clock, duration};
use roost_store::accounts::{PoolDraw, Snapshot};

use super::columns::energy;
use crate::Context;
use crate::flags::PeriodFlags;
use crate::rows::table_of;

const DEFAULT_LENGTH: Duration = Duration::from_secs(24 * 3600);
/// With shorter steps than a quarter-hour, the default period is this many of them.
const DEFAULT_SHORT_STEPS: u32 = 120;
const MINUTE: Duration = Duration::from_secs(60);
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
    /// Only the nodes of this group
    #[arg(long)]
    group: Vec<GroupName>,
    /// Whole minutes. Anything but a multiple of 15m needs the raw samples, and so a recent time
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
            Timestamp::MIN if self.step < QUARTER_HOUR => {
                whole_minute(until - self.step * DEFAULT_SHORT_STEPS).max(Timestamp::MIN)
            }
            Timestamp::MIN => (until - DEFAULT_LENGTH).quarter_hour().max(Timestamp::MIN),
            since => since,
        };
        let steps = steps(Period::new(since, until), self.step)?;
        let raw_since = snapshot.raw_since()?;
        if !is_in_quarters(self.step) && since < raw_since {
            return Err(Failure::bad_input(format!(
                "the samples from before {raw_since} are no longer kept: give a later --since, or \
                 a --step that is a multiple of 15m"
            )));
        }
        let groups = snapshot.pue_book().groups();
        if let Some(unknown) = self.group.iter().find(|group| !groups.has(group)) {
            let cause = format!("there is no group {unknown}: see `roost group list`");
            return Err(Failure::bad_input(cause));
        }
        let (draws, limits) = (
            snapshot.pool_draw(&steps, &self.group, now)?,
            limits(&snapshot, &steps, &self.group)?,
        );
        context.rows(table_of! {
            for ((step, draw), limit) in steps.iter().zip(draws).zip(limits);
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
            "limit_watts": limit,
        }.brief("time job_watts idle_watts other_watts? sleep_watts? it_watts limit_watts facility_watts? facility_joules quality?").summing("seconds it_joules facility_joules unknown_seconds"))
    }
}

/// For each step, the lowest limit on just these nodes that was in force in any part of it.
fn limits(
    snapshot: &Snapshot<'_>,
    steps: &[Period],
    groups: &[GroupName],
) -> Result<Vec<Option<f64>>, Failure> {
    let mut lowest = vec![None; steps.len()];
    let Some(all) = steps.iter().copied().reduce(Period::hull) else { return Ok(lowest) };
    let limits = snapshot.limits_during(all)?;
    for limit in limits.iter().filter(|it| !it.is_observed && it.group.as_slice() == groups) {
        let watts = limit.ceiling.watts();
        for period in limit.periods(all, snapshot.pricing()) {
            let first = steps.partition_point(|step| step.until <= period.since);
            let end = steps.partition_point(|step| step.since < period.until);
            for low in lowest.iter_mut().take(end).skip(first) {
                *low = Some(low.map_or(watts, |low| watts.min(low)));
            }
        }
    }
    Ok(lowest)
}

fn is_in_quarters(step: Duration) -> bool {
    step.as_nanos().is_multiple_of(QUARTER_HOUR.as_nanos())
}

fn whole_minute(time: Timestamp) -> Timestamp {
    Timestamp::from_seconds(time.seconds().div_euclid(60) * 60)
}

/// They count from the quarter-hour in which `period` starts, as the ledger's sums do, or from its
/// minute if they do not meet on quarter-hours.
fn steps(period: Period, step: Duration) -> Result<Vec<Period>, Failure> {
    if step.is_zero() || !step.as_nanos().is_multiple_of(MINUTE.as_nanos()) {
        return Err(Failure::bad_input("--step must be whole minutes, such as 1m, 15m, 1h or 1d"));
    }
    if period.since >= period.until {
        return Ok(Vec::new());
    }
    let first =
        if is_in_quarters(step) { period.since.quarter_hour() } else { whole_minute(period.since) };
    let count = period.until.since(first).as_nanos().div_ceil(step.as_nanos());
    if count > MAX_STEPS {
        return Err(Failure::bad_input(format!(
            "that is {count} steps, and the limit is {MAX_STEPS}: give a longer --step"
        )));
    }
    Ok(period.cut_at((1..count as u32).map(|index| first + step * index)))
}
