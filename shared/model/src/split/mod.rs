//! Divides one interval's energy among its attempts, `idle`, `other` and `sleep`.

mod gpus;

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Draw, Energy, GpuDraw, Inputs, QUARTER_HOUR, Quality, Sample, Share, Timestamp,
    apportion,
};
pub(crate) use gpus::GpuShares;

/// What a node drew between two readings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every value is the large variant")]
pub enum Power {
    Awake(Draw),
    Asleep(Energy, Quality),
}

/// An attempt's part in one interval.
pub(crate) struct Presence<'a> {
    pub attempt: AttemptId,
    /// Counted from the interval's start.
    pub during: Range<Duration>,
    pub cores: u32,
    pub gpus: &'a [String],
    pub cpu: Duration,
}

/// Cuts an interval at every attempt's start and end and at every quarter-hour, and splits each
/// piece. The pieces' totals add up to the interval's energy. Their spans are not yet numbered.
pub(crate) fn split(
    start: Timestamp,
    length: Duration,
    power: &Power,
    node_cores: u32,
    gpu_shares: &mut GpuShares,
    presences: &[Presence<'_>],
) -> Vec<Sample> {
    let pieces = cut(start, length, presences);
    let lengths: Vec<u128> = pieces.iter().map(|p| (p.end - p.start).as_micros()).collect();
    let (quality, inputs) = match power {
        Power::Awake(draw) => (draw.quality, draw.inputs.clone()),
        Power::Asleep(_, quality) => (*quality, Inputs::asleep(length)),
    };
    let blank = |piece: &Range<Duration>| Sample {
        span: 0,
        start: start + piece.start,
        elapsed: piece.end - piece.start,
        quality,
        total: Energy::ZERO,
        idle: Energy::ZERO,
        other: Energy::ZERO,
        sleep: Energy::ZERO,
        shares: present(presences, piece).map(|presence| presence.share_of(piece)).collect(),
        inputs: inputs.clone(),
    };
    let mut samples: Vec<Sample> = pieces.iter().map(blank).collect();
    let draw = match power {
        Power::Awake(draw) => draw,
        Power::Asleep(energy, _) => {
            for (sample, part) in samples.iter_mut().zip(divide(*energy, &lengths)) {
                (sample.total, sample.sleep) = (part, part);
            }
            return samples;
        }
    };

    // Part meters can disagree with the machine's, and the machine's total always wins.
    let gpu_readings: Vec<u128> = draw.gpus.iter().map(|gpu| gpu.energy.microjoules()).collect();
    let gpus = draw.total.min(draw.gpus.iter().map(|gpu| gpu.energy).sum());
    let idle = draw.idle.min(draw.total.saturating_sub(gpus));
    let active = draw.total.saturating_sub(gpus + idle);

    for ((sample, piece), part) in samples.iter_mut().zip(&pieces).zip(divide(idle, &lengths)) {
        share_idle(sample, part, node_cores, present(presences, piece));
    }
    for (gpu, energy) in draw.gpus.iter().zip(divide(gpus, &gpu_readings)) {
        if presences.iter().all(|presence| gpu.shares_in(presence.gpus) == 0) {
            gpu_shares.note_unheld(gpu, length);
        }
        for ((sample, piece), part) in samples.iter_mut().zip(&pieces).zip(divide(energy, &lengths))
        {
            share_gpu(sample, part, gpu, gpu_shares, present(presences, piece));
        }
    }
    share_active(&mut samples, active, draw.inputs.busy, &lengths);
    samples
}

fn cut(start: Timestamp, length: Duration, presences: &[Presence<'_>]) -> Vec<Range<Duration>> {
    let first_quarter = (start.quarter_hour() + QUARTER_HOUR).since(start);
    let quarters = std::iter::successors(Some(first_quarter), |edge| Some(*edge + QUARTER_HOUR));
    let mut edges: Vec<Duration> = quarters.take_while(|edge| *edge < length).collect();
    edges.extend([Duration::ZERO, length]);
    edges
        .extend(presences.iter().flat_map(|presence| [presence.during.start, presence.during.end]));
    edges.sort_unstable();
    edges.dedup();
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn present<'a>(
    presences: &'a [Presence<'a>],
    piece: &Range<Duration>,
) -> impl Iterator<Item = &'a Presence<'a>> {
    presences.iter().filter(|presence| presence.during.contains(&piece.start))
}

impl Presence<'_> {
    /// A share with no energy yet, and the CPU time that falls in `piece` if it was used evenly.
    fn share_of(&self, piece: &Range<Duration>) -> Share {
        let whole = (self.during.end - self.during.start).as_micros();
        let until =
            |time: Duration| self.cpu.as_micros() * (time - self.during.start).as_micros() / whole;
        let cpu = Duration::from_micros((until(piece.end) - until(piece.start)) as u64);
        let nothing = Energy::ZERO;
        Share { attempt: self.attempt, idle: nothing, active: nothing, gpu: nothing, cpu }
    }
}

