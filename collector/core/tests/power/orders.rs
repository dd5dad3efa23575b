//! People's orders.

use roost_core::power::State::{Asleep, Awake, Draining, Waking};
use roost_core::power::*;
use roost_model::power::*;

use crate::bench::*;

const SLEEP: Command = Command::Sleep { force: false, drain: false, until: None };
const FORCE: Command = Command::Sleep { force: true, drain: false, until: None };
const DRAIN: Command = Command::Sleep { force: false, drain: true, until: None };
const WAKE: Command = Command::Wake { until: None };

fn last_order(bench: &Bench) -> SleepOrder {
    let order = |(.., action): &(_, _, Action)| match action {
        Action::Sleep(order) => Some(*order),
        _ => None,
    };
    bench.actions.iter().rev().find_map(order).unwrap()
}

#[test]
fn force_overrides_timers_and_means_but_never_a_job() {
    let mut bench = Bench::of(Policy::default(), &["a", "b"]);
    bench.says("b", |status| status.hindrances = vec![Hindrance::OutsideLoad, Hindrance::Job]);
    let early = bench.ask("a", SLEEP);
    bench.says("a", |status| status.wake_on_lan = None);
    let (forced, busy) = (bench.ask("a", FORCE), bench.ask("b", FORCE));
    bench.pass(5);
    assert_eq!(bench.reply(early), (Stage::Failed, "it has not been idle for long enough"));
    assert_eq!(bench.reply(forced), (Stage::Done, "asleep"));
    assert_eq!(bench.reply(busy), (Stage::Failed, "a job is running"));
    let logged = "did not sleep (asked by ann): a job is running";
    assert!(bench.events.iter().any(|event| event.what == logged && event.by == "ann"));
}

#[test]
fn a_suspend_that_fails_after_the_clearance_counts_as_no_sleep() {
    let mut bench = Bench::of(Policy::default(), &["a"]);
    let asked = bench.ask("a", FORCE);
    bench.pass(3);
    assert_eq!(bench.reply(asked), (Stage::Cleared, "asleep"));
    let refusal = (last_order(&bench).id, Hindrance::CannotSleep("no".into()));
    bench.node("a").status.refused = Some(refusal);
    bench.connect("a");
    bench.pass(1);
    assert_eq!(bench.reply(asked), (Stage::Failed, "it cannot sleep: no"));
    let record = bench.record("a");
    assert_eq!(record.trigger.to_string(), "its agent refused: it cannot sleep: no");
    assert_eq!(record.sleep.unwrap().until, Some(record.sleep.unwrap().since));
    assert_eq!((record.state, record.sleeps_in_day(bench.now)), (Awake, 0));
}

#[test]
fn a_drain_waits_for_as_long_as_it_takes_and_outlives_the_collector() {
    let mut bench = Bench::of(Policy::default(), &["a"]);
    bench.node("a").obeys = false;
    bench.says("a", |status| status.hindrances = vec![Hindrance::Job]);
    let asked = bench.ask("a", DRAIN);
    let first = last_order(&bench);
    bench.says("a", |status| status.phase = Phase::Draining(first.id));
    bench.pass(5000);
    assert_eq!(
        (bench.reply(asked), bench.those(Draining)),
        ((Stage::Begun, "draining"), vec!["a"])
    );
    bench.restart(Policy::default());
    bench.pass(1);
    let second = last_order(&bench);
    assert!(second.drain && second.id > first.id);
    bench.says("a", |status| status.phase = Phase::Ready(first.id));
    bench.pass(5);
    assert_eq!(bench.those(Draining), ["a"]);
    bench.says("a", |status| status.phase = Phase::Ready(second.id));
    bench.pass(5);
    assert_eq!(bench.reply(asked), (Stage::Done, "asleep"));
}

#[test]
fn a_drain_ends_at_its_until_and_the_node_stays_awake() {
    for restarts in [false, true] {
        let mut bench = Bench::of(Policy::default(), &["a"]);
        bench.node("a").obeys = false;
        bench.says("a", |status| status.hindrances = vec![Hindrance::Job]);
        let until = Some(START + seconds(10));
        let asked = bench.ask("a", Command::Sleep { force: false, drain: true, until });
        if restarts {
            bench.restart(Policy::default());
        }
        bench.pass(1);
        let order = last_order(&bench);
        bench.says("a", |status| status.phase = Phase::Draining(order.id));
        bench.pass(5);
        assert_eq!((bench.those(Draining), bench.record("a").drains_until()), (vec!["a"], until));
        bench.pass(5);
        assert_eq!(bench.reply(asked), (Stage::Failed, "its --until came before it had drained"));
        assert_eq!(bench.actions.last().unwrap().2, Action::StayAwake);
        bench.node("a").obeys = true;
        bench.says("a", |status| (status.phase, status.hindrances) = (Phase::Open, vec![]));
        bench.pass(600);
        assert_eq!((bench.those(Awake), bench.entered(Asleep)), (vec!["a"], vec![]));
    }
}

