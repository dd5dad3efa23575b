//! Limits and efficient clocks, judged by what the machines truly draw.

use roost_core::power::*;
use roost_model::Watts;
use roost_model::power::{GpuRange, Hindrance};

use crate::bench::{auto, name, seconds};
use crate::room::{ASLEEP, IDLE, Room, curve, limit, modern, old};

const DAY: u64 = 86_400;

fn off() -> Policy {
    Policy { mode: Mode::Off, ..auto() }
}

/// Emptying takes so long that only clocks are worth using.
fn busy(count: usize) -> Room {
    let mut room = Room::new(off(), &vec![modern(); count]);
    room.bench.planner.set_emptying_time(seconds(DAY));
    room
}

fn mixed(policy: Policy) -> Room {
    let mut room = Room::new(policy, &[vec![modern(); 4], vec![old(); 4]].concat());
    room.workers.values_mut().for_each(|worker| worker.job = 300.0);
    room.queue = Some(600);
    room.bench.planner.set_emptying_time(seconds(600));
    room
}

#[test]
fn a_limit_is_met_within_a_minute_held_without_hunting_and_lifted_on_time() {
    let mut room = busy(30);
    room.noise = 0.02;
    room.set(limit(9000.0, 100, 1500));
    room.run_until(1490);
    assert!(room.changes[0] == 100 && room.changes.len() < 35, "{:?}", room.changes);
    let (least, most) = room.range(160);
    assert!(least >= 8820.0 && most <= 9000.0, "{least} to {most}");
    assert_eq!((room.standing().slowed, room.standing().closed), (30, 0));
    assert!(room.bench.record("n00").reason().contains("restricted by limit 1: 2"));
    room.run_until(1503);
    assert!(room.draws[1500] < 11_500.0, "they are lifted in turns: {:?}", &room.draws[1499..]);
    assert_eq!(room.draws[1502], 12_000.0);
}

#[test]
fn nodes_with_no_curve_or_a_wrong_one_are_steered_by_their_meters() {
    let flatter = curve(&[(3.0, 400, 100.0), (2.5, 390, 90.0), (2.0, 380, 75.0), (1.0, 200, 40.0)]);
    let steeper = curve(&[(3.0, 400, 100.0), (2.5, 200, 90.0), (2.0, 120, 75.0), (1.0, 90, 40.0)]);
    for believed in [None, Some(flatter), Some(steeper)] {
        let mut room = busy(30);
        room.describe(|_, profile| profile.curve = believed.clone().map(Into::into));
        room.set(limit(8500.0, 100, 1500));
        room.run_until(1200);
        assert!(room.range(160).1 <= 8500.0 * 1.02, "{believed:?}: {:?}", room.range(160));
        assert!(room.range(400).0 >= 8500.0 * 0.975, "{believed:?}: {:?}", room.range(400));
        assert!(room.changes.iter().all(|&second| second < 400), "{:?}", room.changes);
    }
}

#[test]
fn a_meter_that_still_gives_the_old_watts_does_not_make_a_clock_seem_useless() {
    let mut room = busy(2);
    room.lag = 2;
    room.set(limit(610.0, 100, 600));
    room.run_until(590);
    assert_eq!((room.range(105), room.changes.len()), ((600.0, 600.0), 2));
}

#[test]
fn one_node_with_no_curve_is_brought_near_its_limit_by_clocks_between_its_settings() {
    let mut room = busy(1);
    room.describe(|_, profile| profile.curve = None);
    room.set(limit(270.0, 100, 600));
    room.run_until(590);
    assert!(room.range(130).1 <= 270.0 && room.range(200).0 >= 260.0, "{:?}", room.range(200));
}

#[test]
fn a_node_that_is_emptying_stays_closed_through_a_lost_connection() {
    let mut room = mixed(off());
    room.workers.get_mut("n07").unwrap().job = 1e6;
    room.set(limit(1230.0, 0, DAY));
    room.run_until(1500);
    room.set_link("n07", false);
    room.run_until(1520);
    room.set_link("n07", true);
    while room.draws.len() < 1560 {
        room.run_until(room.draws.len() + 1);
        assert!(room.workers["n07"].held.is_closed);
    }
}