/// Idle draw goes by reserved cores; the cores that nobody reserved leave theirs as `idle`.
fn share_idle<'a>(
    sample: &mut Sample,
    energy: Energy,
    node_cores: u32,
    present: impl Iterator<Item = &'a Presence<'a>>,
) {
    let mut weights: Vec<u128> = present.map(|presence| presence.cores.into()).collect();
    weights.push(u128::from(node_cores).saturating_sub(weights.iter().sum()));
    let unreserved = hand_out(sample, energy, &weights, |share| &mut share.idle);
    sample.idle += unreserved;
}

/// A GPU's draw goes to the attempts that hold it, by how many shares of it each holds.
fn share_gpu<'a>(
    sample: &mut Sample,
    energy: Energy,
    gpu: &GpuDraw,
    shares: &GpuShares,
    present: impl Iterator<Item = &'a Presence<'a>>,
) {
    let held: Vec<u128> = present.map(|presence| gpu.shares_in(presence.gpus)).chain([0]).collect();
    let unheld = shares.unheld(gpu, held.iter().sum(), energy, sample.elapsed);
    let rest = hand_out(sample, energy.saturating_sub(unheld), &held, |share| &mut share.gpu);
    sample.total += unheld;
    sample.idle += unheld + rest;
}

/// Draw above idle goes by CPU time, over the whole interval at once: a short burst then takes
/// the energy that it caused, rather than leaving it spread over the pieces around it.
fn share_active(samples: &mut [Sample], energy: Energy, busy: Duration, lengths: &[u128]) {
    let attempts: Duration = samples.iter().flat_map(|s| &s.shares).map(|share| share.cpu).sum();
    let others = apportion(busy.saturating_sub(attempts).as_micros(), lengths).unwrap_or_default();
    let weights = samples.iter().zip(others).map(|(sample, other)| {
        sample.shares.iter().map(|share| share.cpu.as_micros()).chain([other]).collect()
    });
    let weights: Vec<Vec<u128>> = weights.collect();
    let by_cpu: Vec<u128> = weights.iter().map(|piece| piece.iter().sum()).collect();
    let parts = divide(energy, if by_cpu.iter().any(|&cpu| cpu > 0) { &by_cpu } else { lengths });
    for ((sample, weights), part) in samples.iter_mut().zip(&weights).zip(parts) {
        let other = hand_out(sample, part, weights, |share| &mut share.active);
        sample.other += other;
    }
}

/// Adds `energy` to the sample, with one weight for each share and a last one for the rest,
/// which is returned. With no weight at all, everything is the rest.
fn hand_out(
    sample: &mut Sample,
    energy: Energy,
    weights: &[u128],
    part_of: impl Fn(&mut Share) -> &mut Energy,
) -> Energy {
    sample.total += energy;
    let mut rest = energy;
    for (share, part) in sample.shares.iter_mut().zip(divide(energy, weights)) {
        *part_of(share) += part;
        rest = rest.saturating_sub(part);
    }
    rest
}

fn divide(energy: Energy, weights: &[u128]) -> impl Iterator<Item = Energy> + use<> {
    apportion(energy.microjoules(), weights).into_iter().flatten().map(Energy::from_microjoules)
}

#[cfg(test)]
mod tests;
