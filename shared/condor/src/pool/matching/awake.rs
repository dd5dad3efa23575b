//! Tells whether a worker that is awake could come free for a job, or only a sleeper can run it.

use std::collections::BTreeSet;

use super::super::relevant::{self, Names};
use super::super::{PoolError, Sleeper};
use super::{EmptySlots, Matcher, Offers};
use crate::Ad;

/// Keeps what one survey can reuse from the last.
#[derive(Debug, Default)]
pub struct Awake {
    names: Names,
    matcher: Matcher,
}

impl Awake {
    /// For each job, whether an awake worker would run it once the jobs there have ended. Only a
    /// broker's jobs wait for that, so for the rest the pool is not asked and the answer is yes.
    pub fn would_run(
        &mut self,
        jobs: &[&Ad],
        sleepers: &[Sleeper],
    ) -> Result<Vec<bool>, PoolError> {
        let (places, asked): (Vec<usize>, Vec<&Ad>) =
            jobs.iter().copied().enumerate().filter(|(_, job)| is_brokered(job)).unzip();
        let mut answers = vec![true; jobs.len()];
        if asked.is_empty() || sleepers.is_empty() {
            return Ok(answers);
        }
        let empty = EmptySlots::read("Offline =!= true", &asked, &self.names)?;
        // The pool may still show a sleeper as it was before it slept.
        let asleep: BTreeSet<&str> = sleepers.iter().map(Sleeper::machine).collect();
        let awake = empty.iter().filter(|(machine, _)| !asleep.contains(machine));
        let found = self.matcher.among(&asked, &Offers::new(awake, &empty.names), &empty.names)?;
        for (place, machines) in places.into_iter().zip(found) {
            answers[place] = !matches!(machines, Some(Ok(machines)) if machines.is_empty());
        }
        self.names = empty.names;
        Ok(answers)
    }
}

/// It has an agreement, or comes from a schedd with the broker's drop-in.
fn is_brokered(job: &Ad) -> bool {
    job.expression("RoostAgreement").is_some()
        || relevant::names(&[], &[job]).contains("roostrequirements")
}
