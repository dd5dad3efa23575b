//! Which machines the jobs of a submission would take, were those machines free.

use std::collections::{BTreeMap, BTreeSet};

use super::matching::Offers;
use super::relevant::{self, Names, excerpt};
use super::{PoolError, status};
use crate::Ad;

/// Each different `Requirements` costs one run of `condor_q`.
const MAX_KINDS: usize = 16;
/// How far a chain of attributes is followed through the slots' ads, at one query a step.
const MAX_QUERIES: usize = 4;
/// What these give now says nothing of when the job will run.
const CLOCKS: [&str; 2] = ["time", "currenttime"];

/// The `Requirements` of jobs that are not yet queued.
#[derive(Debug, Default)]
pub struct Needs {
    /// One job of each kind, by the part of its ad that matters.
    kinds: BTreeMap<String, Ad>,
    is_open: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Suited {
    /// Or as many as could be told.
    All,
    /// Those that some job would take.
    Only(BTreeSet<String>),
}

impl Needs {
    pub fn add(&mut self, job: &Ad) {
        if self.is_open {
            return;
        }
        let names = relevant::names(&[], &[job]);
        self.kinds.entry(excerpt(job, &names)).or_insert_with(|| job.clone());
        self.is_open = self.kinds.len() > MAX_KINDS || CLOCKS.iter().any(|it| names.contains(*it));
    }

    /// For a job whose ad cannot be known yet, and which may so take any machine.
    pub fn add_unknown(&mut self) {
        self.is_open = true;
    }

    /// Asks the pool. Only the jobs' side counts: a machine's `START` changes from hour to hour.
    pub fn suited(&self) -> Result<Suited, PoolError> {
        if self.is_open || self.kinds.is_empty() {
            return Ok(Suited::All);
        }
        let jobs: Vec<&Ad> = self.kinds.values().collect();
        let (slots, names) = empty_slots(&jobs)?;
        let offers = Offers::new(slots.iter().map(|(machine, ad)| (&**machine, ad)), &names);
        let (listed, mut suited) = (offers.listed()?, BTreeSet::new());
        for job in jobs {
            suited.extend(offers.matching(&excerpt(job, &names), &listed)?);
        }
        let is_all = slots.iter().all(|(machine, _)| suited.contains(machine));
        Ok(if is_all { Suited::All } else { Suited::Only(suited) })
    }
}

/// Every machine's slots, sleepers' included, and the names that can decide a match with them.
fn empty_slots(jobs: &[&Ad]) -> Result<(Vec<(String, Ad)>, Names), PoolError> {
    let (mut slots, mut names) = (Vec::new(), relevant::names(&[], jobs));
    for _ in 0..MAX_QUERIES {
        let totals: Vec<String> = names.iter().map(|name| total_of(name)).collect();
        let fetched = names.iter().chain(&totals).map(String::as_str);
        let fetched = fetched.chain(["machine", "partitionableslot"]);
        let shown = status::ads(status::SLOTS, "DynamicSlot =!= true", fetched)?;
        let named = |ad: Ad| Some((ad.string("Machine")?, emptied(ad, &names)));
        slots = shown.into_iter().filter_map(named).collect();
        let ads: Vec<&Ad> = slots.iter().map(|(_, ad)| ad).collect();
        let reached = relevant::names(&ads, jobs);
        if reached == names {
            break;
        }
        names = reached;
    }
    Ok((slots, names))
}

/// The slot with no job on it, and willing to take any.
fn emptied(mut slot: Ad, names: &Names) -> Ad {
    if slot.boolean("PartitionableSlot") == Some(true) {
        for name in names {
            if let Some(total) = slot.expression(&total_of(name)).map(str::to_owned) {
                slot = slot.with(name, total);
            }
        }
    }
    slot.with("Requirements", "true".to_owned())
}

/// A partitionable slot has what is left of a resource under its name, and the whole under this.
fn total_of(resource: &str) -> String {
    format!("totalslot{resource}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_slot_is_judged_by_all_that_it_has() {
        let full = "PartitionableSlot = true\nCpus = 0\nTotalSlotCpus = 8\nMemory = 1\n\
                    TotalSlotMemory = 4096\nArch = \"X86_64\"\nRequirements = KeyboardIdle > 900";
        let names = ["arch", "cpus", "memory", "requirements"].map(str::to_owned).into();
        assert_eq!(
            excerpt(&emptied(Ad::parse(full), &names), &names),
            "arch = \"X86_64\"\ncpus = 8\nmemory = 4096\nrequirements = true\n"
        );
    }

    #[test]
    fn jobs_are_of_one_kind_unless_their_requirements_lead_to_a_difference() {
        let mut needs = Needs::default();
        for (proc, site) in ["a", "a", "b"].iter().enumerate() {
            let job = format!("Requirements = Site == Want\nWant = \"{site}\"\nProcId = {proc}");
            needs.add(&Ad::parse(&job));
        }
        assert_eq!((needs.kinds.len(), needs.is_open), (2, false));
    }

    #[test]
    fn a_job_that_waits_for_its_time_rules_no_machine_out() {
        let mut needs = Needs::default();
        needs.add(&Ad::parse("Requirements = time() >= DeferralTime\nDeferralTime = 4000000000"));
        assert_eq!(needs.suited().unwrap(), Suited::All);
    }
}
