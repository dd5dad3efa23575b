//! `roost sleep`, `roost wake` and their kin, against a running collector.

mod energy;
mod limits;
mod members;
mod shared;
mod site;
mod slowed;

use std::time::Duration;

use roost_core::power::{Mode, State};
use roost_model::power::{Hindrance, Phase};
use roost_store::Ledger;
use roost_test_support::postgres;

use crate::site::{MAC, Ran, Site};

#[tokio::test(flavor = "multi_thread")]
async fn a_node_sleeps_through_a_restart_and_its_own_packet_wakes_it() {
    let mut site = Site::new(|_, _| {});
    let mut agent = site.agent("w1", |_| {}).await;
    let slept = site.spawn(&["sleep", "w*", "--reason", "new fans"]);
    agent.get_cleared().await;
    let stored = Ledger::open(site.dir.path()).unwrap().power_records().unwrap();
    assert_eq!(stored[&"w1".parse().unwrap()].state, State::Asleep);
    agent.hang_up().await;
    let slept = Ran::of(slept);
    assert_eq!((slept.status, slept.column("state")), (0, vec!["asleep"]));

    site.stop().await;
    let node = site.roost(&["nodes"]).rows[0].take();
    assert_eq!((&node["state"], &node["watts"]), (&"asleep".into(), &4.into()));
    assert!(node["reason"].as_str().unwrap().ends_with("(ann): new fans"), "{node}");
    let unheard = site.roost(&["wake", "w1"]);
    assert!(unheard.status == 1 && unheard.error.contains("no collector"), "{}", unheard.error);

    site.start();
    let woken = site.spawn(&["wake", "--all", "--wait"]);
    let mut packet = [0; 200];
    let length = site.nic.recv(&mut packet).unwrap();
    assert_eq!(packet[..length], [&[0xff; 6][..], &MAC.0.repeat(16)].concat());
    agent.connect(&site).await;
    let woken = Ran::of(woken);
    assert_eq!((woken.status, woken.column("state")), (0, vec!["awake"]));
    let history = site.roost(&["history", "w1"]);
    assert_eq!(history.column("state"), ["awake", "draining", "asleep", "waking", "awake"]);
    assert!(history.column("by")[3].ends_with("(ann)"));
    assert_eq!(site.roost(&["why", "w1"]).column("trigger"), ["it woke after magic packets"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_fails_the_command_with_its_reason_even_after_the_clearance() {
    let site = Site::new(|_, _| {});
    let mut agent = site.agent("w1", |_| {}).await;
    let command = site.spawn(&["sleep", "--force", "w1"]);
    agent.get_cleared().await;
    let Phase::Ready(id) = agent.status.phase else { unreachable!() };
    agent.status.refused = Some((id, Hindrance::Person("bob on \u{1b}[2Jtty1".into())));
    agent.enter(Phase::Open).await;
    let ran = Ran::of(command);
    assert_eq!((ran.status, ran.column("state")), (1, vec!["awake"]));
    assert_eq!(ran.error, "roost: w1: someone is logged in: bob on \\u{1b}[2Jtty1\n");
    assert_eq!(site.roost(&["savings"]).column("node"), ["total"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_drain_returns_once_it_has_begun_and_a_wake_reopens_the_node() {
    let site = Site::new(|_, _| {});
    let mut agent = site.agent("w1", |status| status.hindrances = vec![Hindrance::Job]).await;
    assert_eq!(site.roost(&["sleep", "--force", "w1"]).error, "roost: w1: a job is running\n");
    assert_eq!(site.roost(&["group", "add", "lab", "w?"]).status, 0);
    let command = site.spawn(&["sleep", "--drain", "--group", "lab"]);
    let order = agent.order().await;
    agent.enter(Phase::Draining(order.id)).await;
    assert_eq!((order.drain, Ran::of(command).column("state")), (true, vec!["draining"]));
    assert_eq!(site.roost(&["wake", "w1", "--until", "2h"]).column("result"), ["reopened"]);
    assert_eq!(agent.receive().await, roost_link::CollectorMessage::StayAwake);
    assert!(site.roost(&["nodes"]).column("hold")[0].starts_with("awake until 2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wake_command_gets_the_name_as_text_and_a_node_that_stays_away_has_failed() {
    let site = Site::new(|options, dir| {
        let line = r#"printf '%s|%s' "$ROOST_NODE" "$ROOST_MAC" > told.new; mv told.new told"#;
        options.wake_command = Some(format!("cd '{}'; {line}", dir.display()));
        options.policy.wake_timeout = Duration::from_millis(500);
    });
    let name = "w1'; touch a; $(touch b)";
    let mut agent = site.agent(name, |_| {}).await;
    agent.sleep(&site, &[name]).await;
    let ran = site.roost(&["wake", "--wait", name]);
    assert_eq!((ran.status, ran.column("state")), (1, vec!["wake-failed"]));
    assert!(ran.error.ends_with("after magic packets, then the wake command\n"), "{}", ran.error);
    let (told, started) = (site.dir.path().join("told"), std::time::Instant::now());
    while !told.exists() && started.elapsed() < site::DEADLINE {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(std::fs::read_to_string(told).unwrap(), format!("{name}|{MAC}"));
    assert!(!site.dir.path().join("a").exists() && !site.dir.path().join("b").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn auto_sleeps_an_idle_node_and_maintenance_set_with_no_collector_keeps_it_down() {
    let mut site = Site::new(|options, _| {
        (options.policy.mode, options.policy.min_awake) = (Mode::Auto, Duration::ZERO);
    });
    let mut agent = site.agent("w1", |status| status.hindrances = vec![Hindrance::Job]).await;
    site.until(&["why"], "reason", "a job is running");
    agent.status.hindrances.clear();
    agent.enter(Phase::Open).await;
    agent.get_cleared().await;
    agent.hang_up().await;
    site.stop().await;
    assert_eq!(site.roost(&["maintenance", "on", "w1"]).status, 0);
    site.options.policy.mode = Mode::Off;
    site.start();
    assert_eq!(site.until(&["nodes"], "hold", "maintenance")["state"], "asleep");
    assert_eq!(site.roost(&["wake", "w1"]).status, 1);
    assert!(site.roost(&["wake", "--all"]).column("node").is_empty());
    assert_eq!(site.roost(&["maintenance", "off", "w1"]).column("state"), ["waking"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slip_is_bad_input_and_nothing_is_ordered() {
    let site = Site::new(|_, _| {});
    let _agent = site.agent("w1", |_| {}).await;
    let slips: [(&[&str], &str); 11] = [
        (&["sleep"], "required"),
        (&["wake"], "required"),
        (&["maintenance", "on"], "required"),
        (&["sleep", "w1", "w2"], "no node matches w2"),
        (&["sleep", "w[1,2]"], "no node matches w2"),
        (&["sleep", "--group", "lab"], "no node is in group lab"),
        (&["sleep", "w1", "--until", "2020-01-01"], "not in the future"),
        (&["sleep", "w1", "--until", "18:00:00"], "not valid as a time"),
        (&["wake", "--all", "w1"], "cannot be used with"),
        (&["wake", "--mac", "02:00:00:00:00:07"], "--to"),
        (&["wake", "--rooster"], "holds no ad"),
    ];
    for (args, expected) in slips {
        let ran = site.roost(args);
        assert!(ran.status == 2 && ran.error.contains(expected), "{args:?}: {}", ran.error);
    }
    assert_eq!(site.roost(&["sleep", "--dry-run", "w1"]).column("result"), ["would sleep"]);
    assert_eq!(site.roost(&["history"]).column("state"), ["awake"]);
}

#[test]
fn a_packet_by_mac_needs_no_collector_and_carries_its_password() {
    let nic = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    nic.set_read_timeout(Some(site::DEADLINE)).unwrap();
    let mut roost = std::process::Command::new(env!("CARGO_BIN_EXE_roost"));
    roost.args(["wake", "--mac", "02-00-00-00-00-07", "--secure-on", "01:02:03:04:05:06", "--to"]);
    assert!(roost.arg(nic.local_addr().unwrap().to_string()).status().unwrap().success());
    let mut packet = [0; 200];
    let length = nic.recv(&mut packet).unwrap();
    assert_eq!(packet[..length], [&[0xff; 6][..], &MAC.0.repeat(16), &[1, 2, 3, 4, 5, 6]].concat());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}
