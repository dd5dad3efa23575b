//! One attempt as one kind of file shows it, or as several do once they are merged.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Outcome, Timestamp};
use serde::{Deserialize, Deserializer, Serialize};

use crate::attributes::Attributes;
use crate::snapshot::Snapshot;

/// Keeps one copy of each name, since a million attempts share a few thousand.
#[derive(Default)]
pub(super) struct Names(HashSet<Arc<str>>);

impl Names {
    pub fn get(&mut self, name: &str) -> Option<Arc<str>> {
        if name.is_empty() {
            return None;
        }
        Some(self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        }))
    }
}

/// Straight from the sorter's bytes. Serde would go by way of a `String`.
fn name<'de, D: Deserializer<'de>>(bytes: D) -> Result<Option<Arc<str>>, D::Error> {
    Ok(Option::<&str>::deserialize(bytes)?.map(Arc::from))
}

/// The kinds of record, from the one whose times are preferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Kind {
    Event,
    Epoch,
    JobAd,
    Startd,
}

/// Where and when a job was submitted, which tells apart jobs with one number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Origin {
    #[serde(deserialize_with = "name")]
    pub schedd: Option<Arc<str>>,
    pub submitted: Option<Timestamp>,
}

/// What is known of whose job it is.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Identity {
    /// By `GlobalJobId` and `QDate`.
    pub in_ads: Option<Origin>,
    /// By the submit event, which names a host and not a schedd.
    pub in_log: Option<Origin>,
    #[serde(deserialize_with = "name")]
    pub user: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub group: Option<Arc<str>>,
}

impl Identity {
    pub fn owned(ad: &impl Attributes, names: &mut Names) -> Self {
        let user = ad.string("User").or_else(|| ad.string("Owner"));
        // AccountingGroup is the group, a dot and the user.
        let joined = || Some(ad.string("AccountingGroup")?.rsplit_once('.')?.0.to_owned());
        let group = ad.string("AcctGroup").or_else(joined);
        let mut name = |name: Option<String>| names.get(&name?);
        Self { user: name(user), group: name(group), ..Self::default() }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.in_ads.as_ref().or(self.in_log.as_ref())
    }

    /// Whether the two are one job. `None` if what is known does not say.
    pub fn same_job(&self, other: &Self) -> Option<bool> {
        if let (Some(one), Some(other)) = (&self.in_ads, &other.in_ads) {
            return Some(one == other);
        }
        if let (Some(one), Some(other)) = (&self.in_log, &other.in_log) {
            return Some(one == other);
        }
        let ads = self.in_ads.as_ref().or(other.in_ads.as_ref())?;
        let log = self.in_log.as_ref().or(other.in_log.as_ref())?;
        let apart = ads.submitted?.distance(log.submitted?);
        // A log that is too old for aliases names its host by address.
        let log_host = log.schedd.as_deref().filter(|host| !host.contains(':'));
        match ads.schedd.as_deref().zip(log_host).map(|(name, host)| same_host(name, host)) {
            // A large cluster's submit events are written long after its QDate.
            Some(true) => (apart <= Duration::from_secs(3600)).then_some(true),
            Some(false) => (apart > ROUNDING).then_some(false),
            None => (apart <= ROUNDING).then_some(true),
        }
    }

    pub fn fill_from(&mut self, other: &Self) {
        fill(&mut self.in_ads, &other.in_ads);
        fill(&mut self.in_log, &other.in_log);
        fill(&mut self.user, &other.user);
        fill(&mut self.group, &other.group);
    }
}

/// Where an attempt ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    #[serde(deserialize_with = "name")]
    pub node: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub address: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub slot: Option<Arc<str>>,
}

impl Place {
    /// From a slot's name, `slot1@node`, and a daemon's address, `<10.0.0.1:9618?alias=node>`.
    pub fn read(slot: Option<&str>, contact: Option<&str>, names: &mut Names) -> Self {
        let contact = contact.and_then(|text| Some(text.strip_prefix('<')?.split_once('>')?.0));
        let mut parts = contact.into_iter().flat_map(|contact| contact.split(['?', '&']));
        let address = parts.next();
        let alias = parts.find_map(|part| part.strip_prefix("alias="));
        let node = slot.and_then(|name| name.rsplit('@').next()).or(alias);
        let slot = slot.and_then(|name| Some(name.split_once('@')?.0));
        let mut name = |name: Option<&str>| names.get(name?);
        Self { node: name(node), address: name(address), slot: name(slot) }
    }

