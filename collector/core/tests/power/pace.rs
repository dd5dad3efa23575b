//! How the pool's past lengthens its idle timers.

use roost_core::power::State::{Asleep, Awake, Draining, Waking};
use roost_core::power::*;
use roost_model::power::Hindrance;

use crate::bench::*;

const ALL: [&str; 3] = ["a", "b", "c"];

fn plain() -> Policy {
    Policy { wear_delay: seconds(0), min_awake: seconds(0), alarm: seconds(7 * 86_400), ..auto() }
}

/// After a day asleep, a hundred jobs wait 30 s for all three nodes, and `others` start at once.
/// Gives how long each node then stays idle.
fn idle_times(linger_percent: f64, others: u64) -> Vec<u64> {
    let mut bench = Bench::new(Policy { linger_percent, ..plain() });
    ALL.iter().for_each(|node| bench.add(profile(node, 1.0, 0), 0, 40));
    bench.stride(86_400, 30);
    bench.submit(100, ONE_CORE, &ALL);
    bench.pass(30);
    bench.waiting.clear();
    bench.planner.count_attempts(100 + others);
    bench.pass(3);
    for node in ALL {
        bench.says(node, |status| status.hindrances = vec![Hindrance::Job]);
        bench.says(node, |status| status.hindrances.clear());
    }
    bench.pass(1500);
    bench.entered(Draining)[3..].iter().map(|(_, at)| at - 86_433).collect()
}

#[test]
fn the_last_idle_node_lingers_longest_if_jobs_have_waited_and_the_time_asleep_pays_for_it() {
    // A mean wait of 3,000 s / (100 + 20) gives 1,800 s × (25 / 36)² = 868 s, shared by the idle.
    assert_eq!(idle_times(100.0, 0), [90 + 290, 90 + 434, 90 + 868]);
    assert_eq!(idle_times(100.0, 100_000), [91, 91, 91]);
    // 3% of three days is 7,776 s, of which one linger may take a two-hundredth.
    assert_eq!(idle_times(3.0, 0), [90 + 13, 90 + 20, 90 + 39]);
    assert_eq!(idle_times(0.0, 0), [90, 90, 90]);
}

#[test]
fn each_sleep_beyond_the_pools_mean_doubles_a_delay_that_a_persons_order_ignores() {
    let mut bench = Bench::of(Policy { mean_sleeps_per_day: 1.0, ..plain() }, &["a"]);
    for _ in 0..5 {
        bench.pass(400);
        bench.connect("a");
    }
    let idle: Vec<u64> = bench.entered(Draining).iter().map(|(_, at)| at % 400).collect();
    assert_eq!(idle, [90, 90, 90 + 30, 90 + 89, 90 + 207]);
    bench.pass(100);
    assert_eq!(bench.record("a").stay, Some(Stay::PoolWorn));
    bench.ask("a", Command::Sleep { force: false, drain: false, until: None });
    bench.pass(3);
    assert_eq!(bench.those(Asleep), ["a"]);
}

#[test]
fn a_wake_that_brought_no_job_counts_even_if_the_node_sleeps_again_before_match_wait() {
    let mut bench = Bench::asleep(plain(), &["a"]);
    bench.submit(1, ONE_CORE, &["a"]);
    bench.pass(40);
    let stuck = std::mem::take(&mut bench.waiting);
    assert_eq!(bench.those(Awake), ["a"]);
    bench.pass(100);
    bench.waiting = stuck;
    bench.pass(600);
    assert_eq!(bench.entered(Waking), [("a", 311), ("a", 941)]);
}
