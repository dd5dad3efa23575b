//! Writes into the jobs' ads what the records say of them: terms and warnings.

use std::collections::BTreeMap;
use std::time::Instant;

use roost_condor::quote;
use roost_model::JobId;

use super::rogue;
use super::state::{BUDGET, Watch};
use crate::attributes::{self, AT_RISK, Attributes, WARNING};
use crate::records::{Cluster, Held};
use crate::schedd;

/// In one run of `condor_qedit`, which holds the schedd for as long as it lasts.
const MAX_EDITED: usize = 200;

fn wanted(held: &Held, cluster: &Cluster) -> Attributes {
    let mut wanted = attributes::of_task(&held.submission, cluster.task.as_deref());
    let cleared = cluster.applied.contains_key(AT_RISK).then(|| "undefined".to_owned());
    wanted.extend(held.risk.as_deref().map(quote).or(cleared).map(|risk| (AT_RISK.into(), risk)));
    wanted
}

impl Watch {
    pub(super) fn mend(&mut self) {
        let mut terms: BTreeMap<Attributes, Vec<u32>> = BTreeMap::new();
        let mut warnings: BTreeMap<Attributes, Vec<JobId>> = BTreeMap::new();
        let book = self.broker.book();
        for (&number, cluster) in book.records.clusters.iter() {
            let Some(held) = book.records.agreements.get(&cluster.agreement) else { continue };
            let is_live = cluster.is_factory || cluster.jobs.values().any(|it| !it.has_ended());
            let wanted = wanted(held, cluster);
            if is_live && wanted != cluster.applied {
                terms.entry(wanted).or_default().push(number);
            }
            for (&proc, suspect) in cluster.suspects.iter().filter(|(_, it)| !it.is_shown) {
                let text = quote(&rogue::warning(suspect, held, &book.records.site.rules));
                let job = JobId { cluster: number, proc };
                warnings.entry([(WARNING.into(), text)].into()).or_default().push(job);
            }
        }
        drop(book);

        let broker = self.broker.clone();
        self.edit_all(terms.into_iter().collect(), |clusters, applied| {
            broker.change(|records| {
                for &number in clusters {
                    records.clusters.edit(number, |cluster| cluster.applied = applied.clone());
                }
            });
        });
        self.edit_all(warnings.into_iter().collect(), |jobs, _| {
            broker.change(|records| {
                for job in jobs {
                    records.clusters.edit(job.cluster, |cluster| {
                        cluster.suspects.entry(job.proc).and_modify(|it| it.is_shown = true);
                    });
                }
            });
        });
    }

    pub(super) fn edit_all<T: ToString>(
        &mut self,
        mut edits: Vec<(Attributes, Vec<T>)>,
        mut on_edited: impl FnMut(&[T], &Attributes),
    ) {
        let began = Instant::now();
        // So that edits which keep failing do not use up every look's time before the others.
        fastrand::shuffle(&mut edits);
        for (attributes, jobs) in &edits {
            for part in jobs.chunks(MAX_EDITED).take_while(|_| began.elapsed() < BUDGET) {
                match schedd::edit(part, attributes) {
                    Ok(()) => {
                        self.refusals = 0;
                        on_edited(part, attributes);
                    }
                    Err(error) => self.refused(&error),
                }
            }
        }
    }
}
