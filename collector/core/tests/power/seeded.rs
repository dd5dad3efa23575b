//! The planner and the agents' state machines together, through lost messages and crashes.

use crate::checker::{Seen, Violation, check, check_abandoned};
use crate::world::{Flaw, World};

#[test]
fn in_a_thousand_stormy_runs_no_node_sleeps_with_a_job_and_none_is_stranded() {
    let run = |seed| check(World::new(seed, None)).unwrap_or_else(|v| panic!("seed {seed}: {v:?}"));
    let sleeps: usize = (0..1000).map(|seed| run(seed).sleeps).sum();
    assert!(sleeps > 5000, "{sleeps} sleeps are too few to have met the races");
}

/// Any news of a node, even an answer about no order, has the next plan look at it.
#[test]
fn passing_over_the_nodes_at_rest_changes_no_plan() {
    for seed in 0..100 {
        let mut world = World::new(seed, None);
        world.is_shadowed = true;
        check(world).unwrap();
    }
}

fn first_violation(flaw: Flaw) -> Option<Violation> {
    (0..1000).find_map(|seed| check(World::new(seed, Some(flaw))).err())
}

#[test]
fn the_checker_catches_a_startd_that_takes_jobs_while_closed() {
    let found = first_violation(Flaw::StartdIgnoresTheLease);
    assert!(matches!(found, Some(Violation::SleptWithAJob { .. })), "{found:?}");
}

#[test]
fn the_checker_catches_a_collector_that_clears_before_it_saves_or_keeps_no_relay() {
    for flaw in [Flaw::ActsBeforeSaving, Flaw::TakesEverySubnetForItsOwn] {
        let found = first_violation(flaw);
        assert!(matches!(found, Some(Violation::Stranded { .. })), "{flaw:?}: {found:?}");
    }
}

/// `ROOST_SEEDS=0..1000` chooses the runs.
#[test]
fn stormy_runs_under_limits_leave_no_node_slowed_paused_closed_or_asleep_for_good() {
    let seeds = std::env::var("ROOST_SEEDS").unwrap_or("0..40".to_owned());
    let ends: Vec<u64> = seeds.split("..").map(|end| end.parse().unwrap()).collect();
    let run = |seed: u64| {
        let check = if seed % 4 == 3 { check_abandoned } else { check };
        check(World::limited(seed, None)).unwrap_or_else(|found| panic!("seed {seed}: {found:?}"))
    };
    let runs: Vec<Seen> = (ends[0]..ends.get(1).map_or(ends[0] + 1, |&end| end)).map(run).collect();
    let counts = [0, 1, 2].map(|kind| runs.iter().filter(|seen| seen.restrictions[kind]).count());
    println!("of {} runs, these slowed, closed and paused a node: {counts:?}", runs.len());
    assert!(counts.iter().all(|&count| count >= runs.len() / 10), "too few met a limit");
}

#[test]
fn the_checker_catches_a_restriction_that_does_not_lapse_and_a_sleeper_that_is_forgotten() {
    let limited = |flaw| (0..1000).map(move |seed| World::limited(seed, Some(flaw)));
    let found = limited(Flaw::RestrictionsNeverLapse).find_map(|it| check_abandoned(it).err());
    assert!(matches!(found, Some(Violation::RestrictedPastTheEnd { .. })), "{found:?}");
    let found = limited(Flaw::ForgetsWhatALimitPutToSleep).find_map(|it| check(it).err());
    assert!(matches!(found, Some(Violation::Stranded { .. })), "{found:?}");
}
