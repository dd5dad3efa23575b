//! Corrects a node's estimate to a meter that gives only a slow mean.
//!
//! A five-minute mean is minutes behind the load, so charging it as it comes would bill each job
//! for the one before. The estimate from RAPL or load has the timing right and the size wrong. So
//! each new mean is paired with the estimate's own mean over the same five minutes, and a straight
//! line is drawn through a day of such pairs. Taking means commutes with a straight line, so it
//! holds for each moment too: a job is charged the line's value at its own draw.

use std::collections::VecDeque;
use std::time::Duration;

use roost_model::Watts;
use serde::{Deserialize, Serialize};

use crate::Kind;

/// Pairs fade over this time, which is too long for any one job to set the next one's watts.
const MEMORY: Duration = Duration::from_secs(24 * 3600);
/// The slope stays near 1 until the estimate has varied by more than this share of itself.
const LEAST_SPREAD: f64 = 0.02;
/// A slope beyond these comes of something that the estimate does not see.
const SLOPES: (f64, f64) = (0.25, 8.0);
/// The mean error over the last so many periods within which the line has proved itself.
const MOST_ERROR: f64 = 0.05;
const JUDGED_PERIODS: f64 = 12.0;
/// Estimates within this share of each other count as one draw.
const STEADY: f64 = 0.1;

/// A whole-machine meter's mean over the time that has just passed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SlowReading {
    pub kind: Kind,
    pub watts: Watts,
    pub over: Duration,
}

/// One interval's seconds, and its watts.
#[derive(Debug, Clone, Copy)]
struct Lap {
    seconds: f64,
    estimate: f64,
    gpus: f64,
}

/// Running sums for the least-squares line from an estimate, x, to a reading less the GPUs, y.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Sums {
    weight: f64,
    x: f64,
    y: f64,
    xx: f64,
    xy: f64,
}

/// What an estimate is made from. A line is of no use for an estimate of another kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub uses_rapl: bool,
    pub uses_fit: bool,
    /// The watts at full load of the curve that the node was given.
    pub full_load: f64,
}

/// All that is known from the pairs so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Pairs {
    basis: Basis,
    sums: Sums,
    /// The least and the greatest estimate in any pair.
    range: Option<(f64, f64)>,
    /// The line's error on each pair before it took that pair in, and the periods so judged.
    error: f64,
    judged: f64,
}

#[derive(Debug, Default)]
pub struct Correction {
    /// The laps of the last period, unbroken, and their seconds.
    recent: VecDeque<Lap>,
    watched: f64,
    last: Option<SlowReading>,
    /// In seconds.
    since_change: f64,
    since_pair: f64,
    pairs: Pairs,
    /// Those from before a restart, until the meter and the estimate prove to be the same.
    saved: Option<Pairs>,
}

impl Correction {
    pub fn resuming(saved: Option<Pairs>) -> Self {
        Self { saved, ..Self::default() }
    }

    pub fn to_save(&self) -> Option<Pairs> {
        self.saved.or(self.pairs.range.map(|_| self.pairs))
    }

    /// Notes what the estimate is made from, while a slow meter answers.
    pub fn rest_on(&mut self, basis: Basis) {
        let saved = self.saved.take().filter(|saved| saved.basis == basis);
        self.pairs = saved.unwrap_or(Pairs { basis, ..self.pairs });
    }

    pub fn start_again(&mut self) {
        *self = Self::resuming(self.saved);
    }

    /// The machine's watts less its GPUs, for an `estimate` of them. `None` until the first pair.
    pub fn watts(&self, estimate: f64) -> Option<f64> {
        let Sums { weight, x, y, xx, xy } =
            Some(self.pairs.sums).filter(|sums| sums.weight > 0.0)?;
        let (mean_x, mean_y) = (x / weight, y / weight);
        let stiffness = (LEAST_SPREAD * mean_x).powi(2).max(f64::EPSILON);
        let slope = (xy - mean_x * y + stiffness) / (xx - mean_x * x + stiffness);
        Some((mean_y + slope.clamp(SLOPES.0, SLOPES.1) * (estimate - mean_x)).max(0.0))
    }

    /// Whether the line has foretold the meter, at estimates like this one.
    pub fn holds_at(&self, estimate: f64) -> bool {
        let is_near = |(least, most): (f64, f64)| {
            let margin = (most - least).max(STEADY * most);
            (least - margin..=most + margin).contains(&estimate)
        };
        self.pairs.judged >= 1.0
            && self.pairs.error <= MOST_ERROR
            && self.pairs.range.is_some_and(is_near)
    }

    /// The meter's next means will include time that was not watched.
    pub fn interrupt(&mut self) {
        self.recent.clear();
        (self.watched, self.since_change, self.since_pair) = (0.0, 0.0, 0.0);
    }

    /// Takes in an interval: its estimated watts less the GPUs, the GPUs', and the meter's mean.
    pub fn add(&mut self, awake: Duration, estimate: f64, gpus: f64, reading: SlowReading) {
        let last = self.last.replace(reading);
        if last.is_some_and(|last| (last.kind, last.over) != (reading.kind, reading.over)) {
            self.interrupt();
        }
        let (seconds, period) = (awake.as_secs_f64(), reading.over.as_secs_f64());
        self.recent.push_back(Lap { seconds, estimate, gpus });
        self.watched += seconds;
        while let Some(oldest) =
            self.recent.front().filter(|lap| self.watched - lap.seconds >= period)
        {
            self.watched -= oldest.seconds;
            self.recent.pop_front();
        }
        let has_changed = last.is_some_and(|last| last.watts != reading.watts);
        self.since_change = if has_changed { 0.0 } else { self.since_change + seconds };
        self.since_pair += seconds;
        if self.watched < period {
            return;
        }
        let x = self.mean(period, |lap| lap.estimate);
        // Some meters renew their mean only once a period. It is then of the period just past only
        // as it changes, or once it has stood through a renewal under a steady load.
        let has_stood = self.since_change >= 1.5 * period && (estimate - x).abs() <= STEADY * x;
        if has_changed || has_stood {
            let y = reading.watts.get() - self.mean(period, |lap| lap.gpus);
            self.pair(x, y, reading);
        }
    }

    /// Over the last `period`, of which the oldest lap may lie partly outside.
    fn mean(&self, period: f64, watts: impl Fn(&Lap) -> f64) -> f64 {
        let joules: f64 = self.recent.iter().map(|lap| watts(lap) * lap.seconds).sum();
        (joules - self.recent.front().map_or(0.0, watts) * (self.watched - period)) / period
    }

    fn pair(&mut self, x: f64, y: f64, reading: SlowReading) {
        let seconds = std::mem::take(&mut self.since_pair);
        let weight = (seconds / reading.over.as_secs_f64()).min(1.0);
        if let Some(foretold) = self.watts(x).filter(|_| weight > 0.0) {
            self.pairs.judged = (self.pairs.judged + weight).min(JUDGED_PERIODS);
            let error = (foretold - y).abs() / reading.watts.get();
            self.pairs.error += (error - self.pairs.error) * weight / self.pairs.judged;
        }
        let kept = (-seconds / MEMORY.as_secs_f64()).exp();
        let (old, add) = (self.pairs.sums, |sum: f64, value: f64| sum * kept + value * weight);
        self.pairs.sums = Sums {
            weight: add(old.weight, 1.0),
            x: add(old.x, x),
            y: add(old.y, y),
            xx: add(old.xx, x * x),
            xy: add(old.xy, x * y),
        };
        self.pairs.range =
            Some(self.pairs.range.map_or((x, x), |(least, most)| (least.min(x), most.max(x))));
    }
}
