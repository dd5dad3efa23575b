//! Tells which attempts are one job's, and numbers them.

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
    pub submitted: Option<Timestamp>,
}

/// An attempt's place among its namesakes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// When its job was submitted, if any of that job's attempts says.
    pub submitted: Option<Timestamp>,
    /// From 1.
    pub number: u64,
}

/// Places each of `namesakes`, which are in order of start.
///
/// An attempt with no believable date of submission belongs to the last job submitted
/// before it started, or else to the first, since a worker's clock may be behind the schedd's.
pub fn places(namesakes: &[Namesake]) -> Vec<Place> {
    let (mut jobs, mut last_start) = (Vec::<Timestamp>::new(), None);
    for &Namesake { start, submitted } in namesakes {
        let Some(submitted) = submitted else { continue };
        // An owner can edit the date. A job that took over a number came after the other had run.
        if last_start.is_none_or(|last| (last..=start).contains(&submitted))
            && jobs.last() < Some(&submitted)
        {
            jobs.push(submitted);
        }
        last_start = Some(start);
    }
    let mut counts = vec![0; jobs.len().max(1)];
    let place = |attempt: &Namesake| {
        let latest = attempt.submitted.filter(|date| jobs.contains(date)).unwrap_or(attempt.start);
        let job = jobs.partition_point(|&submitted| submitted <= latest).saturating_sub(1);
        counts[job] += 1;
        Place { submitted: jobs.get(job).copied(), number: counts[job] }
    };
    namesakes.iter().map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(attempts: &[(i64, Option<i64>)]) -> Vec<(Option<i64>, u64)> {
        let namesake = |&(start, submitted): &(i64, Option<i64>)| Namesake {
            start: Timestamp::from_seconds(start),
            submitted: submitted.map(Timestamp::from_seconds),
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
