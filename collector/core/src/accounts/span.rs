//! Turns a span's cumulative samples into the usage between any two moments.

use std::time::Duration;

use roost_model::{Energy, Inputs, Period, Sample, Share, Timestamp};

use super::{AttemptUsage, Metered, NodeUsage, Piece};

/// A sample that contradicts the one before it in its span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Contradiction {
    #[error("it changes the start, the quality or the attempts of its span")]
    SpanChanged,
    #[error("one of its counters went backwards")]
    Backwards,
    #[error("a later span has already closed its own")]
    SpanClosed,
}

/// What `later` adds to `earlier`, the sample before it in its span if there is one.
pub fn growth(earlier: Option<&Sample>, later: &Sample) -> Result<Metered, Contradiction> {
    let earlier = match earlier {
        Some(earlier) => earlier,
        None => &at_start(later),
    };
    let attempt = |share: &Share| share.attempt;
    if (earlier.start, earlier.quality) != (later.start, later.quality)
        || !earlier.shares.iter().map(attempt).eq(later.shares.iter().map(attempt))
    {
        return Err(Contradiction::SpanChanged);
    }
    difference(earlier, later).ok_or(Contradiction::Backwards)
}

fn difference(earlier: &Sample, later: &Sample) -> Option<Metered> {
    let (extent, quality) = (Period::new(earlier.end(), later.end()), later.quality);
    let node = NodeUsage {
        metered: whole_micros(later.elapsed).checked_sub(whole_micros(earlier.elapsed))?,
        jobs: later.jobs().checked_sub(earlier.jobs())?,
        idle: later.idle.checked_sub(earlier.idle)?,
        other: later.other.checked_sub(earlier.other)?,
        sleep: later.sleep.checked_sub(earlier.sleep)?,
    };
    let (node_alone, node_shared) = match later.shares.len() {
        1 => (node.total(), Energy::ZERO),
        _ => (Energy::ZERO, node.total()),
    };
    let attempts = earlier.shares.iter().zip(&later.shares).map(|(before, after)| {
        let usage = AttemptUsage {
            metered: node.metered,
            idle: after.idle.checked_sub(before.idle)?,
            active: after.active.checked_sub(before.active)?,
            gpu: after.gpu.checked_sub(before.gpu)?,
            cpu: whole_micros(after.cpu).checked_sub(whole_micros(before.cpu))?,
            node_alone,
            node_shared,
        };
        Some((after.attempt, Piece { extent, quality, usage }))
    });
    let attempts = attempts.collect::<Option<_>>()?;
    Some(Metered { node: vec![Piece { extent, quality, usage: node }], attempts })
}

fn whole_micros(duration: Duration) -> Duration {
    duration - Duration::from_nanos((duration.subsec_nanos() % 1000).into())
}

fn at_start(sample: &Sample) -> Sample {
    let nothing = |share: &Share| Share {
        attempt: share.attempt,
        idle: Energy::ZERO,
        active: Energy::ZERO,
        gpu: Energy::ZERO,
        cpu: Duration::ZERO,
    };
    Sample {
        elapsed: Duration::ZERO,
        total: Energy::ZERO,
        idle: Energy::ZERO,
        other: Energy::ZERO,
        sleep: Energy::ZERO,
        shares: sample.shares.iter().map(nothing).collect(),
        inputs: Inputs::default(),
        ..*sample
    }
}

/// The samples of one span, in order, each consistent with the one before.
#[derive(Debug, Clone)]
pub struct Span(Vec<Sample>);

impl Span {
    /// Its usage counts from zero at the span's start, whichever sample comes first.
    pub fn new(first: Sample) -> Self {
        Self(vec![at_start(&first), first])
    }

    /// Adds a later sample. One that contradicts the last is refused, and changes nothing.
    pub fn push(&mut self, next: Sample) -> Result<(), Contradiction> {
        growth(self.0.last(), &next)?;
        self.0.push(next);
        Ok(())
    }

    /// Those that it was given, oldest first.
    pub fn samples(&self) -> &[Sample] {
        &self.0[1..]
    }

    /// The fewest samples that give the same usage between any two of `cuts`, which rise.
    pub fn thinned(&self, cuts: &[Timestamp]) -> Self {
        let (first, last) = (&self.0[0], &self.0[self.0.len() - 1]);
        let inside = cuts.iter().filter(|&&cut| first.start < cut && cut < last.end());
        let at_cuts = inside.map(|&cut| self.counters_at(cut));
        Self([first.clone()].into_iter().chain(at_cuts).chain([last.clone()]).collect())
    }

    /// The usage inside `window`. Adjacent windows add up exactly, since each is a difference of
    /// the same rising counters.
    pub fn within(&self, window: Period) -> Metered {
        let (since, until) = (self.counters_at(window.since), self.counters_at(window.until));
        if since.end() >= until.end() {
            return Metered::default();
        }
        difference(&since, &until).expect("a span's counters only rise")
    }

    /// The sample that would have been taken at `time`, had the draw been steady between samples.
    fn counters_at(&self, time: Timestamp) -> Sample {
        let next = self.0.partition_point(|sample| sample.end() <= time);
        let before = &self.0[next.saturating_sub(1)];
        let Some(after) = self.0.get(next).filter(|_| next > 0) else { return before.clone() };
        let way = Fraction::of(Period::new(before.end(), after.end()), time);
        let energy = |from: Energy, to: Energy| from + way.energy(to.saturating_sub(from));
        let share = |(from, to): (&Share, &Share)| Share {
            attempt: from.attempt,
            idle: energy(from.idle, to.idle),
            active: energy(from.active, to.active),
            gpu: energy(from.gpu, to.gpu),
            cpu: from.cpu + way.duration(to.cpu.saturating_sub(from.cpu)),
        };
        let mut sample = Sample {
            elapsed: time.since(before.start),
            idle: energy(before.idle, after.idle),
            other: energy(before.other, after.other),
            sleep: energy(before.sleep, after.sleep),
            shares: before.shares.iter().zip(&after.shares).map(share).collect(),
            inputs: Inputs::default(),
            ..*before
        };
        // The parts are rounded, so the total follows them and not the other way round.
        sample.total = sample.jobs() + sample.idle + sample.other + sample.sleep;
        sample
    }
}

/// How far through a period a moment is. Its products round down, so they never fall with time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fraction {
    passed: u128,
    whole: u128,
}

impl Fraction {
    pub(crate) fn of(period: Period, time: Timestamp) -> Self {
        let whole = period.length().as_micros().max(1);
        Self { passed: time.since(period.since).as_micros().min(whole), whole }
    }

    pub(crate) fn energy(self, energy: Energy) -> Energy {
        Energy::from_microjoules(energy.microjoules() * self.passed / self.whole)
    }

    pub(crate) fn duration(self, duration: Duration) -> Duration {
        Duration::from_micros((duration.as_micros() * self.passed / self.whole) as u64)
    }
}
