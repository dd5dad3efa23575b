//! Counts the slots that a parallel job already holds towards those that it needs.
//!
//! A schedd claims slots for such a job one by one, and keeps them idle until it has them all.

use std::collections::BTreeMap;

use super::PoolError;
use super::matching::Matcher;
use super::queue::Group;
use super::relevant::Names;
use super::slots::{Slots, holder, resources};
use crate::Ad;

const UNIVERSE: i64 = 11;

/// Leaves each parallel group with the nodes that still lack a slot. The first groups go first.
pub fn deduct(
    groups: &mut Vec<Group>,
    held: &BTreeMap<String, Vec<Ad>>,
    matcher: &mut Matcher,
    names: &Names,
) -> Result<(), PoolError> {
    let is_parallel = |group: &&mut Group| group.example.integer("JobUniverse") == Some(UNIVERSE);
    let parallel: Vec<&mut Group> = groups.iter_mut().filter(is_parallel).collect();
    if parallel.is_empty() || held.is_empty() {
        return Ok(());
    }
    let mut slots = Slots { free: held.clone(), ..Slots::default() };
    let jobs: Vec<&Ad> = parallel.iter().map(|group| &group.example).collect();
    let answers = matcher.machines(&jobs, &slots, names)?;
    for (group, answer) in parallel.into_iter().zip(answers) {
        for machine in answer.and_then(Result::ok).unwrap_or_default() {
            if let Some(slots) = slots.free.get_mut(&machine) {
                take(group, slots);
            }
        }
    }
    groups.retain(|group| group.jobs > 0);
    Ok(())
}

fn take(group: &mut Group, slots: &mut Vec<Ad>) {
    slots.retain(|slot| {
        let size = resources(slot);
        let is_taken = group.jobs > 0
            && holder(slot).as_ref() == Some(&group.owners.schedd)
            && size.most(group.request) == size;
        group.jobs -= u64::from(is_taken);
        !is_taken
    });
}

#[cfg(test)]
mod tests {
    use roost_model::Timestamp;
    use roost_model::power::Resources;

    use super::super::Owners;
    use super::*;

    #[test]
    fn a_job_takes_only_its_own_schedds_slots_that_are_large_enough() {
        let slot = |schedd: &str, cores: u32| {
            Ad::parse(&format!(
                "State = \"Claimed\"\nActivity = \"Idle\"\nCpus = {cores}\n\
                 RemoteUser = \"DedicatedScheduler@{schedd}\""
            ))
        };
        let mut slots = vec![slot("ap1", 2), slot("ap2", 2), slot("ap1", 1), slot("ap1", 4)];
        let mut group = Group {
            jobs: 5,
            request: Resources { cores: 2, ..Resources::default() },
            since: Timestamp::MIN,
            limited_at: None,
            example: Ad::default(),
            owners: Owners { schedd: "ap1".into(), ..Owners::default() },
        };
        take(&mut group, &mut slots);
        assert_eq!((group.jobs, slots), (3, vec![slot("ap2", 2), slot("ap1", 1)]));
    }
}
