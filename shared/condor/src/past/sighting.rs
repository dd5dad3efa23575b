//! One attempt as one kind of file shows it, or as several do once they are merged.

use std::sync::Arc;
use std::time::Duration;

use roost_model::matching::{self, Dating, JobIdentity, Run};
use roost_model::{Exit, Footprint, Outcome, Timestamp};
use serde::{Deserialize, Deserializer, Serialize};

use super::record::Record;
use crate::attributes::Attributes;
use crate::snapshot::Snapshot;

/// An empty name is none.
pub(super) fn named(text: Option<&str>) -> Option<Arc<str>> {
    text.filter(|text| !text.is_empty()).map(Arc::from)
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
    #[serde(deserialize_with = "name")]
    pub project: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub group_user: Option<Arc<str>>,
}

impl Identity {
    pub fn owned(ad: &Record) -> Self {
        let user = named(ad.text("User").or_else(|| ad.text("Owner")).as_deref());
        // AccountingGroup is the group, a dot and the user.
        let joined = || named(Some(ad.text("AccountingGroup")?.rsplit_once('.')?.0));
        let group = ad.text("AcctGroup").map_or_else(joined, |group| named(Some(&group)));
        let project = named(ad.project().as_deref());
        let group_user = named(crate::details::group_user(ad).as_deref());
        Self { in_ads: None, in_log: None, user, group, project, group_user }
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.in_ads.as_ref().or(self.in_log.as_ref())
    }

    /// Whether the two are one job. `None` if what is known does not say.
    pub fn same_job(&self, other: &Self) -> Option<bool> {
        self.to_match().same(&other.to_match())
    }

    fn to_match(&self) -> JobIdentity<'_> {
        let [in_ads, in_log] = [&self.in_ads, &self.in_log].map(|origin| {
            let Origin { schedd, submitted } = origin.as_ref()?;
            Some(matching::Origin { schedd: schedd.as_deref(), submitted: *submitted })
        });
        JobIdentity { user: self.user.as_deref(), in_ads, in_log }
    }

    pub fn fill_from(&mut self, other: &Self) {
        fill(&mut self.in_ads, &other.in_ads);
        fill(&mut self.in_log, &other.in_log);
        fill(&mut self.user, &other.user);
        fill(&mut self.group, &other.group);
        fill(&mut self.project, &other.project);
        fill(&mut self.group_user, &other.group_user);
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
    pub fn read(slot: Option<&str>, contact: Option<&str>) -> Self {
        let contact = contact.and_then(|text| Some(text.strip_prefix('<')?.split_once('>')?.0));
        let mut parts = contact.into_iter().flat_map(|contact| contact.split(['?', '&']));
        let address = named(parts.next());
        let alias = || parts.find_map(|part| part.strip_prefix("alias="));
        let node = named(slot.and_then(|name| name.rsplit('@').next()).or_else(alias));
        Self { node, address, slot: named(slot.and_then(|name| Some(name.split_once('@')?.0))) }
    }
}

/// One of the machines of a parallel job's run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Rank {
    pub number: u32,
    /// When the whole run began, by the kind of file that shows it.
    pub run: Timestamp,
}

/// Why something that looks like an attempt drew nothing on the pool's workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum OffWorkers {
    /// It ran on the submit host or a grid, or only mirrors the job that a router made of it.
    Run,
    /// Its universe shows that all of the job's runs did.
    Job,
}

/// The inputs that gave something, by their places in the order of reading.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Inputs(pub Vec<usize>);

impl Inputs {
    pub fn add(&mut self, more: &Self) {
        for input in &more.0 {
            if let Err(at) = self.0.binary_search(input) {
                self.0.insert(at, *input);
            }
        }
    }
}

