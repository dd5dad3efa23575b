//! The power policies, on traces small enough to work out.

use std::time::Duration;

use roost_core::power::Policy;
use roost_model::Watts;
use roost_sim::trace::power::{Kind, Machines, Outcome, Replay, Scenario};
use roost_sim::trace::{Job, Trace};

use crate::{job, seconds};

const POLL: Duration = Duration::from_secs(5);

pub fn kind(nodes: u32, watts: [u16; 3]) -> Kind {
    let [idle, full, asleep] = watts.map(Watts::whole);
    Kind { nodes, cores: 4, idle, full, asleep, curve: None }
}

pub fn replay_on(jobs: &[Job], kinds: &[Kind], scenario: Scenario) -> Replay {
    let machines =
        Machines { kinds: kinds.into(), wake_time: seconds(60), sleep_time: seconds(10) };
    Replay::new(&Trace { jobs: jobs.into(), ..Trace::default() }, machines, scenario)
}

fn replay(jobs: &[Job], nodes: u32) -> Replay {
    replay_on(jobs, &[kind(nodes, [60, 160, 3])], Scenario::default())
}

fn figures(outcome: Outcome) -> (f64, f64) {
    (outcome.energy.joules(), outcome.added_wait_seconds)
}

/// The energy of nodes that are awake and asleep for these times, with this much work.
fn joules(awake: u32, asleep: u32, core_seconds: u32) -> f64 {
    (60 * awake + 3 * asleep + 25 * core_seconds).into()
}

#[test]
fn each_policy_is_charged_for_its_own_time_awake_and_for_its_transitions() {
    let late = Job { wait: seconds(2), ..job(1000, 98, 1) };
    let replay = replay(&[job(0, 100, 5), late], 2);
    assert_eq!(figures(replay.always_on()), (joules(2200, 0, 598), 0.0));
    assert_eq!(figures(replay.floor()), (joules(298, 1902, 598), 0.0));
    // Both are down at 100 + 90 + 10. One is woken at 1002, and its job ends at 1160.
    assert_eq!(figures(replay.timeout(seconds(90))), (joules(558, 1762, 598), 30.0));
    // Both are down at 100 + 30 + 10, and the planner sees the job at the poll of 1005.
    let roost = replay.roost(Policy { min_awake: seconds(0), ..Policy::default() }, POLL);
    assert_eq!((roost.sleeps_per_node_day, roost.worst_node_day), (86_400.0 / 1163.0, Some(1)));
    assert_eq!(figures(roost), (joules(438, 1888, 598), 31.5));
}

#[test]
fn a_brokers_wait_holds_only_while_a_node_is_awake() {
    let added = |first_run, normal_wait| {
        let replay = replay(&[job(0, first_run, 4), job(1000, 10, 4)], 2);
        let policy = Policy { min_awake: seconds(0), ..Policy::default() };
        2.0 * replay.brokered(policy, POLL, seconds(normal_wait)).added_wait_seconds
    };
    // The whole pool sleeps, so only the wake is waited for.
    assert_eq!([added(100, 0), added(100, 300)], [60.0, 60.0]);
    // One node is busy throughout, or comes free within the wait.
    assert_eq!([added(5000, 0), added(5000, 300), added(1100, 300)], [60.0, 360.0, 100.0]);
}

#[test]
fn jobs_are_packed_and_never_moved() {
    // The third fills the first node, so that only the second is left empty.
    let jobs = [job(0, 1000, 3), job(0, 100, 2), job(0, 1000, 1)];
    assert_eq!(replay(&jobs, 2).timeout(seconds(0)).energy.joules(), joules(1110, 890, 4200));
    // Here each node keeps one long job.
    let jobs = [job(0, 100, 3), job(0, 1000, 1), job(0, 1000, 1)];
    assert_eq!(replay(&jobs, 2).timeout(seconds(0)).energy.joules(), joules(2000, 0, 2300));
}

