//! Which sleepers the idle jobs wake.

use roost_core::power::State::{Asleep, Awake, Draining, Waking};
use roost_core::power::*;
use roost_model::Timestamp;
use roost_model::power::*;

use crate::bench::*;

const ALL: [&str; 3] = ["a", "b", "c"];

#[test]
fn sixty_four_small_jobs_wake_one_large_server_once() {
    let mut bench = Bench::new(auto());
    bench.add(profile("a", 1.0, 0), 0, 64);
    bench.add(profile("b", 2.0, 0), 0, 64);
    bench.pass(310);
    bench.submit(64, ONE_CORE, &["a", "b"]);
    bench.pass(120);
    assert_eq!(bench.entered(Waking), [("b", 311)]);
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["a"]);
}

#[test]
fn the_most_efficient_of_the_matching_nodes_wakes() {
    let mut bench = Bench::asleep(auto(), &ALL);
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["b"]);
    assert_eq!(bench.record("b").reason(), "1 idle job needs it");
}

#[test]
fn memory_and_gpus_limit_what_a_node_takes() {
    let mut bench = Bench::asleep(auto(), &ALL);
    bench.node("a").free.gpus = 1;
    bench.submit(1, Resources { gpus: 1, ..ONE_CORE }, &ALL);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["a"]);
    bench.submit(2, Resources { memory_mib: 5000, ..ONE_CORE }, &ALL);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["a", "c"]);
}

#[test]
fn jobs_with_a_choice_share_the_node_that_a_fussy_job_needs() {
    let mut bench = Bench::asleep(auto(), &ALL);
    bench.submit(3, ONE_CORE, &ALL);
    bench.submit(1, ONE_CORE, &["a"]);
    bench.pass(1);
    assert_eq!(bench.those(Waking), ["a"]);
}

#[test]
fn free_room_is_used_before_any_sleeper_and_is_kept_awake() {
    let mut bench = Bench::of(auto(), &ALL);
    bench.says("a", |status| status.hindrances = vec![Hindrance::Job]);
    bench.pass(310);
    bench.says("a", |status| status.hindrances.clear());
    bench.submit(4, ONE_CORE, &ALL);
    bench.pass(200);
    assert_eq!((bench.those(Awake), bench.entered(Waking)), (vec!["a"], vec![]));
    assert_eq!(bench.record("a").stay, Some(Stay::Needed));
}

#[test]
fn static_slots_take_one_job_each_and_a_machine_with_no_agent_counts() {
    let woken = |jobs| {
        let mut bench = Bench::asleep(auto(), &["a"]);
        let big = Resources { cores: 8, memory_mib: 8192, gpus: 0 };
        let machine = |name: &str| Capacity {
            machine: name.into(),
            partitionable: vec![],
            fixed: vec![big; 2],
        };
        bench.submit(jobs, ONE_CORE, &["a", "other"]);
        let (asked, capacity) = (bench.now, vec![machine("a"), machine("other")]);
        bench.planner.see_pool(Some(PoolView { asked, waiting: bench.waiting.clone(), capacity }));
        bench.planner.plan(asked).actions.len()
    };
    assert_eq!([woken(2), woken(3)], [0, 1]);
}

#[test]
fn a_draining_node_reopens_rather_than_another_waking() {
    let mut bench = Bench::of(auto(), &["a", "b"]);
    bench.node("a").obeys = false;
    bench.pass(310);
    assert_eq!(bench.those(Draining), ["a"]);
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(1);
    assert_eq!((bench.those(Awake), bench.those(Asleep)), (vec!["a"], vec!["b"]));
}

#[test]
fn jobs_that_may_not_wake_a_node_wait_until_they_may() {
    let mut bench = Bench::asleep(auto(), &ALL);
    bench.submit(1, ONE_CORE, &ALL);
    bench.waiting[0].may_wake_from = bench.now + seconds(100);
    bench.submit(50, ONE_CORE, &ALL);
    bench.waiting[1].may_wake_from = Timestamp::MAX;
    bench.pass(200);
    assert_eq!(bench.entered(Waking), [("c", 410)]);
}

