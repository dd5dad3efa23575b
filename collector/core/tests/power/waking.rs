//! How a wake is retried, escalated, learnt from and given up.

use roost_core::power::State::{Asleep, Awake, WakeFailed, Waking};
use roost_core::power::*;

use crate::bench::*;

const WAKE: Command = Command::Wake { until: None };

fn deaf_with_every_means() -> Bench {
    let mut bench = Bench::new(Policy { wake_timeout: seconds(20), ..auto() });
    bench.add(Profile { has_bmc: true, has_command: true, ..profile("a", 1.0, 0) }, 0, 4);
    bench.node("a").boot = None;
    bench.pass(399);
    bench.actions.clear();
    bench
}

fn tries(bench: &Bench) -> Vec<String> {
    let kind = |action: &Action| format!("{action:?}").split('(').next().unwrap().to_owned();
    bench.actions.iter().map(|(at, _, action)| format!("{at} {}", kind(action))).collect()
}

#[test]
fn packets_are_repeated_and_then_the_bmc_and_the_command_are_tried() {
    let mut bench = deaf_with_every_means();
    let asked = bench.ask("a", WAKE);
    bench.pass(100);
    let expected = "400 Packet, 405 Packet, 410 Packet, 415 Packet, 420 Bmc, 430 Bmc, \
                    440 Command, 450 Command";
    assert_eq!(tries(&bench).join(", "), expected);
    assert_eq!(bench.entered(WakeFailed), [("a", 460)]);
    let why = "its agent did not return after magic packets, then its BMC, then the wake command";
    assert_eq!(bench.reply(asked), (Stage::Failed, why));
}

#[test]
fn a_step_of_the_clock_neither_hurries_nor_stalls_a_wake() {
    let day = seconds(86_400);
    for (forward, back) in [(day, seconds(0)), (seconds(0), day)] {
        let mut bench = deaf_with_every_means();
        bench.ask("a", WAKE);
        bench.pass(10);
        let (from, to) = (bench.now, bench.now + forward - back);
        bench.planner.clock_stepped(ClockStep { from, to });
        bench.now = to;
        bench.pass(15);
        assert_eq!((tries(&bench).len(), bench.those(Waking)), (5, vec!["a"]));
    }
}

#[test]
fn a_means_that_fails_outright_is_not_waited_for() {
    let mut bench = deaf_with_every_means();
    bench.ask("a", WAKE);
    bench.pass(20);
    bench.planner.means_failed(&name("a"), Means::Bmc, "no route", bench.now);
    bench.pass(1);
    assert_eq!(tries(&bench)[4..], ["420 Bmc", "421 Command"]);
    assert_eq!(bench.events.last().unwrap().what, "its BMC failed: no route");
}

#[test]
fn wakes_take_turns_also_after_a_restart() {
    let policy = Policy { wake_gap: seconds(2), ..auto() };
    let mut bench = Bench::asleep(policy.clone(), &["a", "b", "c"]);
    bench.submit(12, ONE_CORE, &["a", "b", "c"]);
    let senders = |bench: &mut Bench| {
        bench.actions.clear();
        bench.pass(5);
        bench.actions.iter().map(|(at, node, _)| format!("{at} {node}")).collect::<Vec<_>>()
    };
    assert_eq!(senders(&mut bench), ["311 c", "313 b", "315 a"]);
    bench.restart(policy);
    assert_eq!(senders(&mut bench), ["316 a", "317 b", "319 c"]);
}

#[test]
fn a_node_that_fails_is_replaced_and_quarantined_for_ever_longer() {
    let mut bench = Bench::asleep(auto(), &["a", "b"]);
    bench.node("b").boot = None;
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(160);
    assert_eq!(bench.entered(Waking), [("b", 311), ("a", 432)]);
    assert!(!bench.record("b").is_offered_offline());
    bench.waiting.clear();
    bench.pass(12_000);
    assert_eq!(bench.entered(WakeFailed), [("b", 431), ("b", 4151), ("b", 11_471)]);

    bench.connect("b");
    bench.pass(1000);
    assert_eq!(bench.record("b").stay, Some(Stay::Quarantined));
}

#[test]
fn a_node_that_is_later_than_usual_is_replaced_before_it_is_given_up() {
    let mut bench = Bench::asleep(auto(), &["a", "b"]);
    bench.ask("b", WAKE);
    bench.pass(689);
    assert_eq!(bench.record("b").wake_time, Some(seconds(30)));
    bench.node("b").boot = None;
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(100);
    assert_eq!(bench.entered(Waking)[1..], [("b", 1001), ("a", 1082)]);
}

#[test]
fn a_slow_server_is_given_longer_the_next_time() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    bench.node("a").boot = Some(200);
    let first = bench.ask("a", WAKE);
    bench.pass(4000);
    assert_eq!((bench.reply(first).0, bench.those(Asleep)), (Stage::Failed, vec!["a"]));
    let second = bench.ask("a", WAKE);
    bench.pass(200);
    assert_eq!(bench.reply(second), (Stage::Done, "woke in 200.0 s, after magic packets"));
}

#[test]
fn the_order_sets_an_alarm_and_a_node_that_sleeps_through_it_is_woken() {
    let mut bench = Bench::asleep(Policy { alarm: seconds(3600), ..auto() }, &["a"]);
    let Action::Sleep(order) = bench.actions[0].2 else { panic!("{:?}", bench.actions) };
    assert!((3600..3600 + 512).contains(&order.alarm_after.as_secs()));
    bench.pass(order.alarm_after.as_secs() + 150);
    assert_eq!(bench.those(Awake), ["a"]);
    assert!(bench.events.iter().any(|event| event.what == "its own alarm did not wake it"));
}

#[test]
fn time_asleep_ends_when_the_wake_begins() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    bench.ask("a", WAKE);
    assert_eq!(bench.record("a").sleep.unwrap().until, None);
    bench.pass(40);
    let Sleep { since, until, .. } = bench.record("a").sleep.unwrap();
    assert_eq!((since, until), (START + seconds(302), Some(START + seconds(311))));
}

#[test]
fn a_sleep_ends_at_the_resume_even_if_the_collector_hears_of_it_much_later() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    bench.pass(1000);
    bench.node("a").status.idle_for = seconds(600);
    let resumed = bench.now - seconds(600);
    bench.connect("a");
    bench.pass(1);
    assert_eq!(bench.record("a").sleep.unwrap().until, Some(resumed));
}