#[test]
fn a_node_that_is_going_down_must_finish_before_it_wakes() {
    let outcome = replay(&[job(0, 100, 1), job(101, 1, 1)], 1).timeout(seconds(0));
    assert_eq!(figures(outcome), (joules(171, 0, 101), 34.5));
}

#[test]
fn waits_that_an_overfull_record_has_anyway_are_not_added_waits() {
    let replay = replay(&[job(0, 1000, 5), job(10, 1000, 8)], 2);
    assert_eq!(replay.overrun(), seconds(990));
    assert_eq!(replay.roost(Policy::default(), POLL).added_wait_seconds, 0.0);
}

#[test]
fn the_planners_alarms_and_spares_are_paid_for() {
    let replay = replay(&[job(0, 1, 1), job(10 * 86_400, 1, 1)], 2);
    let usual = replay.roost(Policy::default(), POLL);
    assert!((0.95..1.05).contains(&usual.sleeps_per_node_day), "{usual:?}");
    let spare = replay.roost(Policy { spares: 1, ..Policy::default() }, seconds(60));
    assert_eq!(spare.added_wait_seconds, 0.0);
    assert!((47.0..47.5).contains(&spare.saving_percent(&replay.always_on())), "{spare:?}");
}

/// Jobs of 1 to 8 cores that come `gap` seconds apart on average.
pub fn arrivals(days: u64, gap: f64, longest: u64) -> Vec<Job> {
    let (mut rng, mut now) = (fastrand::Rng::with_seed(1), 0);
    let jobs = std::iter::repeat_with(|| {
        now += (-gap * (1.0 - rng.f64()).ln()) as u64;
        job(now, rng.u64(1..longest), 1 << rng.u32(..4))
    });
    jobs.take_while(|job| job.submit < seconds(days * 86_400)).collect()
}

#[test]
fn lingering_cuts_the_wait_and_keeps_within_its_share_of_the_saving() {
    let replay = replay(&arrivals(10, 3600.0, 7200), 8);
    let [without, with] = [0.0, 3.0].map(|linger_percent| {
        replay.roost(Policy { linger_percent, ..Policy::default() }, seconds(10))
    });
    assert!(with.added_wait_seconds < 0.95 * without.added_wait_seconds, "{with:?} {without:?}");
    let [without, with] = [without, with].map(|row| row.saving_percent(&replay.always_on()));
    assert!((0.97..1.0).contains(&(with / without)), "{with} of {without}");
}

#[test]
fn a_pool_that_a_short_timeout_would_wear_out_is_held_near_its_mean_of_sleeps() {
    let replay = replay(&arrivals(40, 1200.0, 600), 3);
    assert!(replay.timeout(seconds(90)).sleeps_per_node_day > 20.0);
    let roost = replay.roost(Policy::default(), seconds(30));
    assert!((5.0..6.1).contains(&roost.sleeps_per_node_day), "{}", roost.sleeps_per_node_day);
    assert!(roost.worst_node_day <= Some(24));
}

#[test]
fn the_planner_sees_nothing_of_the_future() {
    let (past, end) = (arrivals(1, 1800.0, 3600), job(2 * 86_400 - 1, 1, 1));
    let first_day = |future: &[Job]| {
        let roost = replay(&[&past, future, &[end]].concat(), 8).roost(Policy::default(), POLL);
        roost.nodes_asleep.points().map(|(hours, mean)| (hours, (mean * 1e6).round())).collect()
    };
    let [calm, rush]: [Vec<_>; 2] = [&[][..], &[job(86_400 + 7200, 600, 32)]].map(first_day);
    let differs = calm.iter().zip(&rush).find(|(one, other)| one != other).unwrap().0.0;
    let rush_hour = (86_400.0 + 7200.0 - past[0].submit.as_secs_f64()) / 3600.0;
    assert!((differs - rush_hour).abs() < 0.14, "{differs} against {rush_hour}");
}
