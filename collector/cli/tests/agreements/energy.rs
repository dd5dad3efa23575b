//! A job's energy in its agreement, and the highest priority's surcharge on the bill.

use std::time::Duration;

use roost_link::broker::*;
use roost_model::{Entry, Exit, JobId, NodeFacts, StreamId, Watts};
use roost_store::access::Owner;
use roost_store::accounts::{Delivery, News};
use roost_store::{Ledger, NodeId};
use roost_terms::agreement::*;

use crate::fixture::*;
use crate::site::*;

/// Job 7.0 draws 25 W for `seconds`, in the accounting group `physics`.
fn run(store: &mut Ledger, on: NodeId, start: i64, seconds: u32, exit: Exit) {
    let mut attempt = attempt(1, "ann@a.example", start, seconds, exit);
    attempt.job.as_mut().unwrap().group = Some("physics".into());
    let sample = Entry::Sample(sample(1, start, seconds.into(), &[1]));
    send(store, on, numbered(1, [sample, Entry::Attempt(attempt)]));
}

/// What the broker is told of ann's job 7.0: its joules, and whether they are the total.
fn told(broker: &mut Broker, state: JobState, starts: u32) -> Option<(f64, bool)> {
    let (job, user) = (JobId { cluster: 7, proc: 0 }, "ann@a.example".to_owned());
    let asked = QueuedJob { job, user, submitted: at(-60), state, starts };
    let Answer::Energy(told) = broker.ask(Question::Energy(vec![asked])) else { panic!() };
    told.first().map(|energy| (energy.facility_joules, energy.is_total))
}

#[test]
fn a_figure_is_the_total_only_when_every_attempt_is_there_whole() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let [w1, w2, w3] = ["w1", "w2", "w3"].map(|name| node(&mut store, name));
    let namesake = Entry::Attempt(attempt(1, "bob@a.example", 0, 50, Exit::Code(0)));
    send(&mut store, w3, numbered(1, [namesake, Entry::Sample(sample(1, 0, 50, &[1]))]));
    assert_eq!(told(&mut broker, JobState::Completed, 1), None, "another's job of that number");

    // The second attempt's records come first, and its last sample after its end.
    let ended = attempt(1, "ann@a.example", 200, 200, Exit::Code(0));
    let running = Entry::Attempt(roost_model::Attempt { end: None, ..ended.clone() });
    send(&mut store, w2, numbered(1, [running, Entry::Sample(sample(1, 200, 100, &[1]))]));
    assert_eq!(told(&mut broker, JobState::Completed, 1), Some((3750.0, false)));
    send(&mut store, w2, numbered(3, [Entry::Attempt(ended)]));
    assert_eq!(told(&mut broker, JobState::Completed, 1), Some((3750.0, false)));
    send(&mut store, w2, numbered(4, [Entry::Sample(sample(1, 200, 200, &[1]))]));
    assert_eq!(told(&mut broker, JobState::Completed, 2), Some((7500.0, false)));
    run(&mut store, w1, 0, 100, Exit::Interrupted);
    assert_eq!(told(&mut broker, JobState::Completed, 2), Some((11_250.0, true)));
    for may_run_again in [JobState::Running, JobState::Held, JobState::Overran] {
        assert_eq!(told(&mut broker, may_run_again, 2), Some((11_250.0, false)));
    }
}

#[test]
fn every_attempt_is_added_to_the_agreement_even_one_that_comes_late() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let (w1, w2) = (node(&mut store, "w1"), node(&mut store, "w2"));
    let id = broker.agree("ann", Terms::asking(Priority::Normal)).id;
    broker.queue(id, at(-60), job(7), "");
    run(&mut store, w1, 0, 100, Exit::Interrupted);
    broker.complete(id, whole_now(), job(7), Duration::from_secs(200));
    site.eventually("agreement jobs 7", "facility_joules", &["3750"]);
    assert_eq!(told(&mut broker, JobState::Completed, 1), Some((3750.0, false)));

    run(&mut store, w2, 200, 200, Exit::Code(0));
    site.wait_for("agreement show 7.0", "= 11250 J");
    let history = site.rows("agreement show 7.0", "event detail facility_joules");
    let sum = "energy 1.5 × 25 W × 100 s on w1 + 1.5 × 25 W × 200 s on w2 = 11250 J null";
    assert_eq!(history[history.len() - 2..], [sum, "total 1 of 1 jobs have ended 11250"]);
    assert_eq!(
        site.rows("agreement jobs 7", "job state attempts facility_joules"),
        ["7.0 completed 2 11250"]
    );
    assert_eq!(
        site.rows(
            "report --by submission",
            "agreement priority facility_joules surcharge_facility_joules"
        ),
        [format!("{id} normal 11250 null")]
    );
    site.roost("verify");

    let (user, group) =
        (|name: &str| Owner::User(name.into()), |name: &str| Owner::Group(name.into()));
    for (owner, sees) in [
        (user("ann@a.example"), true),
        (user("bob@a.example"), false),
        (group("Physics"), true),
        (group("staff"), false),
    ] {
        store.confine(&owner);
        assert_eq!(
            store.read_agreements().unwrap().agreement(id).unwrap().is_some(),
            sees,
            "{owner:?}"
        );
    }
}

#[test]
fn the_surcharge_is_its_own_line_and_is_not_charged_twice() {
    let site = Site::new();
    site.roost("relationship set all --priorities highest");
    site.roost("tariff set 360 --currency EUR");
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let draws = |store: &mut Ledger, name, watts| {
        let node = node(store, name);
        let facts = NodeFacts { full_load: Watts::whole(watts), ..facts() };
        let news = News::Connected { facts, clock: at(0) };
        store
            .ingest(&[Delivery { node, stream: StreamId(1), at: at(0), news, acknowledged: 0 }])
            .unwrap();
        node
    };
    // The frugal one would have done the same work for three quarters of the energy.
    let (fast, _) = (draws(&mut store, "fast", 200), draws(&mut store, "frugal", 150));
    let id = broker.agree("ann", Terms::asking(Priority::Highest)).id;
    broker.queue(id, at(-60), job(7), "");
    run(&mut store, fast, 0, 800, Exit::Code(0));
    broker.complete(id, at(800), job(7), Duration::from_secs(800));

    let columns = "facility_joules cost surcharge_facility_joules surcharge_cost";
    site.eventually("agreement list", columns, &["30000 3 7500 0.75"]);
    assert_eq!(site.rows("report --by submission", columns), ["30000 3 7500 0.75"]);
    draws(&mut store, "newer", 50);
    let mut lines = site.rows("statement 2026-11", "user item amount");
    lines.retain(|line| line.starts_with("ann"));
    assert_eq!(lines, ["ann@a.example jobs 2.25", "ann@a.example surcharge 0.75"]);
    assert!(
        site.roost("statement 2026-11 --close --accept no-pue --html").contains("Highest priority")
    );
    site.roost("verify");
}
