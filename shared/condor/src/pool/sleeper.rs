//! A sleeping machine's slot ads, as they will be once it is awake, open and empty.

use std::collections::BTreeMap;
use std::sync::Arc;

use roost_model::Timestamp;

use super::{CLOSED_UNTIL, OFFLINE_SINCE, PoolError, now, status};
use crate::Ad;

/// When the ads were taken, in seconds since 1970.
const CAPTURED_AT: &str = "RoostCapturedAt";
/// Ads that outlive a Roost that was removed go after a month. One that runs renews them.
const LIFETIME_SECONDS: &str = "2592000";

/// What a machine at rest reports. HTCondor's own hibernation assumes the same.
const AT_REST: [(&str, &str); 12] = [
    ("Offline", "true"),
    ("ClassAdLifetime", LIFETIME_SECONDS),
    ("State", "\"Unclaimed\""),
    ("Activity", "\"Idle\""),
    ("LoadAvg", "0.0"),
    ("CondorLoadAvg", "0.0"),
    ("TotalLoadAvg", "0.0"),
    ("TotalCondorLoadAvg", "0.0"),
    ("KeyboardIdle", "2147483647"),
    ("ConsoleIdle", "2147483647"),
    ("CurrentRank", "0.0"),
    // The negotiator's default ranking would else give a small sleeper a job in every cycle, and
    // never a larger machine that is awake and free.
    ("Rank", "-1000"),
];

/// What belongs to a claim, to the closing of the node, or to the ad's stay in the pool.
const PASSING: [&str; 24] = [
    CLOSED_UNTIL,
    OFFLINE_SINCE,
    "AccountingGroup",
    "AcctGroup",
    "Catalogs",
    "ClientMachine",
    "ConcurrencyLimits",
    "GlobalJobId",
    "JobId",
    "JobStart",
    "PublicClaimId",
    "QDate",
    "RemoteGroup",
    "RemoteOwner",
    "RemoteScheddName",
    "RemoteUser",
    "User",
    "AuthenticatedIdentity",
    "AuthenticationMethod",
    "LastHeardFrom",
    "MachineLastMatchTime",
    "MachineMatchCount",
    "OfflineMatches",
    "UpdateSequenceNumber",
];

/// Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sleeper {
    machine: String,
    captured_at: Timestamp,
    text: Arc<str>,
}

impl Sleeper {
    /// Takes the ads of a machine that is about to sleep, or `None` if the pool has none.
    pub fn capture(machine: &str) -> Result<Option<Self>, PoolError> {
        let in_pool = status::slots_in_pool(machine)?;
        // The pool's copy can be minutes old, but a firewall may leave nothing better.
        let fresh = status::slots_at_source(machine, Ad::parse_all(&in_pool).iter());
        Ok(Self::from_slots(&fresh.unwrap_or(in_pool), now()))
    }

    /// Reads what [`Self::text`] gave.
    pub fn from_text(text: &str) -> Option<Self> {
        let first = Ad::parse(text.split("\n\n").next()?);
        let captured_at = crate::date(first.integer(CAPTURED_AT)?)?;
        Some(Self { machine: first.string("Machine")?, captured_at, text: text.into() })
    }

    /// The offline ads in long form, for the caller to keep while the machine sleeps.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The machine's name as HTCondor knows it.
    pub fn machine(&self) -> &str {
        &self.machine
    }

    pub(super) fn from_slots(slots: &str, now: Timestamp) -> Option<Self> {
        let offline = slots.split("\n\n").filter_map(|slot| offline_ad(slot, now));
        Self::from_text(&offline.collect::<String>())
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator("\n\n")
    }

    /// Whether an ad in the pool was sent after the machine had reopened. Until the moment it
    /// sleeps, a closed machine goes on sending ads that say it is closed.
    pub(super) fn is_refuted_by(&self, ad: &Ad) -> bool {
        let heard = ad.integer("LastHeardFrom").unwrap_or(0);
        let sent = ad.real("MyCurrentTime").unwrap_or(heard as f64);
        ad.boolean("Offline") != Some(true)
            && heard > self.captured_at.seconds()
            && ad.real(CLOSED_UNTIL).is_none_or(|until| until <= sent)
    }
}

