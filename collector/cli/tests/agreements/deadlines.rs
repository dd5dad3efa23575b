//! Quotes from the pool's capacity, and how deadlines are settled.

use std::sync::Barrier;
use std::time::Duration;

use roost_core::accounts::Plan as Rates;
use roost_core::power::{Effects, Record, State as Power};
use roost_link::broker::{Notice, Progress};
use roost_model::{Entry, Exit, Period, Timestamp};
use roost_store::accounts::{Author, NewRate};
use roost_terms::Month;
use roost_terms::agreement::*;

use crate::fixture::*;
use crate::site::*;

fn whole_node_for_an_hour(within: Duration) -> Terms {
    by(whole_now() + within, vec![task("", &[], 4, minutes(60))])
}

fn counter(negotiation: &Negotiation) -> Option<Offer> {
    match negotiation.verdict().unwrap() {
        Decision::Refused { counter, .. } => Some(*counter.clone().expect("a counter-offer")),
        _ => None,
    }
}

#[test]
fn of_many_that_race_for_the_last_capacity_one_gets_it_and_the_rest_a_counter_offer() {
    let site = Site::new();
    node(&mut site.store(), "w1");
    // Only PostgreSQL can be shared.
    let second = crate::postgres::is_switched_on().then(|| {
        let other = site.data_dir.with_file_name("second");
        std::fs::create_dir(&other).unwrap();
        std::fs::copy(site.data_dir.join("database.toml"), other.join("database.toml")).unwrap();
        site.start(&other, "")
    });
    let mut brokers: Vec<Broker> = (0..6)
        .map(|n| match (format!("submit{n}"), second.as_ref().filter(|_| n % 2 == 0)) {
            (name, Some(second)) => site.broker_at(second, &name, &name).unwrap(),
            (name, None) => site.broker(&name),
        })
        .collect();
    let (start, began) = (Barrier::new(brokers.len()), whole_now());
    let results: Vec<Negotiation> = std::thread::scope(|scope| {
        let race = |broker: &mut Broker| {
            start.wait();
            broker.submit("ann", whole_node_for_an_hour(minutes(90)))
        };
        let racers: Vec<_> = brokers.iter_mut().map(|one| scope.spawn(move || race(one))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let offers: Vec<Offer> = results.iter().filter_map(counter).collect();
    assert_eq!(offers.len(), 5);
    assert!(offers.iter().all(|offer| offer.finish_by > began + minutes(121)), "{offers:?}");
    brokers[0].agree("ann", by(offers[0].finish_by, vec![task("", &[], 4, minutes(60))]));

    let winner = results.iter().position(|result| counter(result).is_none()).unwrap();
    brokers[winner].progress(results[winner].agreement.id, whole_now(), Progress::Closed);
    brokers[1].agree("ann", by(whole_now() + minutes(90), vec![task("", &[], 4, minutes(50))]));
    assert_eq!(site.rows("deadlines report", "agreements on_track withdrawn refused"), ["8 2 1 5"]);
}

#[test]
fn a_sleeper_counts_only_if_it_would_be_woken_and_a_running_job_takes_room() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let (busy, _) = (node(&mut store, "busy"), node(&mut store, "sleeper"));
    let mut running = attempt(1, "bob", 0, 1, Exit::Lost);
    (running.start, running.end) = (whole_now() - minutes(600), None);
    send(&mut store, busy, numbered(1, [Entry::Attempt(running)]));
    let mut record = Record::default();
    record.state = Power::Asleep;
    let records = vec![("sleeper".parse().unwrap(), record)];
    store.save_plan(&Effects { records, ..Effects::default() }, &[]).unwrap();

    let quote = |broker: &mut Broker| {
        broker.negotiate(broker.proposal("ann", whole_node_for_an_hour(minutes(90))), true)
    };
    assert!(counter(&quote(&mut broker)).unwrap().finish_by > whole_now() + minutes(660));
    let desk = store.edit_agreements().unwrap();
    let waking =
        roost_core::agreements::policy::Settings { wakes: true, ..desk.policies().unwrap() };
    desk.set_policies(waking, whole_now()).unwrap();
    desk.commit().unwrap();
    for _ in 0..2 {
        assert_eq!(quote(&mut broker).agreement.terms.waking, Waking::AtOnce);
    }
}

#[test]
fn a_job_waits_for_the_cheap_hour_and_the_report_says_what_that_saved() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let w1 = node(&mut store, "w1");
    let (now, hour) = (whole_now(), minutes(60));
    let cheap = (now + 5 * hour).quarter_hour();
    let rows = [
        (now - hour, cheap, "360"),
        (cheap, cheap + hour, "120"),
        (cheap + hour, now + 48 * hour, "360"),
    ];
    let rows =
        rows.map(|(since, until, price)| (Period::new(since, until), price.parse().unwrap()));
    let tariff =
        NewRate { plan: Rates::Series(rows.into_iter().collect()), from: None, source: None };
    let by_test = Author { name: "test".into(), at: now };
    store.set_tariff(tariff, Some("EUR".parse().unwrap()), &by_test).unwrap();

    let agreed = broker.agree("ann", by(now + 24 * hour, vec![task("", &[], 1, minutes(10))]));
    let plan = agreed.terms.plan.unwrap();
    assert_eq!(plan.start(), Some(cheap));
    // A core is 50 W at a PUE of 1.5, which is 12.5 Wh in ten minutes.
    assert_eq!(
        plan.expected,
        Outlay { facility_joules: Some(45_000), cost: Some(1_500_000_000), carbon: None }
    );
    assert_eq!(plan.unshifted.cost, Some(4_500_000_000));

    broker.queue(agreed.id, now, job(7), "");
    let start = cheap.seconds() - at(0).seconds();
    let attempt = Entry::Attempt(attempt(1, "ann@a.example", start, 400, Exit::Code(0)));
    send(&mut store, w1, numbered(1, [Entry::Sample(sample(1, start, 400, &[1])), attempt]));
    broker.complete(agreed.id, cheap + minutes(7), job(7), minutes(7));
    broker.progress(agreed.id, cheap + minutes(7), Progress::Closed);
    let columns = "user met missed cost cost_saved settled";
    site.eventually("deadlines report --by user", columns, &["ann@a.example 1 0 0.5 1 null"]);
}

#[test]
fn no_penalty_is_paid_for_time_that_was_not_run_or_for_a_job_that_was_not_agreed() {
    let site = Site::new();
    site.roost("tariff set 0.2 --currency EUR");
    site.roost("deadlines set-prices 6");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    node(&mut store, "w1");
    let deadline = whole_now() + minutes(24 * 60);
    let late = deadline + minutes(5);
    for (user, clusters, ran) in [("idle", 1..2, 10), ("retried", 2..4, 60)] {
        let agreed = broker.agree(user, by(deadline, vec![task("", &[], 2, minutes(60))]));
        for cluster in clusters.clone() {
            broker.queue(agreed.id, whole_now(), job(cluster), "");
        }
        for cluster in clusters {
            broker.complete(agreed.id, late, job(cluster), minutes(ran));
        }
        broker.progress(agreed.id, late, Progress::Closed);
    }
    // Half of ten minutes at 0.20, not of the hour; and twice the 9.00 of a right estimate.
    site.eventually("agreement list", "outcome settled", &["missed -1", "overran 18"]);
}

#[test]
fn a_parallel_job_is_quoted_and_settled_for_all_of_its_slots() {
    let site = Site::new();
    site.roost("tariff set 0.2 --currency EUR");
    site.roost("deadlines set-prices 6");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    node(&mut store, "w1");
    let terms = by(whole_now() + minutes(600), vec![task("", &[], 1, minutes(60))]);
    let limits = Limits { widths: vec![2], caps: Vec::new() };
    let agreed = broker.negotiate_within(&limits, broker.proposal("ann", terms), false).agreement;
    // Two slots of a core at 6 an hour, less 15% and 10%.
    assert_eq!(agreed.terms.plan.unwrap().price, Some(9_000_000_000));
    broker.queue(agreed.id, whole_now(), job(1), "");
    broker.complete(agreed.id, whole_now(), job(1), minutes(60));
    site.eventually("agreement list", "settled", &["9"]);
}

#[test]
fn each_ending_is_settled_at_its_amount_and_is_on_the_statement() {
    let site = Site::new();
    assert!(site.run("deadlines set-prices 6").2.contains("set a tariff first"));
    site.roost("tariff set 0.2 --currency EUR");
    site.roost("deadlines set-prices 6");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    for name in ["w1", "w2", "w3"] {
        node(&mut store, name);
    }
    // In the middle of next month, so that every job ends in the same one.
    let month = Month::of(whole_now(), &jiff::tz::TimeZone::UTC).next();
    let deadline: Timestamp = month.period(&jiff::tz::TimeZone::UTC).since + minutes(14 * 24 * 60);
    let (early, late) = (deadline - minutes(1), deadline + minutes(5));
    // Two cores at 6 an hour, estimated at an hour: 0.20 a minute.
    let cases = [
        // 12.00, less 15% and 10%.
        ("right", JobState::Completed, early, 60, "met 9"),
        // 0.75 × 6.00, and half of the 6.00 by which the estimate was out.
        ("wrong", JobState::Completed, early, 30, "met 7.5"),
        // Nothing to pay, and half of 12.00 as the penalty.
        ("failed", JobState::Completed, late, 60, "missed -6"),
        // 0.75 × 24.00 + 0.5 × 12.00.
        ("slow", JobState::Overran, late, 120, "overran 24"),
        ("held", JobState::Completed, late, 60, "overran 9"),
        ("gone", JobState::Removed, late, 10, "withdrawn 2"),
    ];
    for (cluster, (user, state, ended, ran, _)) in (1..).zip(cases) {
        let task = Task { max_time: Some(minutes(120)), ..task("", &[], 2, minutes(60)) };
        let agreed = broker.agree(user, by(deadline, vec![task]));
        assert_eq!(agreed.terms.plan.unwrap().price, Some(9_000_000_000));
        broker.queue(agreed.id, whole_now(), job(cluster), "");
        if user == "held" {
            broker.set(agreed.id, whole_now(), job(cluster), JobState::Held);
        }
        let ran = Some(minutes(ran));
        broker.progress(agreed.id, ended, Progress::Jobs { jobs: job(cluster), state, ran });
        broker.progress(agreed.id, ended, Progress::Closed);
    }
    site.roost("deadlines set-prices 600");
    site.eventually("agreement list", "outcome settled", &cases.map(|case| case.4));
    assert_eq!(
        site.rows("deadlines report", "met missed overran withdrawn settled"),
        ["2 1 2 1 45.5"]
    );

    let mut lines = site.rows(&format!("statement {month}"), "user item facility_kwh amount");
    lines.retain(|line| {
        line.starts_with("failed") || line.starts_with("wrong") || line.starts_with("null null")
    });
    let expected = [
        "failed@a.example penalties null -6.0",
        "wrong@a.example deadlines null 7.5",
        "null null 0 45.5",
    ];
    assert_eq!(lines, expected);
    let steps = site.rows(&format!("statement {month} --part reconciliation"), "item amount");
    assert!(
        steps.contains(&"rounding 0.0".into()) && steps.contains(&"deadlines 45.5".into()),
        "{steps:?}"
    );
    site.roost("verify");
}

#[test]
fn a_risk_is_told_to_the_broker_and_withdrawn() {
    let site = Site::new();
    node(&mut site.store(), "w1");
    let mut broker = site.broker("submit");
    let id = broker.agree("ann", whole_node_for_an_hour(minutes(600))).id;
    broker.queue(id, whole_now(), job(7), "");
    broker.set(id, whole_now(), job(7), JobState::Held);
    let risk = |notice| if let Notice::AtRisk(_, why) = notice { Some(why) } else { None };
    assert_eq!(broker.notice(risk).1.as_deref(), Some("job 7.0 is on hold"));
    assert_eq!(
        site.rows("agreement list --at-risk", "outcome risk"),
        ["at-risk job 7.0 is on hold"]
    );
    broker.set(id, whole_now(), job(7), JobState::Running);
    assert_eq!(broker.notice(risk).1, None);
    assert_eq!(site.rows("agreement list --at-risk", "agreement"), [""; 0]);
}

#[test]
fn an_agreement_exported_as_ws_agreement_is_imported_and_agreed_again() {
    let site = Site::new();
    node(&mut site.store(), "w1");
    let mut broker = site.broker("submit");
    let with_terms = |text: &str| {
        let blank = Task { estimate: None, max_time: None, ..task("", &[], 1, minutes(1)) };
        let mut terms = by(whole_now() + minutes(150), vec![blank]);
        terms.deadline.as_mut().unwrap().terms_file = Some(text.to_owned());
        terms
    };
    let cores = |agreed: &Submission| agreed.terms.plan.as_ref().unwrap().windows[0].cores;
    let mut first = with_terms("N_CPU = 1..8\nt_UP = 8h\n");
    first.deadline.as_mut().unwrap().goal = Goal::Soonest;
    let first = broker.agree("ann", first);
    assert_eq!(cores(&first), 4);

    let file = site.data_dir.join("offer.xml");
    std::fs::write(&file, site.roost(&format!("agreement export {}", first.id))).unwrap();
    let terms = site.roost(&format!("agreement import {}", file.display()));
    broker.progress(first.id, whole_now(), Progress::Closed);
    assert_eq!(cores(&broker.agree("ann", with_terms(&terms))), 4);

    assert!(site.roost("agreement template").contains("<wsag:Template"));
    std::fs::write(&file, "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>").unwrap();
    let (status, _, said) = site.run(&format!("agreement import {}", file.display()));
    assert!(status == 2 && said.contains("offer.xml") && said.contains("DTD"), "{said}");
}
