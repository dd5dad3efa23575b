//! Turns a node's cumulative samples into the live readings by which the planner steers.

use std::time::Duration;

use roost_core::accounts::silence_limit;
use roost_core::power::Reading;
use roost_model::{Energy, Entry, Record, Sample, Timestamp, Watts};

/// The counters of a span's latest sample.
#[derive(Clone, Copy, Default)]
struct Counters {
    span: u64,
    elapsed: Duration,
    total: Energy,
}

/// One connection's meter.
pub(super) struct LiveMeter {
    /// The node's clock less the collector's.
    skew_micros: i64,
    last: Option<Counters>,
    pub latest: Option<Reading>,
}

impl LiveMeter {
    /// Takes what the node's clock said, and the collector's at that moment.
    pub fn new(theirs: Timestamp, ours: Timestamp) -> Self {
        Self {
            skew_micros: theirs.micros().saturating_sub(ours.micros()),
            last: None,
            latest: None,
        }
    }

    /// The draw over the samples among `records` that are fresh and of a node awake.
    pub fn take(&mut self, records: &[Record], now: Timestamp) -> Option<Reading> {
        // The node's clock may have been put right since it connected.
        let nows = [Timestamp::from_micros(now.micros().saturating_add(self.skew_micros)), now];
        let (mut energy, mut interval, mut latest) = (Energy::ZERO, Duration::ZERO, None);
        for record in records.iter().filter(|record| record.entry.check().is_ok()) {
            let Entry::Sample(sample) = &record.entry else { continue };
            let &Sample { span, elapsed, total, .. } = sample;
            let before = self.last.replace(Counters { span, elapsed, total });
            let before = before.filter(|before| before.span == span).unwrap_or_default();
            let limit = silence_limit(sample.inputs.interval);
            let is_fresh = nows.iter().any(|now| now.distance(sample.end()) <= limit);
            if is_fresh && !sample.inputs.is_asleep() {
                energy += total.saturating_sub(before.total);
                interval += elapsed.saturating_sub(before.elapsed);
                latest = Some(sample);
            }
        }
        let Sample { shares, idle, inputs, .. } = latest?;
        let held: Energy = shares.iter().map(|share| share.idle).sum();
        let reserved = held.joules() / (held + *idle).joules();
        self.latest = Some(Reading {
            watts: Watts::new(energy.mean_watts(interval)?.get()).ok()?,
            gpu_watts: (inputs.gpus.and_then(|gpus| gpus.mean_watts(inputs.interval)))
                .and_then(|watts| Watts::new(watts.get()).ok())
                .unwrap_or_default(),
            reserved: if reserved.is_nan() { f64::from(!shares.is_empty()) } else { reserved },
            interval,
        });
        self.latest
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{Inputs, Quality};

    use super::*;

    /// Of a span from `start` that has drawn `joules` in `seconds`.
    fn sample(start: i64, seconds: u64, joules: u64) -> Record {
        let (total, nothing) = (Energy::from_joules(joules), Energy::ZERO);
        let sample = Sample {
            span: start as u64,
            start: Timestamp::from_seconds(start),
            elapsed: Duration::from_secs(seconds),
            quality: Quality::Measured,
            total,
            idle: total,
            other: nothing,
            sleep: nothing,
            shares: Vec::new(),
            inputs: Inputs { interval: Duration::from_secs(10), ..Inputs::default() },
        };
        Record { number: 1, entry: Entry::Sample(sample) }
    }

    #[test]
    fn a_reading_is_of_the_latest_interval_and_never_of_a_backlog() {
        let at = Timestamp::from_seconds;
        // The node's clock is 1000 s behind.
        let mut meter = LiveMeter::new(at(0), at(1000));
        let mut watts = |records: &[Record], now| meter.take(records, at(now)).map(|it| it.watts);
        assert_eq!(watts(&[sample(0, 100, 30_000)], 1200), None);
        assert_eq!(watts(&[sample(0, 190, 57_000)], 1300), None);
        assert_eq!(watts(&[sample(0, 290, 87_000)], 1300), Some(Watts::whole(300)));
        assert_eq!(watts(&[sample(0, 300, 89_000)], 1300), Some(Watts::whole(200)));
        let cut = [sample(0, 309, 90_800), sample(309, 1, 700)];
        assert_eq!(watts(&cut, 1310), Some(Watts::whole(250)));
        assert_eq!(watts(&[sample(1310, 10, 1000)], 1320), Some(Watts::whole(100)));
    }
}
