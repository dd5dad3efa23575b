//! The cores, GPUs and memory that attempts held and used, each times its duration.

use std::ops::AddAssign;
use std::time::Duration;

use roost_model::Period;
use serde::{Deserialize, Serialize};

use super::{AttemptAccount, Partial};

/// Thousandths of a unit times microseconds, in which adjacent periods add up exactly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held(Partial<u128>);

impl Held {
    /// Units times hours, as far as that is known.
    pub fn hours(self) -> Option<f64> {
        self.0.get().map(|sum| sum as f64 / 3.6e12)
    }
}

/// What some attempts held and used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    pub cores: Held,
    pub cpu: Held,
    pub gpus: Held,
    pub gpus_used: Held,
    /// In MiB. An attempt's use is its peak.
    pub memory: Held,
    pub memory_used: Held,
    /// The cores' HEPScore23.
    pub hs23: Held,
}

impl Resources {
    /// Those of an attempt that lasted `seconds` of `period`.
    pub(super) fn of(account: &AttemptAccount, period: Period, seconds: Duration) -> Self {
        let is_timed = account.logged().is_none() || account.attempt.end.is_some();
        let held = |thousandths: Option<u128>| {
            Held(thousandths.filter(|_| is_timed).map(|all| all * seconds.as_micros()).into())
        };
        let whole = |count: Option<u32>| held(count.map(|count| u128::from(count) * 1000));
        let (cores, footprint) = (account.cores(), account.details.footprint);
        let score = account.hs23.map(|score| (score * 1000.0).round() as u32);
        let [gpus, gpus_used] = match account.gpus() {
            Some(0) => Default::default(),
            gpus => [whole(gpus), held(footprint.gpus_used.map(u128::from))],
        };
        Self {
            cores: whole(cores),
            cpu: Held(account.cpu(period).map(|cpu| cpu.as_micros() * 1000).into()),
            gpus,
            gpus_used,
            memory: whole(footprint.memory_mib),
            memory_used: whole(footprint.memory_used_mib),
            hs23: held(
                score.zip(cores).map(|(score, cores)| u128::from(score) * u128::from(cores)),
            ),
        }
    }

    /// With `part` of each of its counts.
    pub(super) fn scaled(mut self, part: &impl Fn(u128) -> u128) -> Self {
        for Held(sum) in self.each() {
            *sum = sum.and_then(|whole| Some(part(whole)));
        }
        self
    }

    fn each(&mut self) -> [&mut Held; 7] {
        let Self { cores, cpu, gpus, gpus_used, memory, memory_used, hs23 } = self;
        [cores, cpu, gpus, gpus_used, memory, memory_used, hs23]
    }
}

impl AddAssign for Resources {
    fn add_assign(&mut self, mut more: Self) {
        self.each().into_iter().zip(more.each()).for_each(|(sum, more)| sum.0 += more.0);
    }
}
