//! The pool's slots as they would be with no job on them.

use super::super::relevant::{self, Names};
use super::super::{PoolError, status};
use crate::Ad;

/// Each query follows the references in the ads one step further. No policy is as deep as this.
const MAX_QUERIES: usize = 12;
/// A dynamic slot is a part of another, and a backfill slot offers another's cores again.
const OWN_RESOURCES: &str = "DynamicSlot =!= true && BackfillSlot =!= true";

pub struct EmptySlots {
    /// Each with its machine.
    pub slots: Vec<(String, Ad)>,
    /// Those that can decide a match between them and the jobs.
    pub names: Names,
}

impl EmptySlots {
    /// Reads the slots that meet `constraint`. Names that are `known` to matter save queries.
    pub fn read(constraint: &str, jobs: &[&Ad], known: &Names) -> Result<Self, PoolError> {
        let constraint = format!("{OWN_RESOURCES} && {constraint}");
        let (mut slots, mut names) = (Vec::new(), known | &relevant::names(&[], jobs));
        for _ in 0..MAX_QUERIES {
            let totals: Vec<String> = names.iter().map(|name| total_of(name)).collect();
            let fetched = names.iter().chain(&totals).map(String::as_str);
            let fetched = fetched.chain(["machine", "partitionableslot"]);
            let shown = status::ads(status::SLOTS, &constraint, fetched)?;
            let named = |ad: Ad| Some((ad.string("Machine")?, emptied(ad, &names)));
            slots = shown.into_iter().filter_map(named).collect();
            let ads: Vec<&Ad> = slots.iter().map(|(_, ad)| ad).collect();
            let reached = relevant::names(&ads, jobs);
            if reached.is_subset(&names) {
                return Ok(Self { slots, names: reached });
            }
            names.extend(reached);
        }
        Ok(Self { slots, names })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Ad)> {
        self.slots.iter().map(|(machine, ad)| (machine.as_str(), ad))
    }
}

fn emptied(mut slot: Ad, names: &Names) -> Ad {
    if slot.boolean("PartitionableSlot") == Some(true) {
        for name in names {
            if let Some(total) = slot.expression(&total_of(name)).map(str::to_owned) {
                slot = slot.with(name, total);
            }
        }
    }
    slot
}

/// A partitionable slot has what is left of a resource under its name, and the whole under this.
fn total_of(resource: &str) -> String {
    format!("totalslot{resource}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_slot_is_judged_by_all_that_it_has_and_keeps_its_own_requirements() {
        let full = "PartitionableSlot = true\nCpus = 0\nTotalSlotCpus = 8\nDisk = 1\n\
                    TotalSlotDisk = 4096.0\nArch = \"X86_64\"\nRequirements = Start";
        let names = ["arch", "cpus", "disk", "requirements"].map(str::to_owned).into();
        assert_eq!(
            relevant::excerpt(&emptied(Ad::parse(full), &names), &names),
            "arch = \"X86_64\"\ncpus = 8\ndisk = 4096.0\nrequirements = Start\n"
        );
    }
}
