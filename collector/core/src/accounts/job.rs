//! Tells which attempts are one job's, and numbers them.

use std::collections::BTreeMap;

use roost_model::{JobId, Timestamp};

/// Names a job. The user is part of it because an owner can edit the rest: whatever a job claims
/// to be, it never joins another user's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey {
    pub schedd: String,
    pub id: JobId,
    pub submitted: Option<Timestamp>,
    pub user: String,
}

/// One of the attempts that share a schedd, a job id and a user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Namesake {
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    pub submitted: Option<Timestamp>,
    /// The same for all the ranks of one run of a parallel job.
    pub parallel_run: Option<Timestamp>,
}

/// How an attempt stands to the others of its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Of a run's ranks, all but the one that ends last.
    pub is_extra_rank: bool,
    pub ran_again: bool,
}

/// An attempt's place among its namesakes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// When its job was submitted, if any of that job's attempts says.
    pub submitted: Option<Timestamp>,
    /// From 1. The ranks of one run share theirs.
    pub number: u64,
}

/// Places each of `namesakes`, which are in order of start.
///
/// An attempt with no believable date of submission belongs to the last job submitted
/// before it started, or else to the first, since a worker's clock may be behind the schedd's.
pub fn places(namesakes: &[Namesake]) -> Vec<Place> {
    let (mut jobs, mut last_start) = (Vec::<Timestamp>::new(), None);
    for &Namesake { start, submitted, .. } in namesakes {
        let Some(submitted) = submitted else { continue };
        // An owner can edit the date. A job that took over a number came after the other had run.
        if last_start.is_none_or(|last| (last..=start).contains(&submitted))
            && jobs.last() < Some(&submitted)
        {
            jobs.push(submitted);
        }
        last_start = Some(start);
    }
    let (mut counts, mut runs) = (vec![0; jobs.len().max(1)], BTreeMap::new());
    let place = |attempt: &Namesake| {
        let latest = attempt.submitted.filter(|date| jobs.contains(date)).unwrap_or(attempt.start);
        let job = jobs.partition_point(|&submitted| submitted <= latest).saturating_sub(1);
        let mut next = || {
            counts[job] += 1;
            counts[job]
        };
        let number = match attempt.parallel_run {
            Some(run) => *runs.entry((job, run)).or_insert_with(next),
            None => next(),
        };
        Place { submitted: jobs.get(job).copied(), number }
    };
    namesakes.iter().map(place).collect()
}

/// The standing of each of `namesakes`, which are in order of start.
pub fn standings(namesakes: &[Namesake]) -> Vec<Standing> {
    let places = places(namesakes);
    let (mut last_ranks, mut last_runs) = (BTreeMap::new(), BTreeMap::new());
    for (index, (one, place)) in namesakes.iter().zip(&places).enumerate() {
        let rank = (one.end.unwrap_or(Timestamp::MAX), index);
        let last = last_ranks.entry((place.submitted, place.number)).or_insert(rank);
        *last = rank.max(*last);
        let run = (place.number, one.start);
        let last = last_runs.entry(place.submitted).or_insert(run);
        *last = run.max(*last);
    }
    let standing = |(index, (one, place)): (usize, (&Namesake, &Place))| {
        let (number, start) = last_runs[&place.submitted];
        // What starts beside it is a rank that the schedd has yet to name. The middle, not the
        // end, allows for two workers' clocks.
        let is_later = one.end.is_some_and(|end| start > one.start + end.since(one.start) / 2);
        Standing {
            is_extra_rank: last_ranks[&(place.submitted, place.number)].1 != index,
            ran_again: number > place.number && is_later,
        }
    };
    namesakes.iter().zip(&places).enumerate().map(standing).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(attempts: &[(i64, Option<i64>)]) -> Vec<(Option<i64>, u64)> {
        let namesake = |&(start, submitted): &(i64, Option<i64>)| Namesake {
            start: Timestamp::from_seconds(start),
            end: None,
            submitted: submitted.map(Timestamp::from_seconds),
            parallel_run: None,
        };
        let places = places(&attempts.iter().map(namesake).collect::<Vec<_>>());
        places.iter().map(|place| (place.submitted.map(Timestamp::seconds), place.number)).collect()
    }

    #[test]
    fn a_missing_submission_time_does_not_split_a_job() {
        let expected = [(Some(5), 1), (Some(5), 2), (Some(5), 3)];
        assert_eq!(placed(&[(4, None), (20, Some(5)), (30, None)]), expected);
        assert_eq!(placed(&[(10, None), (20, None)]), [(None, 1), (None, 2)]);
    }

    #[test]
    fn a_number_used_again_after_a_wiped_queue_is_another_job() {
        assert_eq!(
            placed(&[(10, Some(5)), (20, None), (60, None), (70, Some(50))]),
            [(Some(5), 1), (Some(5), 2), (Some(50), 1), (Some(50), 2)]
        );
    }

    #[test]
    fn an_edited_submission_time_does_not_split_a_job() {
        let expected = [(Some(5), 1), (Some(5), 2), (Some(5), 3)];
        assert_eq!(placed(&[(10, Some(5)), (20, Some(1)), (30, Some(9000))]), expected);
    }
}
