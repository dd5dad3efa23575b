//! The planner and the agents' state machines together, through lost messages and crashes.

use crate::checker::{Violation, check};
use crate::world::{Flaw, World};

#[test]
fn in_a_thousand_stormy_runs_no_node_sleeps_with_a_job_and_none_is_stranded() {
    let run = |seed| check(World::new(seed, None)).unwrap_or_else(|v| panic!("seed {seed}: {v:?}"));
    let sleeps: usize = (0..1000).map(run).sum();
    assert!(sleeps > 5000, "{sleeps} sleeps are too few to have met the races");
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
