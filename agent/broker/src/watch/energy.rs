//! Writes each job's energy into its ad, so that no part of it can pass for the total.
//!
//! HTCondor's history gets a job's ad as it leaves the queue, and nothing can be added later. No
//! worker can put the total there in time. The starter's last update repeats what the startd last
//! sent to the pool, which is minutes old, and the output of an exit hook is thrown away. So the
//! total has an attribute of its own, which a job gets if it is still in the queue when all of its
//! energy is known, and the figure so far turns undefined when the job ends.

use std::time::{Duration, Instant};

use roost_link::broker::{Answer, JobEnergy, MAX_ENERGIES, Question, QueuedJob};
use roost_model::Timestamp;
use roost_program::clock;
use roost_terms::agreement::JobState;

use super::state::{BUDGET, EnergyTurn, Watch};
use crate::attributes::Attributes;
use crate::schedd::View;
use crate::sighting::Sighting;

const SO_FAR: &str = "RoostFacilityJoules";
const TOTAL: &str = "RoostTotalFacilityJoules";
const IS_FINAL: &str = "RoostEnergyIsFinal";

/// Jobs whose energy is written in one turn. Each costs a run of `condor_qedit`.
const JOBS_PER_TURN: usize = 50;
const POLLS_PER_TURN: u32 = 6;
/// For so long after its end a job's total is asked for at every look, and then only in its turn.
const URGENT: Duration = Duration::from_secs(600);

fn attributes(energy: &JobEnergy) -> Attributes {
    let joules = format!("{:.1}", energy.facility_joules);
    let mut attributes = Attributes::from([(IS_FINAL.into(), energy.is_total.to_string())]);
    if energy.is_total {
        attributes.extend([(SO_FAR.into(), joules.clone()), (TOTAL.into(), joules)]);
    } else {
        // A job is in the history only as removed or completed.
        let until_it_ends =
            format!("ifThenElse(JobStatus == 3 || JobStatus == 4, undefined, {joules})");
        attributes.insert(SO_FAR.into(), until_it_ends);
    }
    attributes
}

fn is_over(job: &Sighting) -> bool {
    matches!(job.state, JobState::Completed | JobState::Removed)
}

impl EnergyTurn {
    /// The jobs to ask about: those that have just ended, and others if it is their turn.
    fn pick<'a>(&mut self, view: &'a View, now: Timestamp, poll: Duration) -> Vec<&'a Sighting> {
        let wanting = view.queue.iter().filter(|it| {
            let lacks_total = is_over(it) && it.starts > 0 && !it.has_total;
            it.needs_worker && (it.state == JobState::Running || lacks_total)
        });
        let (mut jobs, mut others): (Vec<_>, Vec<_>) =
            wanting.partition(|it| is_over(it) && now.since(it.since) < URGENT);
        // So that jobs whose total never comes do not keep out the rest.
        fastrand::shuffle(&mut jobs);
        jobs.truncate(MAX_ENERGIES - JOBS_PER_TURN);
        if self.due.is_none_or(|due| Instant::now() >= due) {
            others.sort_by_key(|it| (Some(it.job) <= self.last, it.job));
            others.truncate(JOBS_PER_TURN);
            if let Some(last) = others.last() {
                self.last = Some(last.job);
                self.due = Some(Instant::now() + poll * POLLS_PER_TURN);
            }
            jobs.extend(others);
        }
        jobs
    }
}

impl Watch {
    pub(super) fn show_energy(&mut self, view: &View, poll: Duration) {
        if !self.broker.pool.is_answering() {
            return;
        }
        let jobs = self.energy.pick(view, clock::now(), poll);
        if jobs.is_empty() {
            return;
        }
        let asked = jobs.iter().map(|it| QueuedJob {
            job: it.job,
            user: it.user.clone(),
            submitted: it.submitted,
            state: it.state,
            starts: it.starts,
        });
        let answers =
            self.broker.pool.ask(Question::Energy(asked.collect()), Instant::now() + BUDGET);
        let [Answer::Energy(energies)] = &answers[..] else { return };
        let is_news = |energy: &&JobEnergy| {
            energy.is_total || jobs.iter().any(|it| it.job == energy.job && !is_over(it))
        };
        let edits = energies.iter().filter(is_news).map(|it| (attributes(it), vec![it.job]));
        self.edit_all(edits.collect(), |_, _| {});
    }
}
