//! Parallel jobs, concurrency limits and quotas.

use roost_core::agreements::sla::{Answer, Size, Task};
use roost_terms::agreement::Cap;

use super::{Site, jobs};
use crate::{after, now};

const AN_HOUR_EACH: &str = "T_F = +99h; t_D = 1h";

/// A pool of 12 cores, in which each task's slots take one of `most`, or one for each core.
fn capped(most: u64, is_per_core: bool) -> Site {
    let mut site = Site::new(3, "", "");
    let (name, most, takes) = ("the cap".to_owned(), most * Cap::UNIT, vec![Cap::UNIT]);
    site.limits.caps = vec![Cap { name, most, takes, is_per_core, in_use: Vec::new() }];
    site
}

#[test]
fn a_parallel_job_needs_all_of_its_slots_at_once() {
    let mut site = Site::new(3, "", "");
    site.book(AN_HOUR_EACH, &jobs(1, 4));
    site.limits.widths = vec![7];
    let why = "the parallel job needs 7 slots at once, and the workers that would run it have 6";
    assert_eq!(site.ask(AN_HOUR_EACH, &jobs(1, 2)), Answer::Refused(why.to_owned()));

    site.limits.widths = vec![5];
    let quote = site.book(AN_HOUR_EACH, &jobs(1, 2));
    assert_eq!((quote.expected_start(), quote.finish), (after("1h"), after("2h")));
    // Ten cores of 100 W, at a PUE of 1.25.
    assert_eq!(quote.expected.unwrap().energy().kwh(), 1.25);
    site.limits.widths.clear();
    assert_eq!(site.quote("T_F = +99h; t_D = 2h", &jobs(1, 4)).expected_start(), after("2h"));
}

#[test]
fn jobs_take_turns_at_a_concurrency_limit_with_each_other_and_with_other_agreements() {
    let mut site = capped(2, false);
    assert_eq!(site.book(AN_HOUR_EACH, &jobs(5, 2)).finish, after("3h"));
    assert_eq!(site.quote(AN_HOUR_EACH, &jobs(1, 1)).expected_start(), after("2h"));
    site.limits.caps[0].name = "another".to_owned();
    assert_eq!(site.quote(AN_HOUR_EACH, &jobs(1, 1)).expected_start(), now());
}

#[test]
fn a_quota_counts_cores_and_refuses_a_job_that_is_larger() {
    let site = capped(3, true);
    assert_eq!(site.quote(AN_HOUR_EACH, &jobs(2, 2)).finish, after("2h"));
    let why = "the cap is 3, and one job needs 4";
    assert_eq!(site.ask(AN_HOUR_EACH, &jobs(1, 4)), Answer::Refused(why.to_owned()));
}

#[test]
fn only_the_tasks_that_are_under_a_cap_wait_for_it() {
    let tasks = [2, 6].map(|count| Task::jobs(count, Size::cpus(1)));
    let ends = capped(1, false).quote(AN_HOUR_EACH, &tasks).tasks;
    assert_eq!([ends[0].period.until, ends[1].period.until], ["2h", "1h"].map(after));
}

#[test]
fn running_jobs_hold_a_cap_and_booked_ones_are_counted_once() {
    let mut site = capped(2, false);
    site.book(AN_HOUR_EACH, &jobs(1, 1));
    let mut start = |running: u64| {
        site.limits.caps[0].in_use = vec![(after("10m"), running * Cap::UNIT)];
        site.quote(AN_HOUR_EACH, &jobs(1, 1)).expected_start()
    };
    assert_eq!([start(1), start(2)], [now(), after("10m")]);
}
