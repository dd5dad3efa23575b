//! Two collectors on one PostgreSQL ledger, of which one plans.

use roost_link::CollectorMessage;
use roost_model::power::PowerStatus;
use roost_store::Ledger;

use crate::postgres::Server;
use crate::site::{Ran, Site};

/// It sends no packet, since no host is on the network that its nodes are on.
fn collector(server: &Server) -> Site {
    Site::new(|options, dir| {
        options.wake_packets_to = None;
        Ledger::open_in(dir, &server.database()).unwrap();
    })
}

fn far_away(status: &mut PowerStatus) {
    status.wake_on_lan.as_mut().unwrap().network = ([240, 0, 0, 7].into(), 24);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_node_sleeps_and_is_woken_by_a_relay_whichever_collector_each_is_on() {
    let server = Server::start();
    let mut first = collector(&server);
    first.until(&["collectors"], "plans", "yes");
    let second = collector(&server);
    let mut relay = second.agent("relay", far_away).await;
    let mut sleeper = first.agent("w1", far_away).await;
    let packet = CollectorMessage::Relay(sleeper.status.wake_on_lan.unwrap());
    assert_eq!(second.roost(&["collectors"]).column("plans"), ["yes", "no"]);

    assert_eq!(sleeper.sleep(&second, &["w1"]).await.column("state"), ["asleep"]);
    let woken = second.spawn(&["wake", "--wait", "w1"]);
    assert_eq!(relay.receive().await, packet);
    sleeper.connect(&second).await;
    assert_eq!(Ran::of(woken).column("state"), ["awake"]);

    // The new planner learns of both nodes without a word from either.
    assert_eq!(sleeper.sleep(&first, &["w1"]).await.column("state"), ["asleep"]);
    first.stop().await;
    let woken = first.spawn(&["wake", "--wait", "w1"]);
    assert_eq!(relay.receive().await, packet);
    sleeper.connect(&second).await;
    assert_eq!(Ran::of(woken).column("state"), ["awake"]);

    // One that starts takes neither the lead nor the other's nodes.
    first.start();
    assert_eq!(first.roost(&["collectors"]).column("plans"), ["yes", "no"]);
    assert_eq!(first.roost(&["nodes"]).column("state"), ["awake", "awake"]);
    let states = ["draining", "asleep", "waking", "awake"];
    let history = first.roost(&["history", "w1"]);
    let mut passed = history.column("state");
    passed.dedup();
    assert_eq!(passed, [&["awake"][..], &states, &states].concat());
}
