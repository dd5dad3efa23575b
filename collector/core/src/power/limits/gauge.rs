//! What a node's meter has said, and so what the node would draw at another setting.
//!
//! A curve gives only the shape. The level comes from the meter, and a setting that the node has
//! lately run at is known by what the meter said there, so a wrong curve misleads only once.

use std::time::Duration;

use roost_model::power::{ClockCurve, Frequency, Restriction};
use roost_model::{Timestamp, Watts};
use serde::{Deserialize, Serialize};

/// A polled meter holds its last watts for a while. So a reading tells of a new setting only if its
/// interval began, and ended, this long after the change.
const METER_LAG: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(10));
/// After a change of setting, a slow meter may drift this long. Later changes are those of the load.
const SETTLING: Duration = Duration::from_secs(45);
/// The most of any draw that is taken to be idle draw, whatever the agent believes.
const MOST_IDLE: f64 = 0.7;
/// A draw, or a share of the node, that moves by less has not changed.
const STEADY: f64 = 0.1;
/// The step between the fine settings of a guessed curve.
const FINE_KHZ: u32 = 50_000;
/// From this share of a node, its jobs show what it would draw when full.
pub(super) const MOSTLY_FULL: f64 = 0.5;

/// What a node's meters said of its latest interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The mean draw of the whole machine.
    pub watts: Watts,
    /// The GPUs' part of it.
    pub gpu_watts: Watts,
    /// The share of the node that attempts hold, from 0 to 1.
    pub reserved: f64,
    /// Zero for the exact draw at an instant, which only a simulation has.
    pub interval: Duration,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Gauge {
    pub last: Option<Reading>,
    /// The draw without GPUs at each clock, under the present load. The latest is last.
    seen: Vec<(Option<Frequency>, f64)>,
    /// The draw without GPUs, and the clock and reserved share, when it was last mostly full.
    full: Option<(Option<Frequency>, f64, f64)>,
    /// What its GPUs would draw with no limit: now, and when it was last mostly full.
    pub gpus: f64,
    pub full_gpus: Option<f64>,
    /// Its draw when it was last paused.
    pub paused: Option<f64>,
    /// When a reading last had jobs in it.
    worked: Option<Timestamp>,
}

/// What a node was held to while it was read.
pub(super) struct Held {
    pub to: Restriction,
    pub since: Timestamp,
    /// The sum of its GPUs' limits, if they were lowered.
    pub gpu_watts: Option<f64>,
    pub idle: f64,
}

impl Gauge {
    pub fn note(&mut self, reading: Reading, held: Held, now: Timestamp) {
        let before = self.last.replace(reading);
        self.worked = (reading.reserved > 0.0).then_some(now).or(self.worked);
        let age = now.since(held.since);
        let is_settled = reading.interval.is_zero()
            || age >= reading.interval.saturating_add(METER_LAG.0).max(METER_LAG.1);
        if held.to.is_paused {
            self.paused = is_settled.then_some(reading.watts.get()).or(self.paused);
            return;
        }
        if before.is_some_and(|before| (before.reserved - reading.reserved).abs() > STEADY) {
            self.seen.clear();
        }
        if !is_settled {
            return;
        }
        let gpus = reading.gpu_watts.get().min(reading.watts.get());
        let is_held_back = held.gpu_watts.is_some_and(|limit| gpus > limit * (1.0 - STEADY));
        self.gpus = if is_held_back { self.gpus.max(gpus) } else { gpus };
        let (clock, watts) = (held.to.clock, reading.watts.get() - gpus);
        if let Some(&(_, was)) = self.seen.last().filter(|it| it.0 == clock && age >= SETTLING) {
            self.follow_load(was, watts, held.idle);
        }
        self.seen.retain(|(at, _)| *at != clock);
        self.seen.push((clock, watts));
        if reading.reserved >= MOSTLY_FULL {
            self.full = Some((clock, watts, reading.reserved.min(1.0)));
            self.full_gpus = Some(self.gpus);
        }
    }

