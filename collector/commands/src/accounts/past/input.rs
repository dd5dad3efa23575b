//! The attempts in an import's files, and what only all of them together show.

use std::collections::HashSet;
use std::sync::Arc;

use roost_condor::past::Sorter;
use roost_core::accounts::Pricing;
use roost_core::accounts::past::{Host, Recorded, Standing, hosts};
use roost_model::Timestamp;
use roost_program::Failure;
use roost_store::LedgerError;
use roost_store::accounts::past::{AttemptFile, Attempts};

use super::shortfalls::Shortfalls;

#[derive(Default)]
pub(super) struct Input {
    file: AttemptFile,
    count: usize,
    /// Among the attempts that ran.
    last_start: Option<Timestamp>,
    has_summed_runs: bool,
    /// Whether a machine is known to have been shared.
    is_shared: bool,
    /// The keys of the machines that may call for a warning.
    doubtful: HashSet<String>,
    /// Whether [summed runs had whole machines](Recorded::assume_alone).
    is_alone: bool,
    since: Option<Timestamp>,
}

impl Input {
    /// Takes the attempts of the next job number.
    pub fn push(&mut self, job: Vec<Recorded>) -> Result<(), LedgerError> {
        self.count += job.len();
        self.has_summed_runs |= job.iter().any(|one| one.untold.is_some());
        for one in job.iter().filter(|one| one.standing == Standing::Ran && one.attempts() > 0) {
            self.last_start = self.last_start.max(Some(one.start));
            self.is_shared |= one.has_part_of_machine();
            if Shortfalls::may_concern(one) {
                self.doubtful.insert(one.host_key());
            }
        }
        self.file.push(job)
    }

    /// From here on, it gives only those that began at `since` or later.
    pub fn finish(&mut self, since: Option<Timestamp>) -> Result<(), Failure> {
        let mut is_alone = self.has_summed_runs && !self.is_shared;
        if is_alone {
            self.each_host(Recorded::depends_on_others, |host| is_alone &= !host.is_shared())?;
        }
        (self.is_alone, self.since) = (is_alone, since);
        Ok(())
    }

    /// The most that it gives.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn shortfalls(&self) -> Result<Shortfalls, Failure> {
        let mut shortfalls = Shortfalls::default();
        shortfalls.has_attempts = self.last_start.is_some() && self.last_start >= self.since;
        if !self.doubtful.is_empty() {
            let is_doubtful = |one: &Recorded| self.doubtful.contains(&one.host_key());
            self.each_host(is_doubtful, |host| shortfalls.add(&host.site, &host.attempts))?;
        }
        Ok(shortfalls)
    }

    /// Visits the attempts that are wanted by machine, and singly those that name none.
    fn each_host(
        &self,
        is_wanted: impl Fn(&Recorded) -> bool,
        mut visit: impl FnMut(Host<'_>),
    ) -> Result<(), Failure> {
        let (mut by_host, pricing) = (Sorter::default(), Arc::<Pricing>::default());
        let mut take = |all: &[Recorded]| hosts(all, pricing.clone()).for_each(&mut visit);
        for batch in self.batches() {
            for one in batch?.into_iter().filter(&is_wanted) {
                match one.node.is_some() || one.address.is_some() {
                    true => by_host.push(one.host_key(), &one),
                    false => take(&[one]),
                }
            }
        }
        by_host.finish(|_, all: Vec<Recorded>| take(&all)).map_err(Failure::failed)
    }
}

impl Attempts for Input {
    fn batches(&self) -> impl Iterator<Item = Result<Vec<Recorded>, LedgerError>> {
        self.file.batches().map(|batch| {
            let mut batch = batch?;
            batch.retain(|one| Some(one.start) >= self.since);
            if self.is_alone {
                batch.iter_mut().for_each(Recorded::assume_alone);
            }
            Ok(batch)
        })
    }
}
