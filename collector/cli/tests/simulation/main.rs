//! Agents, their links and the store together in virtual time, under seeded faults.
//!
//! `ROOST_SEEDS=0..10000` runs other seeds than the usual, and `ROOST_SEEDS=17` one alone.

mod agent;
mod bugs;
mod checker;
mod collector;
mod disk;
mod faults;
mod history;
mod machine;
mod network;
mod node;
mod tally;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;

use bugs::Bug;
use tally::Tally;
use world::World;

const USUAL_SEEDS: Range<u64> = 0..200;
/// Every kind that [`Tally`] counts.
const HAPPENINGS: usize = 16;

/// Gives the checker's complaint if it has one.
fn simulate(seed: u64, bug: Option<Bug>) -> Result<Tally, String> {
    let simulate = || {
        let mut world = World::new(seed, bug);
        world.run();
        checker::check(world.collector.store.as_mut().unwrap(), &world.nodes, world.now);
        world.tally
    };
    catch_unwind(simulate).map_err(|panic| match panic.downcast::<String>() {
        Ok(complaint) => *complaint,
        Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"a panic").to_string(),
    })
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("ROOST_SEEDS") else { return USUAL_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("ROOST_SEEDS is N or FIRST..END");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

#[test]
fn nothing_is_lost_or_counted_twice() {
    let (mut all, mut failures) = (Tally::default(), Vec::new());
    for seed in seeds() {
        match simulate(seed, None) {
            Ok(tally) => tally.0.into_iter().for_each(|(what, count)| all.add(what, count)),
            Err(complaint) => {
                eprintln!("ROOST_SEEDS={seed} failed");
                failures.push(format!("ROOST_SEEDS={seed}: {complaint}"));
            }
        }
    }
    println!("{:#?}", all.0);
    assert!(failures.is_empty(), "{} seeds failed:\n{}", failures.len(), failures.join("\n"));
    if seeds().count() >= USUAL_SEEDS.count() {
        let often = all.0.values().filter(|&&count| count >= 10).count();
        assert_eq!(often, HAPPENINGS, "a kind of fault has become rare");
    }
}

#[test]
fn a_seed_always_runs_the_same_way() {
    assert_eq!(simulate(7, None), simulate(7, None));
}

#[test]
fn the_checker_catches_bugs_that_are_put_in() {
    for (bug, complaint) in [
        (Bug::AcknowledgeBeforeCommit, "the ledger lost records that it acknowledged"),
        (Bug::NoSync, "the ledger lost records that it acknowledged"),
        (Bug::NoDeduplication, "counted twice"),
        (Bug::ForgetOverlap, "counted twice"),
        (Bug::DropEnds, "is still running"),
        (Bug::SwapShares, "is charged"),
    ] {
        let is_caught = |seed| simulate(seed, Some(bug)).is_err_and(|it| it.contains(complaint));
        assert!(USUAL_SEEDS.into_iter().any(is_caught), "{bug:?} is never caught");
    }
}
