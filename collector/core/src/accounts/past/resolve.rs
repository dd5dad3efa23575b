//! Sets a ledger's records of one job number beside the agents' attempts, which outrank them.
//!
//! This is done on reading, so it does not matter which of the two arrived first.

use roost_model::{Outcome, Timestamp};

use super::recorded::{pair, told};
use super::runs::{first_run, mark_run};
use super::{Recorded, Standing};

/// What the records add to an agent's attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Learnt {
    /// Its place in its job, if that job has imported attempts too.
    pub number: Option<u32>,
    pub checkpoint: Option<Timestamp>,
}

/// The attempts that no agent metered, and what the records add to the others.
#[derive(Debug, Clone, PartialEq)]
pub struct Resolved {
    /// The attempts that no agent reported, by start, each job under one name.
    pub unmetered: Vec<Recorded>,
    /// One for each of the agents' attempts.
    pub learnt: Vec<Learnt>,
}

/// An attempt, and which of the agents' it is.
type Entry = (Recorded, Option<usize>);

/// Finds the records that no agent metered, and what the others add to the metered attempts.
pub fn resolve(mut known: Vec<Recorded>, metered: &[Recorded]) -> Resolved {
    // Most jobs ran once, and so need no pairing and no sorting into jobs.
    let is_plain = |one: &mut Recorded| one.standing == Standing::Ran && one.untold.is_none();
    if metered.is_empty()
        && known.len() == 1
        && let Some(one) = known.pop_if(is_plain)
    {
        let mut job = [(one, None)];
        number(&mut job);
        known.extend(job.map(|(one, _)| one));
        return Resolved { unmetered: known, learnt: Vec::new() };
    }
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
                if one.rank.is_some() {
                    (agents.rank, agents.number) = (one.rank, one.number);
                }
            }
        }
    }
    all.sort_by_key(|(one, _)| (one.start, one.untold.is_none()));
    let mut unmetered = Vec::new();
    for mut job in jobs(all) {
        let names = job.iter().max_by_key(|(one, agents)| (agents.is_some(), one.naming()));
        let Some((names, _)) = names.cloned() else { continue };
        if job.iter().any(|(one, _)| one.standing == Standing::OffWorkers) {
            job.retain(|(one, _)| one.standing == Standing::Ran && one.untold.is_none());
        }
        leave_out_told(&mut job);
        let has_imports = job.iter().any(|(one, _)| one.is_imported);
        number(&mut job);
        for (mut one, agents) in job {
            match agents {
                Some(index) => learnt[index].number = has_imports.then_some(one.number),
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

/// Numbers the runs that are in reports, and marks what only the whole job shows.
fn number(mut job: &mut [Entry]) {
    let is_counted = |(one, agents): &Entry| one.is_imported || agents.is_some();
    let mut count = 0_u32;
    while !job.is_empty() {
        let (run, rest) = job.split_at_mut(first_run(job.iter().map(|(one, _)| one)));
        if run.iter().any(is_counted) {
            count = run[0].0.number.max(count.saturating_add(run[0].0.attempts()));
            run.iter_mut().for_each(|(one, _)| one.number = count);
        }
        // Where an agent metered a node of the run, that one stands for it.
        let is_metered = run.iter().any(|(_, agents)| agents.is_some());
        mark_run(run.iter_mut().map(|(one, _)| one));
        for (one, _) in run {
            one.is_extra_rank |= is_metered;
            one.is_retried |= one.outcome == Outcome::Completed && !rest.is_empty();
        }
        job = rest;
    }
}

/// Sorts attempts, which are in order of start, into the jobs that share their number.
fn jobs(all: Vec<Entry>) -> Vec<Vec<Entry>> {
    let mut jobs: Vec<Vec<Entry>> = Vec::new();
    for entry in all {
        let is_own = |job: &Vec<Entry>| {
            let last = &job[job.len() - 1].0;
            // A log that has been rotated lacks the submit event.
            let is_gone = matches!(last.outcome, Outcome::Completed | Outcome::Removed);
            let was_waiting =
                (!is_gone || last.is_retried) && last.end.is_none_or(|end| end <= entry.0.start);
            let same = |(one, _): &Entry| {
                let are_dated = one.submitted.is_some() && entry.0.submitted.is_some();
                one.same_job(&entry.0).or(are_dated.then_some(false))
            };
            job.iter().find_map(same).unwrap_or(was_waiting || first_run([last, &entry.0]) > 1)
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
    let sums: Vec<usize> = (0..job.len()).filter(|&at| job[at].0.untold.is_some()).collect();
    for at in sums {
        let sum = &job[at].0;
        let counted =
            |(one, agents): &&Entry| agents.is_some() || one.is_imported || !sum.is_imported;
        let length = |one: &Recorded| one.end.unwrap_or(one.start).since(one.start);
        let (mut attempts, mut time) = (sum.attempts(), length(sum));
        for one in told(sum, job.iter().filter(counted).map(|(one, _)| one)) {
            attempts = attempts.saturating_sub(1);
            time = time.saturating_sub(length(one));
        }
        let sum = &mut job[at].0;
        sum.end = Some(sum.start + time);
        sum.untold.iter_mut().for_each(|untold| untold.attempts = attempts);
    }
    job.retain(|(one, _)| one.attempts() > 0);
}