#[test]
fn an_unanswered_order_is_withdrawn() {
    let mut bench = Bench::of(Policy::default(), &["a"]);
    bench.node("a").obeys = false;
    let asked = bench.ask("a", FORCE);
    bench.pass(250);
    assert_eq!(bench.reply(asked), (Stage::Failed, "its agent did not answer the order to sleep"));
    assert_eq!(bench.actions.last().unwrap().2, Action::StayAwake);
}

#[test]
fn a_node_held_asleep_ignores_jobs_goes_back_to_sleep_and_wakes_at_the_end() {
    let mut bench = Bench::of(auto(), &["a"]);
    let until = Some(START + seconds(2000));
    bench.ask("a", Command::Sleep { force: true, drain: false, until });
    bench.submit(1, ONE_CORE, &["a"]);
    bench.pass(999);
    assert!(last_order(&bench).alarm_after > seconds(2000));
    bench.connect("a");
    bench.pass(1010);
    assert_eq!(bench.entered(Draining), [("a", 1), ("a", 1300)]);
    assert_eq!(bench.entered(Waking), [("a", 2000)]);
}

#[test]
fn a_node_held_awake_sleeps_only_afterwards() {
    let mut bench = Bench::of(auto(), &["a"]);
    bench.ask("a", Command::Wake { until: Some(START + seconds(2000)) });
    bench.restart(auto());
    bench.pass(2010);
    assert_eq!(bench.entered(Draining), [("a", 2000)]);
}

#[test]
fn nothing_wakes_a_node_in_maintenance() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    bench.ask("a", Command::Maintenance(true));
    bench.submit(1, ONE_CORE, &["a"]);
    let asked = bench.ask("a", WAKE);
    bench.stride(86_400, 60);
    bench.restart(Policy::default());
    bench.pass(10);
    assert_eq!((bench.reply(asked).0, bench.entered(Waking)), (Stage::Failed, vec![]));
    assert!(!bench.record("a").is_offered_offline());
    bench.ask("a", Command::Maintenance(false));
    assert_eq!(bench.those(Waking), ["a"]);
}

#[test]
fn a_test_sleeps_a_node_and_passes_only_if_the_wake_brings_it_back() {
    let mut bench = Bench::of(Policy::default(), &["deaf", "good", "restless"]);
    bench.node("deaf").boot = None;
    let [deaf, good, restless] =
        ["deaf", "good", "restless"].map(|node| bench.ask(node, Command::Test));
    bench.pass(3);
    bench.connect("restless");
    bench.pass(200);
    assert_eq!(bench.reply(good), (Stage::Done, "woke in 30.0 s, after magic packets"));
    assert_eq!(bench.reply(deaf).0, Stage::Failed);
    assert_eq!(bench.reply(restless), (Stage::Failed, "it woke before it was woken"));
    assert!(last_order(&bench).alarm_after < seconds(600));
}

#[test]
fn a_dry_run_answers_as_the_order_would_and_changes_nothing() {
    let mut bench = Bench::new(Policy::default());
    bench.add(profile("a", 1.0, 1), 1, 4);
    bench.add(profile("b", 1.0, 1), 1, 4);
    bench.pass(100);
    let logged = bench.events.len();
    let [a, b] = ["a", "b"].map(|node| bench.request(node, SLEEP, true));
    bench.pass(10);
    assert_eq!(bench.reply(a), (Stage::Done, "would sleep"));
    assert_eq!(bench.reply(b).0, Stage::Failed);
    assert_eq!((bench.actions.len(), bench.events.len()), (0, logged));
    ["a", "b"].iter().for_each(|node| _ = bench.request(node, SLEEP, false));
    bench.pass(10);
    assert_eq!(bench.those(Asleep), ["a"]);
}

#[test]
fn an_order_that_waited_for_a_collector_lapses_but_maintenance_holds() {
    let mut bench = Bench::of(Policy::default(), &["a"]);
    let old = [FORCE, Command::Maintenance(true)].map(|command| bench.request("a", command, false));
    bench.stride(600, 600);
    assert_eq!(old.map(|id| bench.reply(id).0), [Stage::Failed, Stage::Done]);
}

#[test]
fn two_people_who_wait_for_one_wake_both_hear_how_it_ends() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    let asked = [bench.ask("a", WAKE), bench.ask("a", WAKE)];
    assert_eq!(asked.map(|id| bench.reply(id).0), [Stage::Begun; 2]);
    bench.pass(30);
    assert_eq!(asked.map(|id| bench.reply(id).0), [Stage::Done; 2]);
}
