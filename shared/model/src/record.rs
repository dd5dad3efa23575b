//! The ledger's records: what an agent spools and the collector stores.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::power::Restriction;
use crate::{
    Attempt, AttemptId, Details, Energy, Inputs, InvalidValue, QUARTER_HOUR, Quality, Timestamp,
    Watts,
};

/// Names one run of record numbers. A node that loses its spool starts a new stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StreamId(pub u64);

/// One numbered record. Numbers rise from 1, and skip what a full spool dropped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub number: u64,
    pub entry: Entry,
}

/// What a record holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// Comes before the attempt's first sample, when its job becomes known, and after its last.
    Attempt(Attempt),
    Sample(Sample),
    Restricted(Restricted),
    /// Follows a record of that attempt, and replaces its earlier details.
    Details(AttemptId, Details),
}

/// A stretch of a node's time, inside one UTC quarter-hour, under one restriction that slows or
/// pauses its jobs. Time in no stretch ran at full speed.
///
/// It is told when it begins, every minute, before an attempt's end, and when it ends.
/// Its counters are cumulative, so each record replaces the last with the same `start`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Restricted {
    pub start: Timestamp,
    pub elapsed: Duration,
    pub restriction: Restriction,
    /// The share of full speed at which its jobs ran: 0 while they were paused.
    pub speed: f64,
    /// All that the node drew. The samples count the same energy.
    pub energy: Energy,
    /// The part of `energy` that it would have drawn with nothing to do.
    pub idle: Energy,
}

impl Restricted {
    /// No setting is so much faster than the highest.
    pub const MAX_SPEED: f64 = 2.0;

    /// The time up to which its counters run.
    pub fn end(&self) -> Timestamp {
        self.start + self.elapsed
    }

    fn check(&self) -> Result<(), UnsoundRecord> {
        check_span(self.start, self.elapsed)?;
        let is_possible = self.energy <= Watts::MAX * QUARTER_HOUR
            && self.idle <= self.energy
            && (0.0..=Self::MAX_SPEED).contains(&self.speed);
        is_possible.then_some(()).ok_or(UnsoundRecord::Impossible)
    }
}

/// A node's energy from the start of a span to the end of the latest interval.
///
/// A span is a stretch of time inside one UTC quarter-hour with one quality and one set of
/// attempts. Its counters are cumulative, so each sample replaces the one before it in the same
/// span, and only a span's last sample is needed for its totals. Time in no span is unknown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Rises within a stream.
    pub span: u64,
    pub start: Timestamp,
    /// From the boot clock.
    pub elapsed: Duration,
    pub quality: Quality,
    /// Equal to the shares + `idle` + `other` + `sleep`.
    pub total: Energy,
    /// Idle draw, and the draw of GPUs, that no attempt reserved.
    pub idle: Energy,
    /// Draw above idle that no attempt caused.
    pub other: Energy,
    pub sleep: Energy,
    /// In the same order throughout the span.
    pub shares: Vec<Share>,
    /// The readings for the latest interval alone; not cumulative.
    pub inputs: Inputs,
}

/// One attempt's part of a [`Sample`], by the `share` split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub attempt: AttemptId,
    /// Its part of the idle draw, by reserved cores.
    pub idle: Energy,
    /// Its part of the draw above idle, by CPU time.
    pub active: Energy,
    /// Its part of the draw of the GPUs that it holds.
    pub gpu: Energy,
    pub cpu: Duration,
}

impl Share {
    /// The attempt's part of the node's IT energy: idle, active and GPU together.
    pub fn energy(&self) -> Energy {
        self.idle + self.active + self.gpu
    }
}

/// A record that no honest agent writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UnsoundRecord {
    #[error("its time is before 1970 or after 9998")]
    TimeOutOfRange,
    #[error("its span is empty or crosses the edge of a quarter-hour")]
    BadSpan,
    #[error("it holds more energy or CPU time than a machine can use")]
    Impossible,
    #[error("its parts do not add up to its total")]
    NotConserved,
    #[error("it lists an attempt twice")]
    RepeatedAttempt,
}

impl Sample {
    /// More hardware threads than any one machine has.
    const MAX_CPUS: u32 = 1 << 16;

    /// The time up to which its counters run.
    pub fn end(&self) -> Timestamp {
        self.start + self.elapsed
    }

    /// The energy of all attempts' shares together.
    pub fn jobs(&self) -> Energy {
        self.shares.iter().map(Share::energy).sum()
    }

    fn check(&self) -> Result<(), UnsoundRecord> {
        check_span(self.start, self.elapsed)?;
        // Bounding each part first keeps the sum below from overflowing.
        let parts = self.shares.iter().flat_map(|share| [share.idle, share.active, share.gpu]);
        let mut parts = parts.chain([self.total, self.idle, self.other, self.sleep]);
        let most_cpu = QUARTER_HOUR * Self::MAX_CPUS;
        if parts.any(|part| part > Watts::MAX * QUARTER_HOUR)
            || self.shares.iter().any(|share| share.cpu > most_cpu)
        {
            return Err(UnsoundRecord::Impossible);
        }
        if self.jobs() + self.idle + self.other + self.sleep != self.total {
            return Err(UnsoundRecord::NotConserved);
        }
        let mut attempts: Vec<AttemptId> = self.shares.iter().map(|share| share.attempt).collect();
        attempts.sort_unstable();
        if attempts.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(UnsoundRecord::RepeatedAttempt);
        }
        Ok(())
    }
}

impl Entry {
    /// Checks what can be checked of one record alone. Sums over a sound record cannot overflow.
    pub fn check(&self) -> Result<(), UnsoundRecord> {
        match self {
            Self::Sample(sample) => sample.check(),
            Self::Details(..) => Ok(()),
            Self::Restricted(stretch) => stretch.check(),
            Self::Attempt(attempt) => {
                check_time(attempt.start)?;
                attempt.end.iter().try_for_each(|end| {
                    check_time(end.at)?;
                    check_time(Timestamp::MIN + end.duration)
                })
            }
        }
    }
}

fn check_span(start: Timestamp, elapsed: Duration) -> Result<(), UnsoundRecord> {
    check_time(start)?;
    let fits = elapsed.as_micros() > 0 && start + elapsed <= start.quarter_hour() + QUARTER_HOUR;
    fits.then_some(()).ok_or(UnsoundRecord::BadSpan)
}

fn check_time(time: Timestamp) -> Result<(), UnsoundRecord> {
    let in_range = (Timestamp::MIN..Timestamp::MAX).contains(&time);
    in_range.then_some(()).ok_or(UnsoundRecord::TimeOutOfRange)
}

/// How a node's energy is charged to its attempts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// Each attempt is charged its [`Share`].
    #[default]
    Share,
    /// Each attempt is charged the sample's whole `total`.
    WholeNode,
}

crate::named!(Split { Share = "share", WholeNode = "whole-node" });

impl FromStr for Split {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let known = Self::ALL.into_iter().find(|split| split.name() == text);
        known.ok_or_else(|| InvalidValue::new("a split", text, "give share or whole-node"))
    }
}