#[test]
fn a_job_that_never_starts_wakes_other_nodes_ever_more_rarely_and_holds_up_no_newcomer() {
    let mut bench = Bench::asleep(Policy { alarm: seconds(7 * 86_400), ..auto() }, &ALL);
    bench.submit(1, ONE_CORE, &ALL);
    bench.stride(48 * 3600, 10);
    let wakes = bench.entered(Waking);
    assert_eq!(wakes[..3].iter().map(|wake| wake.0).collect::<Vec<_>>(), ["c", "b", "a"]);
    let pauses: Vec<u64> = wakes.windows(2).map(|pair| (pair[1].1 - pair[0].1) / 60).collect();
    assert_eq!(pauses, [10, 21, 42, 84, 168, 336, 365, 365, 365, 365, 365, 365]);
    bench.submit(1, ONE_CORE, &ALL);
    bench.pass(1);
    assert_eq!(bench.those(Waking).len() + bench.those(Awake).len(), 1);
}

#[test]
fn an_awake_node_that_never_takes_a_job_does_not_keep_it_from_a_sleeper() {
    let mut bench = Bench::of(auto(), &["a", "b"]);
    bench.says("a", |status| status.hindrances = vec![Hindrance::Job]);
    bench.pass(310);
    bench.submit(1, ONE_CORE, &["a", "b"]);
    bench.pass(320);
    assert_eq!(bench.entered(Waking), [("b", 610)]);
}

#[test]
fn rooster_wakes_only_what_the_planner_would() {
    let mut bench = Bench::of(Policy::default(), &ALL);
    let sleep = Command::Sleep { force: true, drain: false, until: None };
    ALL.iter().for_each(|node| _ = bench.ask(node, sleep));
    bench.submit(2, ONE_CORE, &ALL);
    bench.pass(30);
    assert_eq!((bench.those(Asleep), bench.planner.needs_pool()), (ALL.to_vec(), false));
    let replies = ALL.map(|node| bench.ask(node, Command::Matched));
    assert_eq!(bench.those(Waking), ["c"]);
    assert_eq!(
        bench.reply(replies[0]),
        (Stage::Done, "not needed: other nodes cover the idle jobs")
    );
    assert_eq!(bench.record("c").reason(), "asked by ann: 2 idle jobs need it");
    assert_eq!(bench.reply(replies[2]), (Stage::Done, "waking"));
}

#[test]
fn ten_thousand_nodes_are_planned_for_a_hundred_thousand_jobs() {
    let mut bench = Bench::new(auto());
    let names: Vec<String> = (0..10_000).map(|index| format!("n{index:05}")).collect();
    let sleeper = Bench::asleep(auto(), &["a"]).record("a").clone();
    for (index, node) in names.iter().enumerate() {
        bench.planner.restore(&name(node), sleeper.clone(), START);
        bench.planner.describe(&name(node), profile(node, index as f64, 0), START);
    }
    let slot = Resources { cores: 16, memory_mib: 1 << 20, gpus: 0 };
    let free = |node: &String| Capacity {
        machine: node.clone(),
        partitionable: vec![slot],
        fixed: vec![],
    };
    let demand =
        Demand { jobs: 10_000, request: ONE_CORE, since: START, machines: names[..].into() };
    let waiting = vec![Waiting { demand, may_wake_from: START }; 10];
    let capacity = names.iter().map(free).collect();
    bench.planner.see_pool(Some(PoolView { asked: START, waiting, capacity }));
    let events = bench.planner.plan(START).events;
    let woken: Vec<&str> = events.iter().rev().map(|event| event.node.as_str()).collect();
    assert_eq!(woken, names[10_000 - 6250..]);
}
