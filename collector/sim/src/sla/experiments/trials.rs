//! Runs the cases of an experiment on the same seeded workloads, and compares them.

use std::num::NonZero;
use std::thread;

use super::interval::Interval;
use crate::sla::{Agreement, Outcome, Setup, SimulationError, Workload};

pub(super) const CPUS: u32 = 64;

/// How many workloads an experiment runs, and of how many jobs.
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

/// What the cases of an experiment are compared by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Accepted,
    Cpu,
    Failed,
    Utilisation,
    Offers,
    Income,
}

roost_model::named!(Measure {
    Accepted = "accepted_percent",
    Cpu = "cpu_percent",
    Failed = "failed_percent",
    Utilisation = "utilisation_percent",
    Offers = "offers_per_job",
    Income = "income",
});

impl Measure {
    pub(super) fn of(self, outcome: &Outcome) -> f64 {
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
pub(super) struct Trials(Vec<(u64, Vec<Agreement>)>);

impl Trials {
    pub(super) fn new(
        workload: &Workload,
        first: u64,
        count: u32,
    ) -> Result<Self, SimulationError> {
        let each = (first..).take(count as usize).map(|seed| Ok((seed, workload.generate(seed)?)));
        each.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn each<T: Send>(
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

    pub(super) fn compare(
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

/// A name, its setup, and the index of an earlier case to compare it with.
pub(super) type Case = (String, Setup, Option<usize>);
