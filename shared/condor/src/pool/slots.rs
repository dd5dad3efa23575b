//! The slots that could take a job: those that are free now, and those of sleepers.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::power::{Capacity, Resources};

use super::relevant::Names;
use super::{CLOSED_UNTIL, OFFLINE_SINCE, PoolError, Sleeper, is_ours, status};
use crate::Ad;

/// What Roost itself reads of a slot.
const READ: [&str; 17] = [
    "machine",
    "cpus",
    "memory",
    "gpus",
    "partitionableslot",
    "backfillslot",
    "requirements",
    "remoteuser",
    "state",
    "activity",
    "enteredcurrentactivity",
    "offline",
    "lastheardfrom",
    "mycurrenttime",
    "machinelastmatchtime",
    CLOSED_UNTIL,
    OFFLINE_SINCE,
];

/// Leaves out most busy slots, but keeps one of each machine to show that it is awake.
const WANTED: &str = r#"Activity =?= "Idle" || Activity =?= "Benchmarking"
    || State =?= "Backfill" || (SlotID =?= 1 && DynamicSlot =!= true)"#;

/// A new claim is about to take one of the jobs that still count as idle.
const CLAIMING_SECONDS: i64 = 60;

#[derive(Default)]
pub struct Slots {
    /// By machine.
    pub free: BTreeMap<String, Vec<Ad>>,
    /// Those that wait, claimed, for the rest of a parallel job's slots. By machine.
    pub held: BTreeMap<String, Vec<Ad>>,
    /// The offline ads of Roost's that the pool holds, by machine.
    pub offline: BTreeMap<String, Vec<Ad>>,
}

impl Slots {
    /// Fetches the attributes in `names`, besides those that Roost reads.
    pub fn read(sleepers: &[Sleeper], names: &Names) -> Result<Self, PoolError> {
        let fetched: Names =
            names.iter().cloned().chain(READ.map(str::to_ascii_lowercase)).collect();
        let wanted = WANTED.replace('\n', "");
        let shown = status::ads(status::SLOTS, &wanted, fetched.iter().map(String::as_str))?;
        Ok(Self::new(shown, sleepers, &fetched))
    }

    fn new(shown: Vec<Ad>, sleepers: &[Sleeper], fetched: &Names) -> Self {
        let mut free: BTreeMap<String, Vec<Ad>> = BTreeMap::new();
        let mut offline: BTreeMap<String, Vec<Ad>> = BTreeMap::new();
        for ad in shown {
            let Some(machine) = ad.string("Machine") else { continue };
            if is_ours(&ad) {
                offline.entry(machine).or_default().push(ad);
            } else if ad.boolean("Offline") != Some(true) {
                free.entry(machine).or_default().push(ad);
            }
        }
        let mut asleep = BTreeSet::new();
        for sleeper in sleepers {
            let ads = free.entry(sleeper.machine().to_owned()).or_default();
            if !ads.iter().any(|ad| sleeper.is_refuted_by(ad)) {
                *ads = sleeper.slots().map(|slot| project(slot, fetched)).collect();
                asleep.insert(sleeper.machine());
            }
        }
        offline.retain(|machine, _| asleep.contains(machine.as_str()));
        let mut held: BTreeMap<String, Vec<Ad>> = BTreeMap::new();
        for (machine, ads) in &mut free {
            for ad in ads.extract_if(.., |ad| holder(ad).is_some()) {
                held.entry(machine.clone()).or_default().push(ad);
            }
            ads.retain(is_free);
        }
        free.retain(|_, ads| !ads.is_empty());
        Self { free, held, offline }
    }

    pub fn capacity(&self) -> Vec<Capacity> {
        let capacity = |(machine, ads): (&String, &Vec<Ad>)| {
            let ads = counted_once(ads);
            let of_kind = |partitionable: bool| {
                let is_kind =
                    |ad: &&Ad| ad.boolean("PartitionableSlot").unwrap_or(false) == partitionable;
                ads.iter().copied().filter(is_kind).map(resources).collect()
            };
            Capacity {
                machine: machine.clone(),
                partitionable: of_kind(true),
                fixed: of_kind(false),
            }
        };
        self.free.iter().map(capacity).collect()
    }
}

/// Backfill slots advertise the same cores as a machine's other slots, so only one set counts.
fn counted_once(slots: &[Ad]) -> Vec<&Ad> {
    let (backfill, primary): (Vec<&Ad>, Vec<&Ad>) =
        slots.iter().partition(|ad| ad.boolean("BackfillSlot") == Some(true));
    let cores = |ads: &[&Ad]| ads.iter().map(|ad| u64::from(resources(ad).cores)).sum::<u64>();
    if cores(&backfill) > cores(&primary) { backfill } else { primary }
}

