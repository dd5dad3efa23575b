//! Divides one interval's energy among its attempts, `idle`, `other` and `sleep`.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Draw, Energy, GpuDraw, Inputs, QUARTER_HOUR, Quality, Sample, Share, Timestamp,
    apportion,
};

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
        for ((sample, piece), part) in samples.iter_mut().zip(&pieces).zip(divide(energy, &lengths))
        {
            share_gpu(sample, part, gpu, present(presences, piece));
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

/// A GPU's draw goes to the attempts that hold it, by how many slices of it each holds.
fn share_gpu<'a>(
    sample: &mut Sample,
    energy: Energy,
    gpu: &GpuDraw,
    present: impl Iterator<Item = &'a Presence<'a>>,
) {
    let is_this_gpu = |name: &&String| gpu.names.iter().any(|own| own.eq_ignore_ascii_case(name));
    let slices = present.map(|presence| presence.gpus.iter().filter(is_this_gpu).count() as u128);
    let weights: Vec<u128> = slices.chain([0]).collect();
    let unheld = hand_out(sample, energy, &weights, |share| &mut share.gpu);
    sample.idle += unheld;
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
mod tests {
    use super::*;

    const fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn draw(total: u64, idle: u64, busy: u64) -> Draw {
        Draw {
            total: Energy::from_joules(total),
            idle: Energy::from_joules(idle),
            gpus: vec![],
            quality: Quality::Measured,
            inputs: Inputs { busy: secs(busy), ..Inputs::default() },
        }
    }

    fn attempt(id: u64, during: Range<u64>, cores: u32, cpu: u64) -> Presence<'static> {
        let during = secs(during.start)..secs(during.end);
        Presence { attempt: AttemptId(id), during, cores, gpus: &[], cpu: secs(cpu) }
    }

    /// Each piece's joules on four cores: every share, then idle, then other.
    fn joules(draw: Draw, presences: &[Presence<'_>]) -> Vec<Vec<f64>> {
        let samples = split(Timestamp::MIN, secs(10), &Power::Awake(draw), 4, presences);
        let parts = |s: &Sample| {
            s.shares
                .iter()
                .map(Share::energy)
                .chain([s.idle, s.other])
                .map(Energy::joules)
                .collect()
        };
        samples.iter().map(parts).collect()
    }

    #[test]
    fn idle_draw_goes_by_cores_and_the_rest_by_cpu_time() {
        let attempts = [attempt(1, 0..10, 2, 15), attempt(2, 0..10, 1, 0)];
        assert_eq!(joules(draw(1000, 600, 20), &attempts), [[600.0, 150.0, 150.0, 100.0]]);
    }

    #[test]
    fn a_two_second_job_pays_for_its_own_two_seconds() {
        let expected = [vec![240.0, 0.0], vec![80.0, 90.0, 0.0], vec![240.0, 0.0]];
        assert_eq!(joules(draw(650, 600, 2), &[attempt(1, 4..6, 1, 2)]), expected);
    }

    #[test]
    fn idle_draw_is_capped_at_what_was_drawn() {
        assert_eq!(joules(draw(400, 600, 10), &[attempt(1, 0..10, 1, 10)]), [[100.0, 300.0, 0.0]]);
    }

    #[test]
    fn more_cores_reserved_than_exist_charges_no_joule_twice() {
        let attempts = [attempt(1, 0..10, 4, 0), attempt(2, 0..10, 4, 0)];
        assert_eq!(joules(draw(700, 600, 0), &attempts), [[300.0, 300.0, 0.0, 100.0]]);
    }

    #[test]
    fn a_gpu_is_charged_to_its_holders_and_an_unheld_one_is_idle() {
        let gpu = |names: &[&str], joules| GpuDraw {
            names: names.iter().map(|name| name.to_string()).collect(),
            energy: Energy::from_joules(joules),
        };
        let gpus = vec![gpu(&["GPU-aa", "CUDA0"], 3000), gpu(&["GPU-bb"], 500)];
        let (two_slices, one_slice) = (["GPU-aa".into(), "GPU-AA".into()], ["CUDA0".into()]);
        let attempts = [
            Presence { gpus: &two_slices, ..attempt(1, 0..10, 1, 0) },
            Presence { gpus: &one_slice, ..attempt(2, 0..10, 1, 0) },
        ];
        let node = Draw { gpus, ..draw(3900, 400, 0) };
        assert_eq!(joules(node, &attempts), [[2100.0, 1100.0, 700.0, 0.0]]);
    }

    #[test]
    fn an_interval_is_cut_at_each_quarter_hour() {
        let asleep = Power::Asleep(Energy::from_joules(3000), Quality::Modelled);
        let samples = split(Timestamp::from_seconds(890), secs(1000), &asleep, 4, &[]);
        let pieces: Vec<_> =
            samples.iter().map(|s| (s.start.seconds(), s.sleep.joules())).collect();
        assert_eq!(pieces, [(890, 30.0), (900, 2700.0), (1800, 270.0)]);
    }
}
