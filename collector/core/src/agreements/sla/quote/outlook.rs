//! What work would cost, in money and in carbon, at each time ahead.

use jiff::tz::TimeZone;
use roost_model::{FacilityEnergy, Period, Timestamp};
use roost_terms::{Carbon, Cost, Unit};
use serde::{Deserialize, Serialize};

use super::Node;
use crate::accounts::Schedule;

/// So many cores, busy throughout a period.
pub(super) type Load = (Period, u64);

/// The energy that jobs are expected to take, and what that costs and emits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    facility_joules: u64,
    /// In millionths, as is the carbon. `None` unless a rate covers all of the time.
    cost: Option<i64>,
    carbon: Option<i64>,
}

impl Footprint {
    /// `None` if no node's draw is known.
    pub(super) fn of(loads: &[Load], nodes: &[&Node], rates: [&Outlook; 2]) -> Option<Self> {
        let known = nodes.iter().filter_map(|node| {
            let cores = f64::from(node.size.cpus);
            Some((node.watts_per_core?.get() * node.pue.get() * cores, cores))
        });
        let (watts, cores) = known.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let milliwatts = (cores > 0.0).then(|| (watts / cores * 1e3).round() as i128)?;
        let scaled = |sum: i128, unit: i128| {
            let whole = (sum.saturating_mul(milliwatts) / (unit / 2) + sum.signum()) / 2;
            whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64
        };
        // A kWh is 3.6e15 milliwatt-microseconds, and rates are in billionths.
        let [cost, carbon] =
            rates.map(|rate| rate.sum(loads).map(|sum| scaled(sum, 3_600_000_000_000_000_000)));
        let facility_joules = scaled(core_time(loads), 1_000_000_000) as u64;
        Some(Self { facility_joules, cost, carbon })
    }

    /// After PUE, and in whole joules.
    pub fn energy(&self) -> FacilityEnergy {
        FacilityEnergy::from_picojoules(u128::from(self.facility_joules) * 10u128.pow(12))
    }

    /// `None` unless a tariff covers all of the time.
    pub fn cost(&self) -> Option<Cost> {
        self.cost.map(|millionths| Cost::from_billionths(i128::from(millionths) * 1000))
    }

    /// `None` unless a carbon intensity covers all of the time.
    pub fn carbon(&self) -> Option<Carbon> {
        self.carbon.map(|millionths| Carbon::from_billionths(i128::from(millionths) * 1000))
    }

    /// By how much this exceeds `other` in cost and carbon.
    pub(super) fn beyond(self, other: Self) -> Self {
        let more = |own: Option<i64>, other: Option<i64>| Some(own?.saturating_sub(other?));
        Self { cost: more(self.cost, other.cost), carbon: more(self.carbon, other.carbon), ..self }
    }
}

/// In core-microseconds.
pub(super) fn core_time(loads: &[Load]) -> i128 {
    loads.iter().map(|(period, cores)| period.length().as_micros() as i128 * *cores as i128).sum()
}

/// A tariff or a carbon intensity with running totals, so that any period's sum is two look-ups.
#[derive(Debug)]
pub(super) struct Outlook(Vec<Change>);

#[derive(Debug, Clone, Copy)]
struct Change {
    time: Timestamp,
    rate: Option<i64>,
    /// Of rate × microseconds before `time`.
    sum: i128,
    /// The microseconds before `time` that have no rate.
    unknown: i128,
}

impl Outlook {
    /// Nothing is known after `period`.
    pub fn new<U: Unit>(schedule: &Schedule<U>, zone: &TimeZone, period: Period) -> Self {
        let mut changes = vec![Change { time: period.since, rate: None, sum: 0, unknown: 0 }];
        let mut time = period.since;
        loop {
            let (rate, until) = schedule.at(time, zone);
            let rate = rate.filter(|_| time < period.until).map(|rate| rate.billionths());
            let last = changes[changes.len() - 1];
            if rate != last.rate {
                changes.push(Change { rate, ..last.at(time) });
            }
            if time >= period.until {
                return Self(changes);
            }
            time = if until > time { until.min(period.until) } else { period.until };
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = Timestamp> {
        self.0.iter().map(|change| change.time)
    }

    /// Of rate × core-microseconds. `None` if any of the time has no rate.
    pub fn sum(&self, loads: &[Load]) -> Option<i128> {
        let at = |time| self.0[self.0.partition_point(|it| it.time <= time).max(1) - 1].at(time);
        loads.iter().try_fold(0i128, |sum, &(period, cores)| {
            let (first, last) = (at(period.since), at(period.until));
            let part = (last.sum - first.sum).saturating_mul(cores.into());
            (first.unknown == last.unknown).then_some(sum.saturating_add(part))
        })
    }
}

impl Change {
    fn at(self, time: Timestamp) -> Self {
        let micros = time.since(self.time).as_micros() as i128;
        match self.rate {
            Some(rate) => Self { time, sum: self.sum + micros * i128::from(rate), ..self },
            None => Self { time, unknown: self.unknown + micros, ..self },
        }
    }
}
