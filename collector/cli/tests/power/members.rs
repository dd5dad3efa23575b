//! What renaming and retiring do to the planner, and what a node cannot make it do.

use roost_link::CollectorMessage;
use roost_model::power::{OrderId, Phase};

use crate::site::{Ran, Site};

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_is_renamed_in_its_sleep_wakes_under_its_new_name() {
    let site = Site::new(|_, _| {});
    let mut agent = site.agent("w1", |_| {}).await;
    agent.sleep(&site, &["w1"]).await;
    assert_eq!(site.roost(&["node", "rename", "w1", "lab1"]).column("node"), ["lab1"]);
    assert_eq!(site.roost(&["nodes"]).column("state"), ["asleep"]);
    let woken = site.spawn(&["wake", "lab1", "--wait"]);
    site.nic.recv(&mut [0; 200]).unwrap();
    agent.connect(&site).await;
    assert_eq!(Ran::of(woken).column("state"), ["awake"]);
    let history = site.roost(&["history", "lab1"]);
    assert_eq!(history.column("state"), ["awake", "draining", "asleep", "waking", "awake"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retired_node_is_in_no_list_or_order_and_stops_saving_energy() {
    let site = Site::new(|_, _| {});
    let _stays = site.agent("w2", |_| {}).await;
    site.agent("w1", |_| {}).await.sleep(&site, &["w1"]).await;
    let slip = site.roost(&["node", "retire", "w1", "w3"]);
    assert!(slip.status == 2 && slip.error.contains("no node matches w3"), "{}", slip.error);
    assert_eq!(site.roost(&["node", "list"]).column("state"), ["enrolled", "enrolled"]);

    assert_eq!(site.roost(&["node", "retire", "w1"]).column("state"), ["retired"]);
    let saved = site.roost(&["savings"]).rows;
    assert_eq!(site.roost(&["nodes"]).column("node"), ["w2"]);
    assert_eq!(site.roost(&["wake", "w1"]).status, 2);
    assert_eq!(site.roost(&["savings"]).rows, saved);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_cannot_order_a_sleep_or_answer_for_another() {
    let site = Site::new(|_, _| {});
    let (mut honest, mut liar) = (site.agent("w1", |_| {}).await, site.agent("w2", |_| {}).await);
    let slept = site.spawn(&["sleep", "w1"]);
    let order = honest.order().await.id;
    for id in [order, OrderId(order.0 + 1)] {
        liar.enter(Phase::Ready(id)).await;
    }
    assert_eq!(liar.receive().await, CollectorMessage::StayAwake);
    assert_eq!(site.roost(&["nodes"]).column("state"), ["draining", "awake"]);
    honest.enter(Phase::Ready(order)).await;
    assert_eq!(honest.receive().await, CollectorMessage::Cleared(order));
    honest.hang_up().await;
    assert_eq!(Ran::of(slept).status, 0);
    assert_eq!(site.roost(&["nodes"]).column("state"), ["asleep", "awake"]);
}