#[test]
fn a_node_that_cannot_sleep_takes_no_job_without_room_when_its_last_one_ends() {
    let kept = [Hindrance::CannotSleep("no logind".into()), Hindrance::Person("ann".into())];
    for (kept, node) in kept.iter().flat_map(|kept| [(kept, "n00"), (kept, "n01")]) {
        let mut room = busy(2);
        (room.lag, room.queue) = (8, Some(DAY));
        room.workers.values_mut().for_each(|worker| worker.kept = Some(kept.clone()));
        room.workers.get_mut(node).unwrap().job = 60.0;
        room.set(limit(250.0, 0, DAY));
        room.run_until(700);
        assert_eq!(room.range(200), (160.0 + IDLE, 160.0 + IDLE), "{node}: {kept}");
    }
}

#[test]
fn a_node_that_takes_its_jobs_draw_for_its_idle_draw_is_closed_all_the_same() {
    let mut room = busy(2);
    for node in ["n00", "n01"] {
        room.bench.node(node).status.wake_on_lan = None;
        room.bench.says(node, |status| status.idle_watts = Watts::whole(400));
    }
    room.set(limit(200.0, 0, DAY));
    room.run_until(60);
    assert_eq!(room.count(|held| held.is_closed), 2);
}

#[test]
fn clocks_and_closures_are_chosen_together_and_what_slept_is_woken_in_every_mode() {
    for policy in [off(), Policy { mode: Mode::Observe, ..auto() }, auto()] {
        let mut room = mixed(policy);
        room.set(limit(1230.0, 0, DAY));
        room.run_until(60);
        assert_eq!((room.count(|held| held.is_closed), room.range(50)), (8, (1520.0, 1520.0)));
        assert_eq!(room.standing().shortfall_watts.round(), 290.0);
        room.run_until(1500);
        assert_eq!(room.bench.those(State::Asleep), ["n04", "n05", "n06", "n07"]);
        assert_eq!((&room.ghz()[..4], room.standing().shortfall_watts), (&[Some(2.5); 4][..], 0.0));
        assert_eq!(room.range(1200), (1212.0, 1212.0));
        room.bench.planner.set_limits(Vec::new());
        room.run_until(1600);
        assert_eq!(room.draws[1599], 2800.0);
    }
}

#[test]
fn nodes_are_closed_ahead_of_a_known_limit_so_that_it_is_met_as_it_begins() {
    let mut room = mixed(off());
    room.set(limit(1230.0, 1000, DAY));
    room.run_until(390);
    assert_eq!((room.changes.len(), room.standing().stage), (0, LimitStage::Waiting));
    room.run_until(995);
    assert_eq!((room.ghz(), room.standing().stage), (vec![None; 8], LimitStage::Ahead));
    room.run_until(1300);
    assert!(room.range(1005).1 <= 1230.0, "{:?}", room.range(1005));
}

#[test]
fn idle_nodes_sleep_before_any_job_is_slowed_and_none_is_woken_that_would_not_fit() {
    let mut room = Room::new(auto(), &[old(), old(), modern(), modern()]);
    room.workers.values_mut().skip(1).for_each(|worker| worker.job = 0.0);
    room.set(limit(320.0, 0, DAY));
    room.run_until(100);
    assert_eq!(room.bench.those(State::Asleep), ["n01", "n02", "n03"]);
    assert_eq!(room.draws[99], 300.0 + 3.0 * ASLEEP);
    room.queue = Some(DAY);
    room.set(limit(720.0, 0, DAY));
    room.run_until(600);
    assert_eq!(room.bench.those(State::Asleep), ["n01"]);
    assert!(room.range(200).1 <= 720.0, "{:?}", room.range(200));
}

#[test]
fn jobs_are_paused_only_if_the_admin_allows_it_and_nothing_else_is_enough() {
    for (may_pause, watts, paused, shortfall) in
        [(false, 450.0, 0, 190.0), (true, 450.0, 2, 0.0), (true, 650.0, 0, 0.0)]
    {
        let mut room = Room::new(Policy { may_pause, ..off() }, &vec![modern(); 4]);
        room.set(limit(watts, 0, 300));
        room.run_until(290);
        let found = (room.count(|held| held.is_paused), room.standing().shortfall_watts.round());
        assert_eq!(found, (paused, shortfall), "{may_pause} {watts}");
        assert!(room.range(60).1 <= watts + shortfall);
        room.run_until(302);
        assert_eq!(room.count(|held| !held.is_none()), 0);
    }
}

