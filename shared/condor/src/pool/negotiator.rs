//! Tells the jobs that wait for a machine from those that a quota or a limit holds back.
//!
//! A job counts at once, so that no wake waits for a negotiation cycle. It stops counting only
//! after the negotiator has had both it and a sleeper before it, and has not matched the sleeper.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::Timestamp;

use super::queue::Group;
use super::{OFFLINE_SINCE, PoolError, relevant, status};
use crate::Ad;
use crate::attributes::Attributes;

/// For a new job or ad to reach the negotiator, and for clocks that differ.
const SLACK: Duration = Duration::from_secs(15);
/// A negotiator can be set to ignore offline ads, which must not leave jobs waiting for ever.
const RETRY_EVERY: Duration = Duration::from_secs(3600);
const RETRY_FOR: Duration = Duration::from_secs(300);

/// The start of the negotiation cycle before the last, whose matches have all reached the pool.
pub fn judged_since() -> Result<Option<Timestamp>, PoolError> {
    let attribute = "LastNegotiationCycleTime1";
    let negotiators = status::ads(Some("-negotiator"), "true", [attribute])?;
    Ok(negotiators.iter().map(|ad| ad.date(attribute)).min().flatten())
}

/// The version of a negotiator in the pool that an offline ad would crash.
pub fn fragile_version() -> Result<Option<String>, PoolError> {
    let negotiators = status::ads(Some("-negotiator"), "true", ["CondorVersion"])?;
    let version = |ad: &Ad| Some(ad.string("CondorVersion")?.split(' ').nth(1)?.to_owned());
    Ok(negotiators.iter().filter_map(version).find(|version| is_fragile(version)))
}

/// These crash as they record a match with an offline ad (HTCONDOR-2819).
fn is_fragile(version: &str) -> bool {
    let numbers: Vec<u32> = version.split('.').flat_map(str::parse).collect();
    matches!(numbers[..], [23, 10, _] | [24, 0, ..=3] | [24, 1..=3, _])
}

/// How many of a group's jobs the negotiator would run, given the `machines` that they match.
pub fn runnable(
    group: &Group,
    machines: &[String],
    offline: &BTreeMap<String, Vec<Ad>>,
    judged_since: Timestamp,
    now: Timestamp,
) -> u64 {
    if group.limited_at.is_some_and(|at| judged_since.since(at) < SLACK) {
        return 0;
    }
    let was_seen = |since: Timestamp| judged_since.since(since) >= SLACK;
    let ads = || machines.iter().filter_map(|machine| offline.get(machine)).flatten();
    // A job that shuns offline ads is never matched to one, but runs once the machine is awake.
    let passed_over = !relevant::names(&[], &[&group.example]).contains("offline")
        && was_seen(group.since)
        && ads().any(|ad| ad.date(OFFLINE_SINCE).is_some_and(was_seen))
        && ads().all(|ad| ad.date("MachineLastMatchTime") < Some(judged_since));
    if !passed_over {
        return group.jobs;
    }
    let waited = now.since(group.since);
    u64::from(
        waited >= RETRY_EVERY && waited.as_secs() % RETRY_EVERY.as_secs() < RETRY_FOR.as_secs(),
    )
}

#[cfg(test)]
mod tests {
    use roost_model::power::Resources;

    use super::*;

    /// Of 10 jobs, idle from `since`, when the judged cycles began at 1000.
    fn count(since: i64, limited_at: Option<i64>, sleeper: &str, now: i64) -> u64 {
        let at = Timestamp::from_seconds;
        let (request, example, owners) = (Resources::default(), Ad::default(), Default::default());
        let group = Group {
            jobs: 10,
            request,
            since: at(since),
            limited_at: limited_at.map(at),
            example,
            owners,
        };
        let offline = [("w1".to_owned(), Ad::parse_all(sleeper))].into();
        runnable(&group, &["w1".to_owned()], &offline, at(1000), at(now))
    }

    const UNMATCHED: &str = "RoostOfflineSince = 100\nMachineLastMatchTime = 999";
    const MATCHED: &str = "RoostOfflineSince = 100\nMachineLastMatchTime = 1000";

    #[test]
    fn jobs_count_until_the_negotiator_has_passed_them_over() {
        assert_eq!(count(990, None, UNMATCHED, 1100), 10);
        assert_eq!(count(500, None, "RoostOfflineSince = 990", 1100), 10);
        assert_eq!(count(500, None, "", 1100), 10);
        assert_eq!(count(500, None, MATCHED, 1100), 10);
        assert_eq!(count(500, None, UNMATCHED, 1100), 0);
    }

    #[test]
    fn only_a_recent_concurrency_limit_holds_jobs_back() {
        assert_eq!(count(500, Some(1001), MATCHED, 1100), 0);
        assert_eq!(count(500, Some(900), MATCHED, 1100), 10);
    }

    #[test]
    fn one_job_that_was_passed_over_is_tried_every_hour() {
        let counts = [4099, 4100, 4399, 4400, 7700].map(|now| count(500, None, UNMATCHED, now));
        assert_eq!(counts, [0, 1, 1, 0, 1]);
    }

    #[test]
    fn the_negotiators_that_an_offline_ad_crashes_are_known_by_version() {
        assert!(["23.10.1", "23.10.29", "24.0.3", "24.1.1", "24.3.0"].into_iter().all(is_fragile));
        assert!(!["23.9.6", "24.0.4", "24.4.0", "24.10.2", "25.1.0"].into_iter().any(is_fragile));
    }
}
