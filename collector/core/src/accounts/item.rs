//! One attempt's part in some time, priced: all that a report says of it.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{Energy, JobId, Period, Timestamp};
use serde::{Deserialize, Serialize};

use super::labels::Labels;
use super::{AttemptAccount, JobKey, Total};

/// What an item is filtered, grouped and ordered by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head<Text> {
    pub labels: Labels<Text>,
    pub node: Text,
    /// `None` while its job is unknown.
    pub job: Option<JobId>,
    pub submitted: Option<Timestamp>,
    pub start: Timestamp,
}

/// What only a row by attempt shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts<Text> {
    pub number: Option<u64>,
    /// In microseconds from the start, which a clock that stepped may put after it.
    lasted: Option<i64>,
    /// Only HTCondor's records tell of it.
    pub is_logged: bool,
    /// It sums several runs, and so has no number, dates or outcome of its own.
    pub is_summed: bool,
    pub slot: Text,
    pub note: Option<Text>,
    pub cores: Option<u32>,
    pub gpus: Option<u32>,
    pub checkpoint: Option<Timestamp>,
    pub memory_mib: Option<u32>,
    pub memory_used_mib: Option<u32>,
    /// Its idle, active and GPU energy.
    pub energies: [Energy; 3],
    pub cpu: Option<Duration>,
}

/// An attempt's part in a report. The parts of several days add up to that of their period.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub head: Head<Arc<str>>,
    /// The time that was asked about, and the start of the stretch of it that this item covers.
    pub window: Period,
    pub since: Timestamp,
    /// Some of the attempt's life lies outside the window.
    pub is_clipped: bool,
    pub total: Total,
    pub facts: Option<Facts<Arc<str>>>,
}

impl<Text> Head<Text> {
    pub(super) fn map<'a, New>(&'a self, mut new: impl FnMut(&'a Text) -> New) -> Head<New> {
        let (labels, node) = (self.labels.map(&mut new), new(&self.node));
        Head { labels, node, job: self.job, submitted: self.submitted, start: self.start }
    }
}

impl<'a> Head<&'a str> {
    /// The same for every part of the attempt.
    pub fn of(account: &'a AttemptAccount) -> Self {
        Self {
            labels: Labels::of(account),
            node: account.node.as_str(),
            job: account.attempt.job.as_ref().map(|job| job.id),
            submitted: account.place.and_then(|place| place.submitted),
            start: account.attempt.start,
        }
    }

    /// What tells its job from any other of the same number, or `None` while the job is unknown.
    pub fn key(&self) -> Option<JobKey> {
        let (schedd, user) = (self.labels.schedd?.to_owned(), self.labels.user?.to_owned());
        Some(JobKey { schedd, id: self.job?, submitted: self.submitted, user })
    }
}

impl<Text> Facts<Text> {
    pub(super) fn map<New>(self, mut new: impl FnMut(Text) -> New) -> Facts<New> {
        Facts {
            number: self.number,
            lasted: self.lasted,
            is_logged: self.is_logged,
            is_summed: self.is_summed,
            slot: new(self.slot),
            note: self.note.map(new),
            cores: self.cores,
            gpus: self.gpus,
            checkpoint: self.checkpoint,
            memory_mib: self.memory_mib,
            memory_used_mib: self.memory_used_mib,
            energies: self.energies,
            cpu: self.cpu,
        }
    }
}

impl<'a> Facts<&'a str> {
    pub(super) fn of(account: &'a AttemptAccount, part: Period) -> Self {
        let (attempt, logged, usage) = (&account.attempt, account.logged(), account.usage(part));
        Self {
            number: account.place.map(|place| place.number),
            lasted: attempt.end.as_ref().map(|end| end.at.micros() - attempt.start.micros()),
            is_logged: logged.is_some(),
            is_summed: logged.is_some_and(|logged| logged.untold.is_some()),
            slot: &attempt.slot,
            note: logged.and_then(|logged| logged.note.as_deref()),
            cores: account.cores(),
            gpus: account.gpus(),
            checkpoint: account.checkpoint,
            memory_mib: account.details.footprint.memory_mib,
            memory_used_mib: account.details.footprint.memory_used_mib,
            energies: [usage.idle, usage.active, usage.gpu],
            cpu: account.cpu(part),
        }
    }
}

impl Item {
    /// The attempt's part in `window`, if it has one.
    pub fn of(account: &AttemptAccount, window: Period) -> Option<Self> {
        Some(Self::new(account, (window, window), Total::of(account, window)?))
    }

    /// The attempt's `total` in a `part` of `window`.
    pub fn new(account: &AttemptAccount, (window, part): (Period, Period), total: Total) -> Self {
        Self {
            head: Head::of(account).map(|&text| text.into()),
            window,
            since: part.since,
            is_clipped: account.is_clipped_by(window),
            total,
            facts: Some(Facts::of(account, part).map(Arc::from)),
        }
    }

    /// With its texts borrowed.
    pub fn head(&self) -> Head<&str> {
        self.head.map(|text| &**text)
    }

    /// When the attempt ended, if it has, and the item has its facts.
    pub fn end(&self) -> Option<Timestamp> {
        Some(Timestamp::from_micros(self.head.start.micros() + self.facts.as_ref()?.lasted?))
    }

    /// As a part of its job's total.
    pub fn total_by_job(&self) -> Total {
        let latest = Some((self.head.start, self.head.labels.outcome));
        Total { latest, is_clipped: self.is_clipped, ..self.total }
    }

    /// Adds `later`, if that is the same attempt's part in a later stretch. Says whether it was.
    #[must_use]
    pub fn absorb(&mut self, later: &Self) -> bool {
        let (Some(own), Some(more)) = (&mut self.facts, &later.facts) else { return false };
        let is_same = self.since < later.since
            && (&self.head, self.window) == (&later.head, later.window)
            && (own.number, own.lasted, &own.slot) == (more.number, more.lasted, &more.slot);
        if is_same {
            own.energies.iter_mut().zip(more.energies).for_each(|(sum, more)| *sum += more);
            own.cpu = own.cpu.into_iter().chain(more.cpu).reduce(|sum, more| sum + more);
            self.total += later.total;
            self.since = later.since;
        }
        is_same
    }
}