#[test]
fn nodes_with_the_most_urgent_jobs_are_slowed_last() {
    for (watts, ghz) in [(730.0, [Some(1.0), None, Some(1.0)]), (560.0, [1.0, 2.0, 1.0].map(Some))]
    {
        let mut room = busy(3);
        room.bench.planner.set_urgent(&[name("n01")].into());
        room.set(limit(watts, 0, 300));
        room.run_until(100);
        assert_eq!(room.ghz(), ghz);
    }
}

#[test]
fn a_groups_limit_and_the_pools_are_met_together() {
    let mut room = busy(4);
    room.describe(|index, it| it.groups.extend((index < 2).then(|| "hall".parse().unwrap())));
    let hall = Limit { id: LimitId(2), group: "hall".parse().ok(), ..limit(470.0, 0, 300) };
    room.bench.planner.set_limits(vec![hall.clone()]);
    room.run_until(100);
    assert_eq!(room.ghz(), [Some(2.0), Some(2.0), None, None]);
    room.bench.planner.set_limits(vec![limit(1080.0, 0, 300), hall]);
    room.run_until(130);
    assert_eq!(room.ghz(), [2.0, 2.0, 2.5, 2.5].map(Some));
    let draws = room.bench.planner.standings().iter().map(|it| (it.nodes, it.draw_watts));
    assert_eq!(draws.collect::<Vec<_>>(), [(4, 1060.0), (2, 460.0)]);
}

#[test]
fn the_others_make_up_for_a_node_that_cannot_be_slowed_or_does_not_obey() {
    for obeys in [true, false] {
        let mut room = busy(3);
        let worker = room.workers.get_mut("n00").unwrap();
        match obeys {
            true => worker.offer.clocks = Err("it has no cpufreq".to_owned()),
            false => worker.obeys = false,
        }
        room.set(limit(875.0, 0, 300));
        room.run_until(200);
        assert_eq!(room.range(60), (860.0, 860.0));
    }
}

#[test]
fn gpus_are_held_back_too() {
    let mut room = busy(2);
    for worker in room.workers.values_mut() {
        worker.offer.gpus = vec![GpuRange { least: Watts::whole(100), default: Watts::whole(300) }];
        worker.gpu_watts = 300.0;
    }
    room.set(limit(700.0, 0, 600));
    room.run_until(500);
    let (least, most) = room.range(60);
    assert!(least > 650.0 && most <= 700.0, "{least} to {most}");
    assert_eq!(room.count(|held| held.gpu_watts.is_some()), 2);
}

#[test]
fn an_observed_limit_only_logs() {
    let mut room = Room::new(off(), &[modern(), old()]);
    room.workers.get_mut("n01").unwrap().job = 0.0;
    room.set(Limit { is_observed: true, ..limit(370.0, 0, DAY) });
    room.run_until(300);
    assert_eq!((room.changes.len(), room.range(0)), (0, (400.0 + IDLE, 400.0 + IDLE)));
    let logged = room.bench.events.iter().filter(|event| event.what.contains("limit"));
    let logged: Vec<_> = logged.map(|event| format!("{}: {}", event.node, event.what)).collect();
    let slowed = "n00: under limit 1 it would be restricted: 2.5 GHz";
    assert_eq!(logged, [slowed, "n01: under limit 1 it would sleep"]);
    assert_eq!((room.standing().slowed, room.standing().closed), (1, 1));
}

#[test]
fn the_efficient_clock_is_off_until_it_is_set_and_is_never_guessed() {
    let mut room = Room::new(auto(), &[modern(), modern(), old(), modern()]);
    room.run_until(30);
    assert_eq!(room.changes, []);
    room.describe(|index, profile| {
        profile.max_slowdown = Slowdown::new([10.0, 30.0, 30.0, 30.0][index]).ok();
        profile.curve.take_if(|_| index == 3);
    });
    room.run_until(2000);
    assert_eq!((room.ghz(), room.changes.len()), (vec![Some(2.5), Some(2.0), None, None], 2));
    room.describe(|_, profile| profile.max_slowdown = None);
    room.run_until(2010);
    assert_eq!(room.ghz(), [None; 4]);
}

#[test]
fn a_new_collector_carries_on_with_no_jump() {
    let mut room = mixed(off());
    room.set(limit(1230.0, 0, DAY));
    room.run_until(1500);
    room.changes.clear();
    room.restart(off());
    room.set(limit(1230.0, 0, DAY));
    room.run_until(2500);
    assert_eq!((room.changes.len(), room.range(1500)), (0, (1212.0, 1212.0)));
    room.restart(off());
    room.run_until(2600);
    assert_eq!(room.draws[2599], 2800.0);
}