/// Ends in a blank line. A dynamic slot has none, since it goes with its claim.
fn offline_ad(slot: &str, now: Timestamp) -> Option<String> {
    let ad = Ad::parse(slot);
    if ad.string("Name").is_none() || ad.boolean("DynamicSlot") == Some(true) {
        return None;
    }
    let mut set: BTreeMap<String, String> =
        AT_REST.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    set.insert(CAPTURED_AT.into(), now.seconds().to_string());
    if ad.expression("Unhibernate").is_none() {
        set.insert("Unhibernate".into(), "MY.MachineLastMatchTime =!= undefined".into());
    }
    set.extend(running_clock(&ad).into_iter().flatten());
    if ad.boolean("PartitionableSlot") == Some(true) {
        set.insert("NumDynamicSlots".into(), "0".into());
        let resources = ad.string("MachineResources").unwrap_or("Cpus Memory Disk".into());
        for resource in resources.split_whitespace() {
            if let Some(total) = ad.real(&format!("TotalSlot{resource}")) {
                set.insert(resource.into(), format!("{}", total.floor()));
            }
        }
    }
    let stays = |line: &&str| {
        line.split_once(" = ").is_some_and(|(name, value)| {
            let mut replaced = PASSING.into_iter().chain(set.keys().map(String::as_str));
            let of_children = name.starts_with("Child") && value.starts_with('{');
            !of_children && !replaced.any(|other| other.eq_ignore_ascii_case(name))
        })
    };
    let kept = slot.lines().filter(stays).map(|line| format!("{line}\n"));
    let added = set.iter().map(|(name, value)| format!("{name} = {value}\n"));
    Some(kept.chain(added).chain(["\n".into()]).collect())
}

/// Keeps the machine's local time going, for a policy that takes jobs only at night.
fn running_clock(ad: &Ad) -> Option<[(String, String); 2]> {
    let minute_of_week =
        ad.integer("ClockDay")?.checked_mul(1440)?.checked_add(ad.integer("ClockMin")?)?;
    let offset = minute_of_week.checked_sub(ad.integer("MyCurrentTime")? / 60)?.rem_euclid(10080);
    let minutes = format!("(time() / 60 + {offset})");
    Some([
        ("ClockMin".into(), format!("{minutes} % 1440")),
        ("ClockDay".into(), format!("{minutes} / 1440 % 7")),
    ])
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const CAPTURED: i64 = 1_798_179_570;

    /// What the pool may still show of a machine whose last job has just left.
    const STALE: &str = r#"Name = "slot1@w1"
Machine = "w1"
PartitionableSlot = true
MachineResources = "Cpus Memory Disk Swap GPUs"
Cpus = 0
TotalSlotCpus = 8
Disk = 10
TotalSlotDisk = 77282636.0
GPUs = 0
TotalSlotGPUs = 2
ChildCpus = { 8 }
LoadAvg = 7.5
ClockDay = 5
ClockMin = 439
MyCurrentTime = 1798179560
Start = time() >= (RoostClosedUntil ?: 0)
roostcloseduntil = 1798179680

Name = "slot1_1@w1"
Machine = "w1"
DynamicSlot = true

Name = "slot2@w1"
Machine = "w1"
Cpus = 1
State = "Claimed"
RemoteOwner = "alice@pool.test"
Unhibernate = false

"#;

    pub fn sleeper(machine: &str) -> Sleeper {
        let slots = STALE.replace("w1", machine);
        Sleeper::from_slots(&slots, Timestamp::from_seconds(CAPTURED)).unwrap()
    }

    #[test]
    fn the_ads_are_those_of_the_open_and_empty_machine() {
        let sleeper = sleeper("w1");
        let [partitionable, fixed] = Ad::parse_all(sleeper.text()).try_into().unwrap();
        let whole = ["Cpus", "Disk", "GPUs"].map(|name| partitionable.integer(name).unwrap());
        assert_eq!(whole, [8, 77_282_636, 2]);
        assert_eq!(partitionable.real("LoadAvg"), Some(0.0));
        assert_eq!(partitionable.expression("RoostClosedUntil"), None);
        assert_eq!(partitionable.expression("ChildCpus"), None);
        assert_eq!(partitionable.expression("Start"), Some("time() >= (RoostClosedUntil ?: 0)"));
        assert_eq!(fixed.string("State").unwrap(), "Unclaimed");
        assert_eq!(fixed.expression("RemoteOwner"), None);
        assert_eq!(fixed.boolean("Offline"), Some(true));
        assert_eq!([&partitionable, &fixed].map(|ad| ad.integer("Rank")), [Some(-1000); 2]);
        assert_eq!(fixed.boolean("Unhibernate"), Some(false));
        assert_eq!(Sleeper::from_text(sleeper.text()), Some(sleeper));
    }

    #[test]
    fn the_machines_clock_runs_on_in_its_own_zone() {
        // 1970 began on a Thursday, four days into HTCondor's week, and the zone is UTC+1.
        let ad = Ad::parse(sleeper("w1").slots().next().unwrap());
        assert_eq!(ad.expression("ClockMin"), Some("(time() / 60 + 5820) % 1440"));
    }

    #[test]
    fn text_that_holds_no_slot_is_no_sleeper() {
        assert_eq!(Sleeper::from_slots("", Timestamp::from_seconds(CAPTURED)), None);
        assert_eq!(Sleeper::from_text(STALE), None);
    }
}
