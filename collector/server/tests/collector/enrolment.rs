//! Who is let in.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_token_made_before_the_first_start_enrols_a_fleet_but_no_name_twice() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = Ledger::open_or_create(dir.path()).unwrap();
    let token = roost_commands::access::create_token(&mut store, DEADLINE).unwrap();
    let collector = start(dir.path());
    let to = collector.address();
    let w1 = Agent::join(to, &token, "w1").await.unwrap();
    Agent::join(to, &token, "w2").await.unwrap();
    assert_eq!(refusal(Agent::join(to, &token, "w1").await), Refusal::NameTaken);
    let again = join(&to.into(), &token, &"w1".parse().unwrap(), &w1.key).await.unwrap();
    assert_eq!(again.certificate.holder().unwrap().key, w1.key.public());
    assert_eq!(w1.connect(to).await.unwrap().1.name.as_str(), "w1");
}

#[tokio::test(flavor = "multi_thread")]
async fn expired_and_unknown_tokens_enrol_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let expired = collector.create_token(Duration::ZERO).unwrap();
    let unknown = JoinToken::generate(expired.authority);
    for (token, expected) in [(expired, Refusal::ExpiredToken), (unknown, Refusal::UnknownToken)] {
        assert_eq!(refusal(Agent::join(collector.address(), &token, "w1").await), expected);
    }
    assert_eq!(Ledger::open(dir.path()).unwrap().nodes().unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_collectors_certificate_is_turned_away() {
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (ours, theirs) = (start(dirs[0].path()), start(dirs[1].path()));
    let authority = Agent::of(&ours, "w1").await.credentials.authority;
    let mut stranger = Agent::of(&theirs, "w1").await;
    // Trusting our authority takes the agent's own check out of the way.
    stranger.credentials.authority = authority;
    assert!(matches!(stranger.connect(ours.address()).await.err(), Some(LinkError::Untrusted(_))));
    assert_eq!(Ledger::open(dirs[0].path()).unwrap().nodes().unwrap()[0].last_seen, None);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_that_the_ledger_does_not_list_is_turned_away() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let agent = Agent::of(&collector, "w1").await;
    let db = rusqlite::Connection::open(Ledger::path(dir.path())).unwrap();
    db.execute_batch("DELETE FROM node_status; DELETE FROM nodes").unwrap();
    assert_eq!(refusal(agent.connect(collector.address()).await), Refusal::UnknownNode);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_uses_anothers_stream_and_machine_name_writes_only_for_itself() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    for (name, last) in [("w1", 2), ("w2", 5)] {
        let agent = Agent::of(&collector, name).await;
        let (mut link, welcome) = agent.connect(collector.address()).await.unwrap();
        assert_eq!(welcome.stored, 0);
        exchange(&mut link, &seconds(1..=last)).await;
    }
    assert_eq!(joules(dir.path()), [("w1".into(), 200.0), ("w2".into(), 500.0)]);
}
