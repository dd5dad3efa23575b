//! Which nodes sleep, and what keeps the others awake.

use jiff::civil::Time;
use jiff::tz::{TimeZone, offset};
use roost_core::power::State::{Asleep, Awake, Draining, Unreachable, Waking};
use roost_core::power::*;
use roost_model::power::*;

use crate::bench::*;

#[test]
fn nothing_sleeps_and_the_pool_is_not_asked_until_the_admin_turns_it_on() {
    let mut bench = Bench::of(Policy::default(), &["a"]);
    bench.pass(1000);
    assert_eq!((bench.actions.len(), bench.planner.needs_pool()), (0, false));
    assert_eq!(bench.record("a").reason(), "automatic sleep is off");
}

#[test]
fn the_least_efficient_sleeps_first_and_the_most_efficient_is_the_spare() {
    let mut bench = Bench::of(Policy { spares: 1, ..auto() }, &["a", "b", "c"]);
    bench.pass(400);
    assert_eq!(bench.entered(Draining), [("a", 300), ("b", 300)]);
    assert_eq!(bench.record("c").stay, Some(Stay::Spare));
    bench.says("c", |status| status.hindrances = vec![Hindrance::Job]);
    bench.pass(100);
    assert_eq!(bench.entered(Waking), [("b", 401)]);
}

#[test]
fn a_node_is_cleared_in_the_plan_that_records_it_asleep_and_its_silence_is_no_fault() {
    let mut bench = Bench::asleep(auto(), &["a"]);
    let cleared = bench.actions.iter().find(|(.., action)| matches!(action, Action::Clear(_)));
    assert_eq!([("a", cleared.unwrap().0)], bench.entered(Asleep)[..]);
    bench.restart(auto());
    bench.pass(1000);
    assert_eq!((bench.those(Asleep), bench.entered(Unreachable)), (vec!["a"], vec![]));
}

#[test]
fn a_node_that_leaves_uncleared_is_unreachable_also_across_a_restart() {
    let mut bench = Bench::of(auto(), &["a", "b"]);
    bench.planner.disconnected(&name("a"), bench.now);
    bench.pass(1);
    (bench.node("a").is_up, bench.node("b").is_up) = (false, false);
    bench.restart(auto());
    bench.pass(100);
    assert_eq!(bench.entered(Unreachable), [("a", 0), ("b", 92)]);
}

#[test]
fn each_sleep_lengthens_the_next_wait_and_a_day_allows_only_so_many() {
    let policy = Policy { min_awake: seconds(0), sleeps_per_day: 3, ..auto() };
    let mut bench = Bench::of(policy, &["a"]);
    for _ in 0..3 {
        bench.pass(200);
        bench.connect("a");
    }
    bench.stride(86_400, 10);
    assert_eq!(bench.entered(Draining), [("a", 90), ("a", 300), ("a", 510), ("a", 86_500)]);
}

#[test]
fn of_equal_nodes_the_least_worn_wakes() {
    let mut bench = Bench::new(auto());
    bench.add(profile("a", 1.0, 0), 0, 4);
    bench.add(profile("b", 1.0, 0), 0, 4);
    bench.pass(310);
    bench.connect("a");
    bench.pass(310);
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["b"]);
}

#[test]
fn what_cannot_be_woken_or_is_in_use_stays_awake() {
    let mut bench = Bench::of(auto(), &["no-wol", "person", "unlisted"]);
    bench.add(Profile { has_bmc: true, ..profile("bmc", 1.0, 0) }, 0, 4);
    bench.says("no-wol", |status| status.wake_on_lan = None);
    bench.says("person", |status| status.hindrances = vec![Hindrance::Person("ann".into())]);
    bench.says("bmc", |status| {
        (status.wake_on_lan, status.hindrances) =
            (None, vec![Hindrance::CannotBeWoken("x".into())]);
    });
    bench.node("unlisted").is_in_pool = false;
    bench.pass(500);
    assert_eq!(bench.entered(Asleep), [("bmc", 302)]);
    assert_eq!(bench.record("no-wol").stay, Some(Stay::NoMeans));
    assert_eq!(bench.record("person").reason(), "someone is logged in: ann");
    assert_eq!(bench.record("unlisted").stay, Some(Stay::NotInPool));
}

#[test]
fn no_worker_sleeps_on_a_stale_view_of_the_pool() {
    let mut bench = Bench::of(auto(), &["a"]);
    bench.pass(200);
    let late = bench.planner.plan(bench.now + seconds(200));
    assert_eq!((late.actions, &late.records[0].1.stay), (vec![], &Some(Stay::PoolUnknown)));
    assert!(bench.planner.needs_pool());

    let mut bench = Bench::of(auto(), &["a"]);
    bench.pass(300);
    bench.pool_answers = false;
    bench.pass(100);
    assert_eq!((bench.entered(Draining), bench.entered(Asleep)), (vec![("a", 300)], vec![]));
}

