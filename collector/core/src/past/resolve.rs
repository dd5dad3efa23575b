//! Sets a ledger's records of one job number beside the agents' attempts, which outrank them.
//!
//! This is done on reading, so it does not matter which of the two arrived first.

use roost_model::{Outcome, Timestamp};

use super::Recorded;
use super::merge::told;
use super::pairing::{pair, same_job};

/// What the records add to an agent's attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Learnt {
    /// Its place in its job, if that job has imported attempts too.
    pub number: Option<u32>,
    pub checkpoint: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Resolved {
    /// The attempts that no agent reported, by start, each job under one name.
    pub unmetered: Vec<Recorded>,
    /// One for each of the agents' attempts.
    pub learnt: Vec<Learnt>,
}

/// An attempt, and which of the agents' it is.
type Entry = (Recorded, Option<usize>);

pub fn resolve(known: Vec<Recorded>, metered: &[Recorded]) -> Resolved {
    let mut learnt = vec![Learnt::default(); metered.len()];
    let mut all: Vec<Entry> = metered.iter().cloned().zip((0..).map(Some)).collect();
    let pairs = pair(&known, metered);
    for (one, pair) in known.into_iter().zip(pairs) {
        match pair {
            None => all.push((one, None)),
            Some(pair) if pair.is_misdated => {}
            Some(pair) => {
                learnt[pair.other].checkpoint = one.checkpoint;
                // From here on it is compared with the schedd's dates.
                let agents = &mut all[pair.other].0;
                (agents.start, agents.end) = (one.start, one.end.or(agents.end));
            }
        }
    }
    all.sort_by_key(|(one, _)| (one.start, one.untold.is_none()));
    let mut unmetered = Vec::new();
    for mut job in jobs(all) {
        let names = job.iter().max_by_key(|(one, agents)| (agents.is_some(), one.naming()));
        let Some((names, _)) = names.cloned() else { continue };
        leave_out_told(&mut job);
        let has_imports = job.iter().any(|(one, _)| one.is_imported);
        let mut count = 0_u32;
        for (mut one, agents) in job {
            if one.is_imported || agents.is_some() {
                count = one.number.max(count.saturating_add(one.attempts()));
                one.number = count;
            }
            match agents {
                Some(index) => learnt[index].number = has_imports.then_some(count),
                None => {
                    one.adopt(&names);
                    unmetered.push(one);
                }
            }
        }
    }
    unmetered.sort_by_key(|one| one.start);
    Resolved { unmetered, learnt }
}

/// Sorts attempts, which are in order of start, into the jobs that share their number.
fn jobs(all: Vec<Entry>) -> Vec<Vec<Entry>> {
    let mut jobs: Vec<Vec<Entry>> = Vec::new();
    for entry in all {
        let is_own = |job: &Vec<Entry>| {
            let last = &job[job.len() - 1].0;
            // A log that has been rotated lacks the submit event.
            let was_waiting = !matches!(last.outcome, Outcome::Completed | Outcome::Removed)
                && last.end.is_none_or(|end| end <= entry.0.start);
            job.iter().find_map(|(one, _)| same_job(one, &entry.0)).unwrap_or(was_waiting)
        };
        match jobs.iter().rposition(is_own) {
            Some(job) => jobs[job].push(entry),
            None => jobs.push(vec![entry]),
        }
    }
    jobs
}

/// Takes from the runs that an ad sums those which are in reports by themselves.
fn leave_out_told(job: &mut Vec<Entry>) {
    let Some(at) = job.iter().position(|(one, _)| one.untold.is_some()) else { return };
    let sum = &job[at].0;
    let counted = |(one, agents): &&Entry| agents.is_some() || one.is_imported || !sum.is_imported;
    let (mut attempts, mut time) = (sum.attempts(), sum.end.unwrap_or(sum.start).since(sum.start));
    for one in told(sum, job.iter().filter(counted).map(|(one, _)| one)) {
        attempts = attempts.saturating_sub(1);
        time = time.saturating_sub(one.end.unwrap_or(one.start).since(one.start));
    }
    let sum = &mut job[at].0;
    sum.end = Some(sum.start + time);
    sum.untold.iter_mut().for_each(|untold| untold.attempts = attempts);
    if attempts == 0 {
        job.remove(at);
    }
}
