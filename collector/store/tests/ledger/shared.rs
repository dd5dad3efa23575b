//! Several collectors on one PostgreSQL ledger.

use std::time::{Duration, Instant};

use roost_core::power::Effects;
use roost_model::StreamId;
use roost_store::accounts::{Delivery, News};
use roost_store::collectors::{Introduction, Recipient, Registration, View};
use roost_store::{Ledger, LedgerError};
use tempfile::TempDir;

use crate::fixture::{at, facts, node};
use crate::postgres::Server;

fn collector(server: &Server, host: &str) -> (TempDir, Ledger, Registration) {
    let dir = tempfile::tempdir().unwrap();
    let mut ledger = Ledger::open_in(dir.path(), &server.database()).unwrap();
    let about = Introduction { host: host.into(), listen: String::new(), started: at(0) };
    let registration = Registration::take(&server.database(), about).unwrap();
    ledger.serve_as(registration.id());
    (dir, ledger, registration)
}

fn renew_until(registration: &mut Registration, mut holds: impl FnMut(View) -> bool) -> View {
    let started = Instant::now();
    loop {
        match registration.renew() {
            Ok(view) if holds(view) => return view,
            last => assert!(started.elapsed() < Duration::from_secs(60), "{last:?}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn listed(ledger: &Ledger) -> Vec<String> {
    let members = ledger.collectors().unwrap().into_iter();
    members.map(|one| format!("{} {} {}", one.about.host, one.leads, one.nodes)).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_collector_leads_and_one_that_has_lost_the_lead_can_neither_plan_nor_order() {
    let server = Server::start();
    let (_a, mut a, mut registration_a) = collector(&server, "a");
    let (_b, mut b, mut registration_b) = collector(&server, "b");
    let first = registration_a.renew().unwrap();
    assert_eq!(
        (first.leads, registration_b.renew().unwrap()),
        (true, View { leads: false, ..first })
    );
    assert_eq!(listed(&b), ["a true 0", "b false 0"]);
    let to_b = Recipient::Collector(registration_b.id());
    let order = [(to_b, "sleep".to_owned())];
    a.post(first.term, &order).unwrap();
    let letters = b.mail(first.term, to_b, 0).unwrap();
    assert_eq!(
        (letters[0].sender, letters[0].body.as_deref()),
        (registration_a.id(), Some("sleep"))
    );
    assert_eq!(b.mail(first.term, to_b, letters[0].number).unwrap(), []);
    assert_eq!(server.psql("SELECT count(*) FROM mail"), "0");
    a.post(first.term, &order).unwrap();

    // Its session ends behind its back, as when it is frozen or cut off.
    server.psql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE objid = 2147483647");
    let second = renew_until(&mut registration_b, |view| view.leads);
    let plan = Effects::default();
    assert!(matches!(a.save_plan_of(first.term, &plan, &[]), Err(LedgerError::Superseded)));
    assert!(matches!(a.post(first.term, &order), Err(LedgerError::Superseded)));
    assert_eq!(b.mail(second.term, to_b, 0).unwrap(), []);
    b.save_plan_of(second.term, &plan, &[]).unwrap();
    registration_a.renew().unwrap_err();
    assert_eq!(registration_a.renew().unwrap(), View { leads: false, returns: 1, ..second });

    registration_b.leave().unwrap();
    assert!(registration_a.renew().unwrap().leads);
    assert_eq!(listed(&a), ["a true 0"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_collector_disconnects_only_its_own_nodes_and_the_leader_those_of_one_that_died() {
    let server = Server::start();
    let (_a, mut a, mut registration_a) = collector(&server, "a");
    let (_b, mut b, registration_b) = collector(&server, "b");
    let term = registration_a.renew().unwrap().term;
    let (w1, _) = (node(&mut a, "w1"), node(&mut b, "w2"));
    let news =
        |news| [Delivery { node: w1, stream: StreamId(1), at: at(0), news, acknowledged: 0 }];
    a.ingest(&news(News::Disconnected)).unwrap();
    b.ingest(&news(News::Connected { facts: facts(), clock: at(0) })).unwrap();
    a.ingest(&news(News::Disconnected)).unwrap();
    a.disconnect_all().unwrap();
    assert_eq!(listed(&a), ["a true 0", "b false 2"]);
    let (name, dead) = (["w1".parse().unwrap()], registration_b.id());
    assert_eq!(a.collectors_of(&name).unwrap(), [(name[0].clone(), dead)]);

    drop(registration_b);
    renew_until(&mut registration_a, |_| a.nodes().unwrap().iter().all(|node| !node.connected));
    let farewell = a.mail(term, Recipient::Planner, 0).unwrap().remove(0);
    assert_eq!((farewell.sender, farewell.body), (dead, None));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_stays_with_its_collector_until_its_sample_is_overdue_or_that_collector_dies() {
    let server = Server::start();
    let (_a, mut a, mut registration_a) = collector(&server, "a");
    let (_b, mut b, registration_b) = collector(&server, "b");
    let node = node(&mut a, "w1");
    let is_taken = |ledger: &mut Ledger, seconds| {
        let (at, stream) = (at(seconds), StreamId(1));
        let news = News::Connected { facts: facts(), clock: at };
        let receipt = ledger.ingest(&[Delivery { node, stream, at, news, acknowledged: 0 }]);
        !receipt.unwrap().remove(0).unwrap().is_elsewhere
    };
    assert!(!is_taken(&mut b, 49));
    assert_eq!(listed(&a), ["a false 1", "b false 0"]);
    assert!(is_taken(&mut b, 50) && is_taken(&mut b, 50));
    assert!(!is_taken(&mut a, 51));

    drop(registration_b);
    renew_until(&mut registration_a, |_| listed(&a).len() == 1);
    assert!(is_taken(&mut a, 51));
}