#[test]
fn a_remote_subnet_keeps_a_relay_unless_its_sleepers_have_other_means() {
    let mut bench = Bench::new(auto());
    for (node, efficiency, subnet) in [("a", 1.0, 1), ("b", 2.0, 1), ("c", 1.0, 2), ("d", 2.0, 2)] {
        bench.add(Profile { has_bmc: subnet == 2, ..profile(node, efficiency, subnet) }, subnet, 4);
    }
    bench.pass(310);
    assert_eq!((bench.those(Awake), &bench.record("b").stay), (vec!["b"], &Some(Stay::Relay)));
    bench.actions.clear();
    bench.submit(1, ONE_CORE, &["a"]);
    bench.submit(1, ONE_CORE, &["c"]);
    bench.pass(2);
    let expected = [(311, "b".into(), Action::Relay(packet(1, 1))), (312, "c".into(), Action::Bmc)];
    bench.actions.sort_by_key(|action| action.1.clone());
    assert_eq!(bench.actions, expected);
}

#[test]
fn a_node_is_not_cleared_once_its_relay_has_gone() {
    let mut bench = Bench::new(auto());
    bench.add(profile("a", 1.0, 1), 1, 4);
    bench.add(profile("b", 2.0, 1), 1, 4);
    bench.pass(300);
    bench.planner.disconnected(&name("b"), bench.now);
    bench.pass(10);
    assert_eq!((bench.entered(Draining), bench.those(Awake)), (vec![("a", 300)], vec!["a"]));
}

fn office_hours(spares: Option<u32>) -> Bench {
    let (from, to) = (Time::constant(8, 0, 0, 0), Time::constant(18, 0, 0, 0));
    let (group, days) = (Some("lab".parse().unwrap()), "mon".parse().unwrap());
    let hours = vec![Hours { group: group.clone(), days, from, to, spares }];
    let (zone, alarm) = (TimeZone::fixed(offset(2)), seconds(7 * 86_400));
    let mut bench = Bench::of(Policy { hours, zone, alarm, ..auto() }, &["server"]);
    for (node, efficiency) in [("pc1", 1.0), ("pc2", 2.0)] {
        bench.add(
            Profile { groups: group.clone().into_iter().collect(), ..profile(node, efficiency, 0) },
            0,
            4,
        );
    }
    bench
}

#[test]
fn a_room_is_awake_before_it_opens_in_the_sites_zone_and_sleeps_when_it_closes() {
    let mut bench = office_hours(None);
    bench.stride(2 * 86_400, 30);
    let (opens, closes) = (6 * 3600, 16 * 3600);
    assert_eq!(bench.entered(Waking), [("pc2", opens - 180), ("pc1", opens - 180)]);
    assert_eq!(bench.entered(Draining)[3..], [("pc1", closes), ("pc2", closes)]);
}

#[test]
fn a_groups_spares_follow_the_time_of_day() {
    let mut bench = office_hours(Some(1));
    bench.stride(86_400, 30);
    assert_eq!(bench.entered(Waking), [("pc2", 6 * 3600 - 180)]);
    assert_eq!(bench.entered(Draining)[3..], [("pc2", 16 * 3600)]);
}

#[test]
fn observe_logs_each_move_once_even_across_a_restart_and_makes_none() {
    let policy = Policy { mode: Mode::Observe, ..auto() };
    let mut bench = Bench::of(policy.clone(), &["a"]);
    bench.pass(1000);
    bench.submit(1, ONE_CORE, &["a"]);
    bench.pass(60);
    bench.waiting.clear();
    bench.pass(1000);
    bench.node("a").status.idle_for = seconds(2060);
    bench.restart(policy);
    bench.pass(1000);
    let sleep = "would sleep: it was idle, and no job needed it";
    let logged: Vec<_> = bench.events.iter().map(|event| event.what.as_str()).collect();
    assert_eq!(logged[1..], [sleep, "would be awake again: idle jobs need it", sleep]);
    assert_eq!(bench.actions, []);
}

#[test]
fn turning_automatic_sleep_off_wakes_what_it_slept_and_no_other() {
    let mut bench = Bench::of(auto(), &["a", "b"]);
    bench.ask("a", Command::Sleep { force: true, drain: false, until: None });
    bench.pass(310);
    bench.restart(Policy::default());
    bench.pass(100);
    assert_eq!((bench.those(Asleep), bench.those(Awake)), (vec!["a"], vec!["b"]));
}
