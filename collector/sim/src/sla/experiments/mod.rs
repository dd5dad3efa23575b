//! The experiments in Yarmolenko's slides on SLA-aware systems (2008), each over many seeds.

mod estimates;
mod interval;
mod negotiation;
mod ordering;

use std::num::NonZero;
use std::thread;

use super::{Agreement, Outcome, Setup, SimulationError, Workload};
pub use interval::Interval;

/// With fewer, an interval says little.
pub const FEWEST_SEEDS: u32 = 5;
const CPUS: u32 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Experiment {
    Ordering,
    Negotiation,
    Estimates,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    /// They count from 1.
    pub seeds: u32,
    pub jobs: u32,
}

/// One measure of one case. Cases with the same setting ran on the same workloads.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub setting: String,
    pub case: String,
    pub measure: Measure,
    pub value: Interval,
    /// The case that it is compared with, and the difference taken seed by seed.
    pub versus: Option<(String, Interval)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Accepted,
    Cpu,
    Failed,
    Utilisation,
    Offers,
    Income,
}

impl Experiment {
    pub const ALL: [Self; 3] = [Self::Ordering, Self::Negotiation, Self::Estimates];

    pub fn run(self, scale: Scale) -> Result<Vec<Finding>, SimulationError> {
        match self {
            Self::Ordering => ordering::run(scale),
            Self::Negotiation => negotiation::run(scale),
            Self::Estimates => estimates::run(scale),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ordering => "ordering",
            Self::Negotiation => "negotiation",
            Self::Estimates => "estimates",
        }
    }

    pub fn claim(self) -> &'static str {
        match self {
            Self::Ordering => "Ordering by two parameters beats one, and three beat two.",
            Self::Negotiation => {
                "Expressive terms improve negotiation, in one round and in several."
            }
            Self::Estimates => {
                "Estimates give 20% better utilisation than maxima, and 3 to 7% of agreements fail."
            }
        }
    }
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted_percent",
            Self::Cpu => "cpu_percent",
            Self::Failed => "failed_percent",
            Self::Utilisation => "utilisation_percent",
            Self::Offers => "offers_per_job",
            Self::Income => "income",
        }
    }

    fn of(self, outcome: &Outcome) -> f64 {
        match self {
            Self::Accepted => outcome.accepted_percent(),
            Self::Cpu => outcome.cpu_percent(),
            Self::Failed => outcome.failed_percent(),
            Self::Utilisation => outcome.utilisation_percent(),
            Self::Offers => outcome.offers_per_job(),
            // Only for its statistics: nobody is billed this.
            Self::Income => outcome.income().rounded(2) as f64 / 100.0,
        }
    }
}

/// Workloads that differ only in their seeds.
struct Trials(Vec<(u64, Vec<Agreement>)>);

/// A name, its setup, and the index of an earlier case to compare it with.
type Case = (String, Setup, Option<usize>);

impl Trials {
    fn new(workload: &Workload, first: u64, count: u32) -> Result<Self, SimulationError> {
        let each = (first..).take(count as usize).map(|seed| Ok((seed, workload.generate(seed)?)));
        each.collect::<Result<_, _>>().map(Self)
    }

    fn each<T: Send>(
        &self,
        setup: &Setup,
        measure: impl Fn(&Outcome) -> T + Sync,
    ) -> Result<Vec<T>, SimulationError> {
        let one = |(seed, workload): &(u64, Vec<Agreement>)| {
            Setup { seed: *seed, ..setup.clone() }.simulate(workload).map(|it| measure(&it))
        };
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            let shares = self.0.chunks(self.0.len().div_ceil(threads).max(1));
            let running: Vec<_> =
                shares.map(|it| scope.spawn(|| it.iter().map(one).collect::<Vec<_>>())).collect();
            running.into_iter().flat_map(|it| it.join().expect("a simulation panicked")).collect()
        })
    }

    fn compare(
        &self,
        setting: &str,
        cases: &[Case],
        measures: &[Measure],
    ) -> Result<Vec<Finding>, SimulationError> {
        let all = |outcome: &Outcome| measures.iter().map(|it| it.of(outcome)).collect::<Vec<_>>();
        let results = cases.iter().map(|(_, setup, _)| self.each(setup, all));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        let mut findings = Vec::new();
        for (column, &measure) in measures.iter().enumerate() {
            let samples = |case: usize| results[case].iter().map(move |seed| seed[column]);
            for (index, (case, _, other)) in cases.iter().enumerate() {
                let value = Interval::of(&samples(index).collect::<Vec<_>>());
                let versus = other.map(|other| {
                    let gains = samples(index).zip(samples(other)).map(|(own, other)| own - other);
                    (cases[other].0.clone(), Interval::of(&gains.collect::<Vec<_>>()))
                });
                let (setting, case) = (setting.to_owned(), case.clone());
                findings.push(Finding { setting, case, measure, value, versus });
            }
        }
        Ok(findings)
    }
}
