//! What the broker knows of its open agreements and their clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use roost_link::broker::{Progress, Report};
use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{AgreementId, JobState, Offence, Rules, Submission, Task};
use serde::{Deserialize, Serialize};

use crate::attributes::Attributes;

#[derive(Debug, Default)]
pub struct Records {
    pub agreements: Tracked<AgreementId, Held>,
    pub clusters: Tracked<u32, Cluster>,
    pub site: Site,
    /// Not yet saved.
    pub reports: Vec<Report>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// As the collector last gave them.
    pub rules: Rules,
    /// The newest record of HTCondor's history that has been read.
    pub read_up_to: Option<JobId>,
    /// Whether the history has been looked at. What was in it by then is not ours to follow.
    pub has_read_history: bool,
    /// One for each job that was held or removed in the last hour.
    pub sanctions: Vec<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Held {
    pub submission: Submission,
    /// The Unix account.
    pub owner: String,
    /// The process that is submitting its jobs. While there is one, clusters may claim it.
    pub submitter: Option<i32>,
    pub has_had_jobs: bool,
    /// It is kept after this for as long as a job of its lingers in the queue.
    pub is_closed: bool,
    /// Whether it was adopted with no excuse, such as that the broker was down.
    pub is_unbrokered: bool,
    /// A DAG's nodes that have been reported, but are not yet in the terms.
    pub new_tasks: Vec<Task>,
    pub risk: Option<String>,
    pub is_risk_told: bool,
}

impl Held {
    pub fn new(submission: Submission, owner: &str) -> Self {
        Self {
            submission,
            owner: owner.to_owned(),
            submitter: None,
            has_had_jobs: false,
            is_closed: false,
            is_unbrokered: false,
            new_tasks: Vec::new(),
            risk: None,
            is_risk_told: false,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Cluster {
    pub agreement: AgreementId,
    /// The DAG node's name, or empty. `None` if its jobs need no worker.
    pub task: Option<String>,
    /// Those still in the queue, by their numbers.
    pub jobs: BTreeMap<u32, JobState>,
    /// Whether the schedd may yet materialise more.
    pub is_factory: bool,
    /// What its ads are known to hold of the agreement.
    pub applied: Attributes,
    pub suspects: BTreeMap<u32, Suspect>,
}

/// A job whose owner has been warned.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub offence: Offence,
    pub warned: Timestamp,
    pub kept_until: Option<Timestamp>,
    /// Whether its ad has the warning.
    pub is_shown: bool,
}

impl Suspect {
    /// A job that bypassed the broker is mended by submitting it again.
    pub fn can_be_kept(&self) -> bool {
        self.offence != Offence::Unbrokered
    }
}

impl Records {
    pub fn report(&mut self, id: AgreementId, at: Timestamp, trigger: &str, progress: Progress) {
        let trigger = trigger.to_owned();
        self.reports.push(Report::Progress { agreement: id, at, trigger, progress });
    }
}

/// A map that remembers which of its entries have changed since they were saved.
#[derive(Debug)]
pub struct Tracked<K, V> {
    entries: BTreeMap<K, V>,
    pub changed: BTreeSet<K>,
}

impl<K, V> Default for Tracked<K, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), changed: BTreeSet::new() }
    }
}

impl<K, V> Deref for Tracked<K, V> {
    type Target = BTreeMap<K, V>;
    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<K: Ord + Copy, V> Tracked<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        self.changed.insert(key);
        self.entries.insert(key, value);
    }

    pub fn remove(&mut self, key: K) {
        self.changed.insert(key);
        self.entries.remove(&key);
    }

    /// Does nothing if there is no such entry.
    pub fn edit<T>(&mut self, key: K, change: impl FnOnce(&mut V) -> T) -> Option<T> {
        let entry = self.entries.get_mut(&key)?;
        self.changed.insert(key);
        Some(change(entry))
    }
}
