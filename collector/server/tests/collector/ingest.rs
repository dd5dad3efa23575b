//! What an enrolled node is told, and what is kept of what it says.

use roost_core::accounts::Scope;
use roost_store::accounts::Author;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_restarted_collector_states_its_last_record_and_counts_a_replay_once() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let agent = Agent::of(&collector, "w1").await;
    let (mut link, _) = agent.connect(collector.address()).await.unwrap();
    assert_eq!(exchange(&mut link, &seconds(1..=3)).await, CollectorMessage::Stored(3));
    assert!(roost_commands::is_running(dir.path()));
    collector.stop().await;
    assert!(!roost_commands::is_running(dir.path()));

    let collector = start(dir.path());
    assert!(!Ledger::open(dir.path()).unwrap().nodes().unwrap()[0].connected);
    let (mut link, welcome) = agent.connect(collector.address()).await.unwrap();
    assert_eq!(welcome.stored, 3);
    assert_eq!(exchange(&mut link, &seconds(2..=5)).await, CollectorMessage::Stored(5));
    assert_eq!(joules(dir.path()), [("w1".into(), 500.0)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_ledger_is_unhealthy_acknowledges_nothing_and_recovers() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let http = collector.http_address().unwrap();
    let agent = Agent::of(&collector, "w1").await;
    let (mut link, _) = agent.connect(collector.address()).await.unwrap();
    assert_eq!(health(http), 200);

    let db = rusqlite::Connection::open(Ledger::path(dir.path())).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    link.sender.send(&seconds(1..=1)).await.unwrap();
    link.sender.send(&seconds(2..=4)).await.unwrap();
    eventually("it is unhealthy", || health(http) == 503).await;
    let early = tokio::time::timeout(Duration::from_millis(50), link.receiver.receive()).await;
    assert!(early.is_err(), "{early:?}");
    assert_eq!(refusal(agent.connect(collector.address()).await), Refusal::Unavailable);

    db.execute_batch("ROLLBACK").unwrap();
    assert_eq!(receive(&mut link).await.unwrap(), CollectorMessage::Stored(1));
    assert_eq!(receive(&mut link).await.unwrap(), CollectorMessage::Stored(4));
    assert_eq!((health(http), joules(dir.path())), (200, vec![("w1".into(), 400.0)]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_hears_its_pue_on_connecting_on_a_change_and_when_a_date_comes() {
    let dir = tempfile::tempdir().unwrap();
    let pue = |value| Pue::new(value).unwrap();
    let collector =
        Collector::start(Options { pue: Some(pue(1.5)), ..options(dir.path()) }).unwrap();
    let agent = Agent::of(&collector, "w1").await;
    let (mut link, welcome) = agent.connect(collector.address()).await.unwrap();
    assert_eq!(welcome.settings.pue, pue(1.5));
    let (mut store, scope) = (Ledger::open(dir.path()).unwrap(), Scope::Node(welcome.name));
    for (value, delay) in [(1.2, 0), (1.1, 2)] {
        let by = Author { name: "admin".into(), at: clock::now() };
        let from = by.at + Duration::from_secs(delay);
        store.set_pue(&scope, pue(value), Some(from), &by).unwrap();
        let expected = CollectorMessage::Settings(Settings { pue: pue(value), hs23: None });
        assert_eq!(receive(&mut link).await.unwrap(), expected);
        assert!(clock::now() >= from);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_connection_is_refused_while_the_first_answers_and_the_node_stays_connected() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let agent = Agent::of(&collector, "w1").await;
    let (first, _) = agent.connect(collector.address()).await.unwrap();
    assert_eq!(refusal(agent.connect(collector.address()).await), Refusal::InUse);
    let connected = || Ledger::open(dir.path()).unwrap().nodes().unwrap()[0].connected;
    assert!(connected());
    first.close().await;
    eventually("it is disconnected", || !connected()).await;
}
