//! A collector hears only the nodes that it enrolled.

use std::fs;
use std::thread;
use std::time::Duration;

use roost_tests::{Daemon, Local, LocalCollector, eventually};

#[track_caller]
fn expect_complaint(agent: &Daemon, complaint: &str) {
    eventually(&format!("the agent says `{complaint}`"), || {
        let log = agent.log();
        log.contains(complaint).then_some(()).ok_or(log)
    });
}

/// Enrols the node `name`, and returns when its first sample has arrived.
fn enrol(local: &Local, name: &str, collector: &LocalCollector) -> Daemon {
    let mut agent =
        local.agent(name, collector, &["--join", &collector.token(), "--interval", "1s"]);
    agent.serves("the agent reports", || collector.roost.has_sampled(name));
    agent
}

/// A node with a good token gets in, which shows that the collector is not merely broken.
#[track_caller]
fn assert_only_a_welcome_node_gets_in(local: &Local, collector: &LocalCollector) {
    let _agent = enrol(local, "welcome", collector);
    for rows in [collector.roost.rows(&["nodes"]), collector.roost.by("node")] {
        assert_eq!(rows.iter().map(|row| row.text("node")).collect::<Vec<_>>(), ["welcome"]);
    }
}

#[test]
fn an_agent_with_no_certificate_and_no_token_is_told_to_join() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut agent = local.agent("stranger", &collector, &[]);
    expect_complaint(&agent, "--join");
    assert_ne!(agent.wait(), 0);
    assert_only_a_welcome_node_gets_in(&local, &collector);
}

#[test]
fn an_expired_token_is_turned_away() {
    let local = Local::default();
    let collector = local.collector("collector");
    let token = collector.roost.run(&["token", "create", "--expires", "1s"]);
    thread::sleep(Duration::from_secs(2));
    let agent = local.agent("late", &collector, &["--join", token.trim()]);
    expect_complaint(&agent, "the join token has expired");
    assert_only_a_welcome_node_gets_in(&local, &collector);
}

#[test]
fn another_collectors_token_is_turned_away() {
    let local = Local::default();
    let (collector, other) = (local.collector("collector"), local.collector("other"));
    let agent = local.agent("stranger", &collector, &["--join", &other.token()]);
    expect_complaint(&agent, "different certificate authorities");
    assert_only_a_welcome_node_gets_in(&local, &collector);
}

#[test]
fn another_collectors_certificate_is_turned_away() {
    let local = Local::default();
    let (collector, other) = (local.collector("collector"), local.collector("other"));
    enrol(&local, "stranger", &other).stop();
    let agent = local.agent("stranger", &collector, &["--interval", "1s"]);
    expect_complaint(&agent, "different certificate authorities");
    assert_only_a_welcome_node_gets_in(&local, &collector);
}

/// Above, the agent is the first to object. Here it trusts the collector, which has to refuse.
#[test]
fn another_collectors_certificate_cannot_speak_for_a_node_of_the_same_name() {
    let local = Local::default();
    let (collector, other) = (local.collector("collector"), local.collector("other"));
    enrol(&local, "node", &collector).stop();
    let before = collector.roost.by("node");
    fs::rename(local.path("node"), local.path("genuine")).unwrap();
    enrol(&local, "node", &other).stop();
    fs::copy(local.path("genuine/authority.crt"), local.path("node/authority.crt")).unwrap();

    let agent = local.agent("node", &collector, &["--interval", "1s"]);
    expect_complaint(&agent, "different certificate authorities");
    assert_eq!(collector.roost.by("node")[0].number("it_joules"), before[0].number("it_joules"));
}

#[test]
fn one_token_enrols_a_fleet() {
    let local = Local::default();
    let collector = local.collector("collector");
    let flags = ["--join", &collector.token(), "--interval", "1s"];
    for name in ["first", "second"] {
        let mut agent = local.agent(name, &collector, &flags);
        agent.serves("the agent reports", || collector.roost.has_sampled(name));
    }
}