    /// Moves what is known of the other clocks as the draw at this one has moved.
    fn follow_load(&mut self, was: f64, is: f64, idle: f64) {
        if was.min(is) * MOST_IDLE > idle {
            let ratio = (is - idle) / (was - idle);
            self.seen.iter_mut().for_each(|(_, watts)| *watts = idle + (*watts - idle) * ratio);
        } else if (is - was).abs() > was * STEADY {
            self.seen.clear();
        }
    }

    /// Whether its latest reading may hold the draw of jobs that have ended since.
    pub fn may_show_jobs(&self, now: Timestamp) -> bool {
        let lag = self.last.map_or(Duration::ZERO, |it| it.interval.saturating_mul(2));
        self.worked.is_some_and(|at| now.distance(at) < lag.saturating_add(SETTLING))
    }

    /// Forgets its load, as when the node has slept.
    pub fn forget_load(&mut self) {
        *self = Self { full: self.full, full_gpus: self.full_gpus, ..Self::default() };
    }

    /// Its present load, where 1 is that under which the curve was measured.
    pub fn load(&self, curve: &ClockCurve, idle: f64) -> Option<f64> {
        self.seen.last().map(|&(clock, watts)| load(watts, curve.at(clock).watts.get(), idle))
    }

    /// The same for the node filled with jobs like those that it last ran.
    pub fn full_load(&self, curve: &ClockCurve, idle: f64) -> f64 {
        self.full.map_or(1.0, |(clock, watts, reserved)| {
            let filled = watts + (watts - idle).max(0.0) * (1.0 / reserved - 1.0);
            load(filled, curve.at(clock).watts.get(), idle)
        })
    }

    /// Its draw without GPUs at `clock`, under its present load.
    pub fn at(&self, clock: Option<Frequency>, curve: &ClockCurve, idle: f64) -> Option<f64> {
        let height = |clock: Option<Frequency>| clock.map_or(u32::MAX, Frequency::khz);
        let shape = |clock| curve.at(clock).watts.get();
        let seen = || self.seen.iter().copied();
        let above = seen().filter(|it| height(it.0) >= height(clock)).min_by_key(|it| height(it.0));
        let below = seen().filter(|it| height(it.0) <= height(clock)).max_by_key(|it| height(it.0));
        Some(match (above, below) {
            (Some((high, most)), Some((low, least))) if shape(high) > shape(low) => {
                let part = (shape(clock) - shape(low)) / (shape(high) - shape(low));
                least + (most - least) * part.clamp(0.0, 1.0)
            }
            _ => {
                let (near, watts) = above.or(below)?;
                (watts + load(watts, shape(near), idle) * (shape(clock) - shape(near))).max(0.0)
            }
        })
    }
}

/// Even an idle node is taken to follow its clock a little, since jobs may start at any moment.
fn load(watts: f64, curve_watts: f64, idle: f64) -> f64 {
    let active = |watts: f64| watts - idle.min(watts * MOST_IDLE);
    active(watts) / active(curve_watts)
}

/// The draw at a setting whose curve gives `curve_watts`, under `load`.
pub(super) fn under_load(load: f64, curve_watts: f64, idle: f64) -> f64 {
    let idle = idle.min(curve_watts * MOST_IDLE);
    idle + load * (curve_watts - idle)
}

/// The curve to go by for a node that nobody has measured.
pub(super) fn guess(
    offered: &[Frequency],
    is_fine: bool,
    idle: f64,
    full: f64,
) -> Option<ClockCurve> {
    let mut clocks = offered.to_vec();
    if is_fine {
        let steps = offered.last()?.khz().div_ceil(FINE_KHZ)..=offered.first()?.khz() / FINE_KHZ;
        clocks.extend(steps.take(1000).map(|step| Frequency::from_khz(step * FINE_KHZ)));
        clocks.sort_by(|a, b| b.cmp(a));
        clocks.dedup();
    }
    let full = full.clamp(1.0, Watts::MAX.get());
    let stride = clocks.len().div_ceil(ClockCurve::MAX_POINTS - 1).max(1);
    let mut some: Vec<_> = clocks.iter().step_by(stride).chain(clocks.last()).copied().collect();
    some.dedup();
    ClockCurve::guess(&some, Watts::new(idle.min(full * MOST_IDLE)).ok()?, Watts::new(full).ok()?)
}
