//! Judges a [`World`] by its hardware and its jobs, never by what the planner believes.

use std::collections::BTreeSet;

use crate::machine::{CORES, Hardware};
use crate::world::{STEP, World};

const STORM: u64 = 1200;
/// Long enough for the longest quarantine that a storm can earn.
const CALM: u64 = 3600;

#[derive(Debug, Clone, PartialEq)]
pub enum Violation {
    SleptWithAJob { node: String, second: u64 },
    Stranded { node: String },
}

/// Lives through a storm, then offers work for every core. Gives the number of sleeps.
pub fn check(mut world: World) -> Result<usize, Violation> {
    let mut sleeps = BTreeSet::new();
    for _ in 0..STORM / STEP {
        world.step();
        watch(&world)?;
        sleeps.extend(world.machines.iter().filter_map(|machine| machine.suspended_for));
    }
    world.is_stormy = false;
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
        watch(&world)?;
    }
    Ok(sleeps.len())
}

fn watch(world: &World) -> Result<(), Violation> {
    let mut asleep = world.machines.iter().filter(|machine| machine.hardware == Hardware::Asleep);
    match asleep.find(|machine| !machine.jobs.is_empty()) {
        Some(machine) => {
            Err(Violation::SleptWithAJob { node: machine.name.to_string(), second: world.now })
        }
        None => Ok(()),
    }
}