/// What an attempt was given and used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Usage {
    pub requested_cores: Option<u32>,
    pub provisioned_cores: Option<u32>,
    pub gpus: Option<u32>,
    pub has_computed_gpus: bool,
    pub cpu: Option<Duration>,
    pub footprint: Footprint,
    pub slot_mib: Option<u32>,
    /// Unless the attempt completed, this may be an earlier one's.
    pub exit: Option<Exit>,
}

impl Usage {
    pub fn footprint(&self) -> Footprint {
        crate::details::with_slot(self.footprint, self.slot_mib)
    }

    pub fn fill_from(&mut self, other: &Self) {
        fill(&mut self.requested_cores, &other.requested_cores);
        fill(&mut self.provisioned_cores, &other.provisioned_cores);
        fill(&mut self.gpus, &other.gpus);
        self.has_computed_gpus |= other.has_computed_gpus;
        fill(&mut self.cpu, &other.cpu);
        self.footprint = self.footprint.or(other.footprint);
        fill(&mut self.slot_mib, &other.slot_mib);
        fill(&mut self.exit, &other.exit);
    }
}

/// How far a file's word on an outcome can be trusted, from the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Proof {
    /// The file knows only that the attempt was interrupted.
    None,
    /// The worker saw the job exit, after which the schedd may still have held it.
    Exit,
    /// An eviction event, which a hold or a removal also begins with.
    Eviction,
    Stated,
}

/// A job's ad, and its count and total time of the runs before the one that it describes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct JobAd {
    pub snapshot: Snapshot,
    pub earlier: (u32, Duration),
    /// How many machines each run takes, if it is a parallel job.
    pub ranks: Option<u32>,
    pub usage: Usage,
    pub inputs: Inputs,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Sighting {
    pub identity: Identity,
    pub place: Place,
    pub rank: Option<Rank>,
    pub off_workers: Option<OffWorkers>,
    /// Only a startd's history gives its dates.
    pub is_by_worker: bool,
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
    pub inputs: Inputs,
}

impl Sighting {
    pub fn new(identity: Identity, place: Place, start: Timestamp) -> Self {
        Self {
            identity,
            place,
            rank: None,
            off_workers: None,
            is_by_worker: false,
            start,
            end: None,
            outcome: None,
            requeued: false,
            usage: Usage::default(),
            checkpoint: None,
            number: 0,
            epoch: None,
            job_ad: None,
            inputs: Inputs::default(),
        }
    }

    pub fn run(&self) -> Run<'_> {
        let Place { node, address, slot } = &self.place;
        let (node, address, slot) = (node.as_deref(), address.as_deref(), slot.as_deref());
        Run {
            job: self.identity.to_match(),
            place: matching::Place { node, address, slot },
            rank: self.rank.map(|rank| rank.number),
            // A startd counts from an ad that may lag behind the schedd's.
            number: Some(self.number).filter(|&number| number > 0 && !self.is_by_worker),
            start: self.start,
            end: self.end,
            dating: match self.is_by_worker {
                true => Dating::Worker { ahead_micros: 0 },
                false => Dating::Schedd,
            },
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
        fill(&mut self.rank, &other.rank);
        fill(&mut self.end, &other.end);
        self.off_workers = self.off_workers.max(other.off_workers);
        self.inputs.add(&other.inputs);
        self.checkpoint = self.checkpoint.max(other.checkpoint);
        self.requeued |= other.requeued;
        self.number = self.number.max(other.number);
        if other.outcome.map(|(proof, _)| proof) > self.outcome.map(|(proof, _)| proof) {
            self.outcome = other.outcome;
        }
        self.epoch = self.epoch.take().or(other.epoch);
        match (&mut self.job_ad, other.job_ad) {
            (Some(own), Some(other)) => own.inputs.add(&other.inputs),
            (own @ None, other) => *own = other,
            (Some(_), None) => {}
        }
    }
}

fn fill<T: Clone>(value: &mut Option<T>, other: &Option<T>) {
    if value.is_none() {
        value.clone_from(other);
    }
}