fn project(slot: &str, names: &Names) -> Ad {
    let wanted = |line: &&str| {
        line.split_once(' ').is_some_and(|(name, _)| names.contains(&name.to_ascii_lowercase()))
    };
    Ad::parse(&slot.lines().filter(wanted).collect::<Vec<_>>().join("\n"))
}

fn is_free(ad: &Ad) -> bool {
    let is_new = || {
        let (entered, now) = (ad.integer("EnteredCurrentActivity"), ad.integer("MyCurrentTime"));
        now.zip(entered).is_some_and(|(now, then)| now.saturating_sub(then) < CLAIMING_SECONDS)
    };
    resources(ad).cores > 0
        && !is_out_of_service(ad)
        && match ad.string("State").as_deref() {
            Some("Unclaimed" | "Matched" | "Backfill") => true,
            Some("Claimed") => ad.string("Activity").as_deref() == Some("Idle") && is_new(),
            _ => false,
        }
}

/// A drained slot's `Requirements` are false, and a broken slot's are a text that says why.
pub fn is_out_of_service(slot: &Ad) -> bool {
    slot.boolean("Requirements") == Some(false) || slot.string("Requirements").is_some()
}

pub fn resources(ad: &Ad) -> Resources {
    let amount = |name| ad.real(name).unwrap_or(0.0);
    let (cores, gpus) = (amount("Cpus") as u32, amount("GPUs") as u32);
    Resources { cores, memory_mib: amount("Memory") as u64, gpus }
}

/// Followed by its schedd's name, this is the user of a claim for parallel jobs.
const SCHEDULER: &str = "DedicatedScheduler@";

/// The schedd that keeps this slot for its parallel jobs, if one does.
pub fn holder(slot: &Ad) -> Option<String> {
    let is = |name, value| slot.string(name).as_deref() == Some(value);
    let user =
        slot.string("RemoteUser").filter(|_| is("State", "Claimed") && is("Activity", "Idle"));
    Some(user?.strip_prefix(SCHEDULER)?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::sleeper::tests::{CAPTURED, sleeper};
    use super::*;

    #[test]
    fn capacity_is_what_is_free_now_or_will_be_on_waking() {
        let slot = |machine: &str, more: &str| {
            let usual = format!("State = \"Unclaimed\"\nCpus = 3\nMyCurrentTime = {CAPTURED}");
            Ad::parse(&format!("Machine = \"{machine}\"\n{usual}\n{more}"))
        };
        let claimed = |ago: i64| {
            let entered = CAPTURED - ago;
            format!("State = \"Claimed\"\nActivity = \"Idle\"\nEnteredCurrentActivity = {entered}")
        };
        let shown = vec![
            slot("asleep", "LastHeardFrom = 5"),
            slot("backfilled", "PartitionableSlot = true"),
            slot("backfilled", "PartitionableSlot = true\nBackfillSlot = true"),
            slot("broken", "Requirements = \"its volume could not be removed\""),
            slot("claiming", &claimed(2)),
            slot("data", "State = \"Claimed\"\nActivity = \"Busy\"\nCpus = 0"),
            slot("drained", "Requirements = false"),
            slot("gathered", &format!("{}\nRemoteUser = \"DedicatedScheduler@ap\"", claimed(2))),
            slot("full", "PartitionableSlot = true\nCpus = 0"),
            slot("hibernating", "Offline = true"),
            slot("kept", &claimed(600)),
            slot("owned", "State = \"Owner\""),
            slot("withdrawn", "Offline = true\nRoostOfflineSince = 5"),
            slot("woken", &format!("PartitionableSlot = true\nLastHeardFrom = {}", CAPTURED + 9)),
        ];
        let fetched = READ.map(str::to_ascii_lowercase).into();
        let slots = Slots::new(shown, &["asleep", "unlisted", "woken"].map(sleeper), &fetched);
        let cores = |all: &[Resources]| all.iter().map(|slot| slot.cores).collect::<Vec<_>>();
        let brief = |c: &Capacity| {
            format!("{} {:?} {:?}", c.machine, cores(&c.partitionable), cores(&c.fixed))
        };
        assert_eq!(
            slots.capacity().iter().map(brief).collect::<Vec<_>>(),
            [
                "asleep [8] [1]",
                "backfilled [3] []",
                "claiming [] [3]",
                "unlisted [8] [1]",
                "woken [3] []"
            ]
        );
        assert_eq!(Vec::from_iter(slots.held.keys()), ["gathered"]);
    }
}
