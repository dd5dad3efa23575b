//! Slowing is not held against a user: settlements, estimates, quotes and `highest` jobs.

use roost_link::broker::Progress;
use roost_model::power::{Frequency, Restriction};
use roost_model::{Energy, Entry, Exit, Restricted};
use roost_terms::agreement::*;

use crate::fixture::*;
use crate::site::*;

#[test]
fn a_slowed_job_is_priced_and_its_estimate_judged_by_its_time_at_full_speed() {
    let site = Site::new();
    site.roost("tariff set 0.2 --currency EUR");
    site.roost("deadlines set-prices 60");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let w1 = node(&mut store, "w1");
    let terms = by(whole_now() + minutes(600), vec![task("", &[], 1, minutes(6))]);
    let id = broker.agree("ann", terms).id;
    broker.queue(id, at(-60), job(7), "");
    let clock = Some(Frequency::from_khz(1_000_000));
    let at_half_speed = Restricted {
        start: at(0),
        elapsed: minutes(12),
        restriction: Restriction { clock, ..Restriction::NONE },
        speed: 0.5,
        energy: Energy::ZERO,
        idle: Energy::ZERO,
    };
    let entries = [
        Entry::Sample(sample(1, 0, 720, &[1])),
        Entry::Restricted(at_half_speed),
        Entry::Attempt(attempt(1, "ann@a.example", 0, 720, Exit::Code(0))),
    ];
    send(&mut store, w1, numbered(1, entries));
    broker.complete(id, at(720), job(7), minutes(12));
    broker.progress(id, at(720), Progress::Closed);
    // Six minutes at 1.00, less 15% and 10% for an estimate that was right.
    site.eventually("agreement list", "outcome settled", &["met 4.5"]);
    let estimates = store.read_agreements().unwrap().estimates("ann@a.example").unwrap();
    assert_eq!(estimates, [(minutes(6), minutes(6))]);
}

#[test]
fn a_quote_is_longer_under_a_limit_unless_that_is_only_observed() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    node(&mut store, "w1");
    let mut planned_minutes = || {
        let proposal = broker
            .proposal("ann", by(whole_now() + minutes(6000), vec![task("", &[], 4, minutes(60))]));
        let window = broker.negotiate(proposal, true).agreement.terms.plan.unwrap().windows[0];
        (window.finish.since(window.start).as_secs() + 30) / 60
    };
    let unlimited = planned_minutes();
    site.roost("limit set 50 --observe");
    assert_eq!(planned_minutes(), unlimited);
    site.roost("limit set 100");
    assert_eq!(planned_minutes(), 2 * unlimited);
}

#[test]
fn a_node_is_urgent_only_while_it_runs_a_highest_job() {
    let site = Site::new();
    site.roost("relationship set all --priorities high,highest");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let mut running = Vec::new();
    for (cluster, name, priority) in [(7, "w1", Priority::High), (8, "w2", Priority::Highest)] {
        let (on, id) = (node(&mut store, name), broker.agree("ann", Terms::asking(priority)).id);
        broker.queue(id, at(-60), job(cluster), "");
        let mut ended = attempt(1, "ann@a.example", 0, 60, Exit::Code(0));
        ended.job.as_mut().unwrap().id.cluster = cluster;
        let open = roost_model::Attempt { end: None, ..ended.clone() };
        send(&mut store, on, numbered(1, [Entry::Attempt(open)]));
        running.push((on, ended));
    }
    site.eventually("agreement list", "jobs", &["1", "1"]);
    assert_eq!(store.urgent_nodes().unwrap(), ["w2".parse().unwrap()].into());
    for (on, ended) in running {
        send(&mut store, on, numbered(2, [Entry::Attempt(ended)]));
    }
    assert!(store.urgent_nodes().unwrap().is_empty());
}
