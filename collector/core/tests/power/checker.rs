//! Judges a [`World`] by its hardware and its jobs, never by what the planner believes.

use std::collections::BTreeSet;

use roost_model::power::Restriction;

use crate::bench::START;
use crate::machine::{CORES, Hardware};
use crate::world::{STEP, World};

const STORM: u64 = 1200;
/// Long enough for the longest quarantine that a storm can earn.
const CALM: u64 = 3600;
/// An order lasts from its arrival, and a storm may delay that this long.
const DELAY: u64 = 60;

#[derive(Debug, Clone, PartialEq)]
pub enum Violation {
    SleptWithAJob { node: String, second: u64 },
    Stranded { node: String },
    RestrictedPastTheEnd { node: String, second: u64, held: Restriction },
}

/// What a storm met with.
#[derive(Debug, Clone, Copy, Default)]
pub struct Seen {
    pub sleeps: usize,
    /// Whether any node was slowed, closed and paused.
    pub restrictions: [bool; 3],
}

/// Gives the second by which every limit that was ever set has ended.
fn storm(world: &mut World) -> Result<(Seen, u64), Violation> {
    let (mut sleeps, mut restrictions, mut end) = (BTreeSet::new(), [false; 3], 0);
    for _ in 0..STORM / STEP {
        world.step();
        let ends = world.limits.iter().flatten().map(|limit| limit.period.until.since(START));
        end = ends.map(|end| end.as_secs()).fold(end, u64::max);
        watch(world, end)?;
        for held in world.machines.iter().map(|machine| machine.held(world.now)) {
            let kinds = [held.clock.is_some(), held.is_closed, held.is_paused];
            restrictions.iter_mut().zip(kinds).for_each(|(seen, is)| *seen |= is);
        }
        sleeps.extend(world.machines.iter().filter_map(|machine| machine.suspended_for));
    }
    world.is_stormy = false;
    Ok((Seen { sleeps: sleeps.len(), restrictions }, end))
}

/// Lives through a storm, and then with no collector until well after every limit's end.
pub fn check_abandoned(mut world: World) -> Result<Seen, Violation> {
    let (seen, end) = storm(&mut world)?;
    world.abandon();
    while world.now < end + 2 * DELAY {
        world.step();
        watch(&world, end)?;
    }
    Ok(seen)
}

/// Lives through a storm, then offers work for every core.
pub fn check(mut world: World) -> Result<Seen, Violation> {
    let (seen, end) = storm(&mut world)?;
    while world.limits.is_some() && world.now < end + 2 * DELAY {
        world.step();
        watch(&world, end)?;
    }
    world.queue = vec![(world.now, 2 * CALM); CORES * world.machines.len()];
    let is_unused = |world: &World| {
        let has_work = |jobs: &[u64]| jobs.iter().any(|&end| end > STORM + CALM);
        world.machines.iter().find(|machine| !has_work(&machine.jobs)).map(|m| m.name.to_string())
    };
    while let Some(node) = is_unused(&world) {
        if world.now > STORM + CALM {
            return Err(Violation::Stranded { node });
        }
        world.step();
        watch(&world, end)?;
    }
    Ok(seen)
}

fn watch(world: &World, end: u64) -> Result<(), Violation> {
    let second = world.now;
    let mut held = world.machines.iter().map(|machine| (&machine.name, machine.held(second)));
    if let Some((node, held)) = held.find(|(_, held)| second > end + DELAY && !held.is_none()) {
        return Err(Violation::RestrictedPastTheEnd { node: node.to_string(), second, held });
    }
    let mut asleep = world.machines.iter().filter(|machine| machine.hardware == Hardware::Asleep);
    match asleep.find(|machine| !machine.jobs.is_empty()) {
        Some(machine) => {
            Err(Violation::SleptWithAJob { node: machine.name.to_string(), second: world.now })
        }
        None => Ok(()),
    }
}
