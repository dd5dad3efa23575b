//! A DAG's one agreement, renegotiated as its nodes run.

use std::time::Duration;

use roost_link::broker::Progress;
use roost_terms::agreement::*;

use crate::fixture::node;
use crate::site::*;

#[test]
fn a_node_that_runs_late_or_early_or_is_added_moves_the_windows_after_it() {
    let site = Site::new();
    node(&mut site.store(), "w1");
    let mut broker = site.broker("submit");
    let (short, hour) = (Duration::from_secs(2), minutes(60));
    let mut tasks =
        vec![task("A", &[], 1, short), task("B", &[0], 1, hour), task("C", &[1], 1, hour)];
    let agreed = broker.agree("ann", by(whole_now() + 10 * hour, tasks.clone()));
    let (id, first) = (agreed.id, agreed.terms.plan.unwrap().windows);
    assert_eq!((first[1].start, first[2].start), (first[0].finish, first[1].finish));

    // Follows the pool until a plan holds that `is_it`, by its trigger and its windows.
    let until = |broker: &mut Broker, is_it: &dyn Fn(&str, &[Window]) -> bool| loop {
        let Negotiation { held, agreement, .. } = broker.follow();
        if is_it(&held[0].trigger, &agreement.terms.plan.unwrap().windows) {
            break;
        }
    };
    broker.queue(id, whole_now(), job(1), "A");
    broker.set(id, first[0].start, job(1), JobState::Running);
    until(&mut broker, &|trigger, windows| {
        trigger.starts_with("A is running ") && windows[2].start > first[2].start
    });

    broker.complete(id, whole_now(), job(1), minutes(1));
    broker.queue(id, whole_now(), job(2), "B");
    broker.complete(id, whole_now(), job(2), short);
    until(&mut broker, &|_, windows| windows[2].start <= whole_now());

    tasks.push(task("D", &[2], 4, hour));
    broker.progress(id, whole_now(), Progress::Tasks(tasks));
    until(&mut broker, &|_, windows| windows.len() == 4 && windows[3].start >= windows[2].finish);

    let mut changes = site.rows(&format!("agreement show {id}"), "event policy trigger");
    changes.retain(|line| line.starts_with("changed deadline "));
    for cause in ["A is running", " finished ", "D was added"] {
        assert!(changes.iter().any(|line| line.contains(cause)), "{cause}: {changes:?}");
    }
    assert_eq!(site.rows("agreement list", "state outcome"), ["active on-track"]);
    broker.progress(id, whole_now(), Progress::Closed);
    site.eventually("agreement jobs 1", "dag_node outcome", &["A met", "B met"]);
    assert_eq!(site.rows("agreement list", "state outcome"), ["ended withdrawn"]);
}

#[test]
fn a_node_that_ran_over_excuses_the_pool_only_for_as_long() {
    let site = Site::new();
    node(&mut site.store(), "w1");
    let (mut broker, hour) = (site.broker("submit"), minutes(60));
    let deadline = whole_now() + 10 * hour;
    for (first, late) in [(1, 29), (3, 31)] {
        let tasks = vec![task("A", &[], 1, hour), task("B", &[0], 1, hour)];
        let id = broker.agree("ann", by(deadline, tasks)).id;
        broker.queue(id, whole_now(), job(first), "A");
        broker.complete(id, deadline - hour, job(first), minutes(90));
        broker.queue(id, whole_now(), job(first + 1), "B");
        broker.complete(id, deadline + minutes(late), job(first + 1), hour);
        broker.progress(id, deadline + minutes(late), Progress::Closed);
    }
    site.eventually("agreement list", "outcome", &["overran", "missed"]);
}
