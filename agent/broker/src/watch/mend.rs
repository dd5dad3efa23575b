//! Writes into the jobs' ads what the records say of them: terms, warnings and energy.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use roost_condor::quote;
use roost_link::broker::{Answer, Question};
use roost_model::JobId;
use roost_terms::agreement::{JobEnergy, JobState};

use super::rogue;
use super::state::{BUDGET, EnergyTurn, Watch};
use crate::attributes::{self, AT_RISK, Attributes, ENERGY_IS_FINAL, JOULES, WARNING};
use crate::records::{Cluster, Held};
use crate::schedd::{self, View};

/// In one run of `condor_qedit`, which holds the schedd for as long as it lasts.
const MAX_EDITED: usize = 200;
/// Running jobs whose energy is written in one turn. Each costs a run of `condor_qedit`.
const RUNNING_PER_TURN: usize = 50;
const POLLS_PER_TURN: u32 = 6;

fn wanted(held: &Held, cluster: &Cluster) -> Attributes {
    let mut wanted = attributes::of_task(&held.submission, cluster.task.as_deref());
    let cleared = cluster.applied.contains_key(AT_RISK).then(|| "undefined".to_owned());
    wanted.extend(held.risk.as_deref().map(quote).or(cleared).map(|risk| (AT_RISK.into(), risk)));
    wanted
}

fn of_energy(energy: &JobEnergy, is_final: bool) -> Attributes {
    let joules = format!("{:.1}", energy.facility_joules);
    [(JOULES.into(), joules), (ENERGY_IS_FINAL.into(), is_final.to_string())].into()
}

impl Watch {
    pub(super) fn mend(&mut self) {
        let mut terms: BTreeMap<Attributes, Vec<u32>> = BTreeMap::new();
        let mut warnings: BTreeMap<Attributes, Vec<JobId>> = BTreeMap::new();
        let mut totals = Vec::new();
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
            totals.extend(cluster.totals.iter().map(|it| (of_energy(it, true), vec![it.job])));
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
        let mark = |jobs: &[JobId], mark: fn(&mut Cluster, u32)| {
            broker.change(|records| {
                for job in jobs {
                    records.clusters.edit(job.cluster, |cluster| mark(cluster, job.proc));
                }
            });
        };
        self.edit_all(warnings.into_iter().collect(), |jobs, _| {
            mark(jobs, |cluster, proc| {
                cluster.suspects.entry(proc).and_modify(|suspect| suspect.is_shown = true);
            });
        });
        self.edit_all(totals, |jobs, _| {
            mark(jobs, |cluster, proc| cluster.totals.retain(|total| total.job.proc != proc));
        });
    }

    /// HTCondor takes nothing after a job has left the queue, so its history gets the last of these.
    pub(super) fn show_energy(&mut self, view: &View, poll: Duration) {
        if self.energy.due.is_some_and(|due| Instant::now() < due)
            || !self.broker.pool.is_answering()
        {
            return;
        }
        let running =
            view.queue.iter().filter(|it| it.state == JobState::Running && it.needs_worker);
        let mut jobs: Vec<JobId> = running.map(|it| it.job).collect();
        jobs.sort_by_key(|&job| (Some(job) <= self.energy.last, job));
        jobs.truncate(RUNNING_PER_TURN);
        let Some(&last) = jobs.last() else { return };
        self.energy =
            EnergyTurn { last: Some(last), due: Some(Instant::now() + poll * POLLS_PER_TURN) };
        let answers = self.broker.pool.ask(Question::Energy(jobs), Instant::now() + BUDGET);
        if let [Answer::Energy(energies)] = &answers[..] {
            let edits = energies.iter().map(|energy| (of_energy(energy, false), vec![energy.job]));
            self.edit_all(edits.collect(), |_, _| {});
        }
    }

    fn edit_all<T: ToString>(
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
