//! Jobs' sizes, repeats and run times, in the shape of Feitelson's model of 1996.

use std::time::Duration;

use fastrand::Rng;

const SIZE_EXPONENT: f64 = 1.5;
/// How much likelier a power of two is than the harmonic law alone makes it.
const POWER_OF_TWO_WEIGHT: f64 = 3.0;
const REPEAT_EXPONENT: f64 = 2.5;
/// The law's variance is infinite; cut here, it loses under a thousandth of its jobs.
const MOST_REPEATS: u32 = 100;
/// The means, in seconds, of the run time's two exponential stages.
const SHORT: f64 = 3600.0;
const LONG: f64 = 7.0 * 3600.0;

/// The chance of each size from 1 to `cpus`.
pub fn size_chances(cpus: u32) -> Vec<f64> {
    let favour = |size: u32| if size.is_power_of_two() { POWER_OF_TWO_WEIGHT } else { 1.0 };
    shares((1..=cpus).map(|size| favour(size) * f64::from(size).powf(-SIZE_EXPONENT)).collect())
}

fn shares(weights: Vec<f64>) -> Vec<f64> {
    let sum: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / sum).collect()
}

/// A job that is run `repeats` times over, the same each time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub cpus: u32,
    pub run: Duration,
    pub repeats: u32,
}

pub(super) struct Model {
    sizes: Choice,
    repeats: Choice,
    cpus: u32,
}

impl Model {
    pub fn new(cpus: u32) -> Self {
        let repeats = (1..=MOST_REPEATS).map(|count| f64::from(count).powf(-REPEAT_EXPONENT));
        Self { sizes: Choice::new(size_chances(cpus)), repeats: Choice::new(repeats), cpus }
    }

    pub fn draw(&self, rng: &mut Rng) -> Shape {
        let cpus = self.sizes.draw(rng) as u32 + 1;
        // Wider jobs are likelier to be long.
        let is_short = rng.f64() < 0.95 - 0.2 * f64::from(cpus) / f64::from(self.cpus);
        let seconds = -(1.0 - rng.f64()).ln() * if is_short { SHORT } else { LONG };
        let run = Duration::from_secs(seconds as u64 + 1);
        Shape { cpus, run, repeats: self.repeats.draw(rng) as u32 + 1 }
    }
}

/// Draws an index in proportion to its weight.
pub(super) struct Choice(Vec<f64>);

impl Choice {
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Self {
        let sums = weights.into_iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        Self(sums.collect())
    }

    pub fn draw(&self, rng: &mut Rng) -> usize {
        let last = self.0.len() - 1;
        let point = rng.f64() * self.0[last];
        self.0.partition_point(|&sum| sum <= point).min(last)
    }
}