    /// `None` if the two have nothing to compare.
    pub fn same(&self, other: &Self) -> Option<bool> {
        if self.slot.as_ref().zip(other.slot.as_ref()).is_some_and(|(one, other)| one != other) {
            return Some(false);
        }
        let by_name = self.node.as_deref().zip(other.node.as_deref()).map(|(a, b)| same_host(a, b));
        let by_address = self.address.as_ref().zip(other.address.as_ref()).map(|(a, b)| a == b);
        by_name.max(by_address)
    }
}

/// Whether two names, each perhaps `daemon@host` and perhaps without its domain, are one host's.
fn same_host(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.rsplit('@').next().unwrap_or(name).split('.'));
    one.zip(other).all(|(one, other)| one.eq_ignore_ascii_case(other))
}

/// What an attempt was given and used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Usage {
    pub requested_cores: Option<u32>,
    pub provisioned_cores: Option<u32>,
    pub cpu: Option<Duration>,
}

impl Usage {
    pub fn fill_from(&mut self, other: &Self) {
        fill(&mut self.requested_cores, &other.requested_cores);
        fill(&mut self.provisioned_cores, &other.provisioned_cores);
        fill(&mut self.cpu, &other.cpu);
    }
}

/// How far a file's word on an outcome can be trusted, from the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Proof {
    /// The file knows only that the attempt was interrupted.
    None,
    /// An eviction event, which a hold or a removal also begins with.
    Eviction,
    Stated,
}

/// A job's ad, and its count and total time of the runs before the one that it describes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct JobAd {
    pub snapshot: Snapshot,
    pub earlier: (u32, Duration),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub identity: Identity,
    pub place: Place,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    /// By events or the startd. The schedd's ads are judged once the whole job is known.
    pub outcome: Option<(Proof, Outcome)>,
    /// An event shows that the job stayed in the queue, though it may have run to its exit.
    pub requeued: bool,
    pub usage: Usage,
    pub checkpoint: Option<Timestamp>,
    /// Which of the job's attempts HTCondor counted it as, or 0.
    pub number: u32,
    pub epoch: Option<Box<Snapshot>>,
    pub job_ad: Option<Box<JobAd>>,
}

impl Sighting {
    pub fn new(identity: Identity, place: Place, start: Timestamp) -> Self {
        Self {
            identity,
            place,
            start,
            end: None,
            outcome: None,
            requeued: false,
            usage: Usage::default(),
            checkpoint: None,
            number: 0,
            epoch: None,
            job_ad: None,
        }
    }

    /// Takes from `other` what this one lacks, and its outcome if that is better proven.
    pub fn absorb(&mut self, other: Self) {
        self.identity.fill_from(&other.identity);
        self.usage.fill_from(&other.usage);
        // A slot's name gives the node's own name, where an address gives only an alias.
        if self.place.node.is_none() || (self.place.slot.is_none() && other.place.slot.is_some()) {
            self.place.node = other.place.node;
        }
        fill(&mut self.place.address, &other.place.address);
        fill(&mut self.place.slot, &other.place.slot);
        fill(&mut self.end, &other.end);
        self.checkpoint = self.checkpoint.max(other.checkpoint);
        self.requeued |= other.requeued;
        self.number = self.number.max(other.number);
        if other.outcome.map(|(proof, _)| proof) > self.outcome.map(|(proof, _)| proof) {
            self.outcome = other.outcome;
        }
        self.epoch = self.epoch.take().or(other.epoch);
        self.job_ad = self.job_ad.take().or(other.job_ad);
    }
}

/// How far two files' dates for one moment differ, through rounding and the time to write them.
pub(super) const ROUNDING: Duration = Duration::from_secs(2);

fn fill<T: Clone>(value: &mut Option<T>, other: &Option<T>) {
    if value.is_none() {
        value.clone_from(other);
    }
}
