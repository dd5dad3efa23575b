//! The little of a [`Tracker`] that changes while the same attempts run on.

use roost_model::Moment;
use serde::{Deserialize, Serialize};

use super::{Inheritance, Seen, Tracker};
use crate::cpu::UsageProgress;

#[derive(Serialize, Deserialize)]
pub struct Progress {
    inheritance: Inheritance,
    seen: Vec<(Moment, UsageProgress)>,
}

impl Tracker {
    /// `None` unless it knows of the same attempts as `earlier`, and the same of each.
    pub fn progress_since(&self, earlier: &Self) -> Option<Progress> {
        let Self { seen, freed, inheritance } = self;
        if *freed != earlier.freed || seen.len() != earlier.seen.len() {
            return None;
        }
        let progress = |(now, before): (&Seen, &Seen)| {
            let usage = now.usage.progress_since(&before.usage)?;
            (now.lasting() == before.lasting()).then_some((now.last_seen, usage))
        };
        let seen = seen.iter().zip(&earlier.seen).map(progress).collect::<Option<_>>()?;
        Some(Progress { inheritance: inheritance.clone(), seen })
    }

    pub fn advance(&mut self, progress: Progress) {
        self.inheritance = progress.inheritance;
        for (seen, (last_seen, usage)) in self.seen.iter_mut().zip(progress.seen) {
            seen.last_seen = last_seen;
            seen.usage.advance(usage);
        }
    }
}

impl Seen {
    fn lasting(&self) -> impl PartialEq {
        let Self {
            id,
            slot,
            starter,
            start,
            start_label,
            job,
            first_seen,
            gone,
            succeeded,
            alone,
            given_up,
            last_seen: _,
            usage: _,
        } = self;
        (id, slot, starter, start, start_label, job, first_seen, gone, succeeded, alone, given_up)
    }
}
