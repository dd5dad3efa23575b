//! One attempt as HTCondor recorded it.

use std::sync::Arc;
use std::time::Duration;

use roost_model::matching::{self, Dating, JobIdentity, Origin, Pair, Place, Run};
use roost_model::{Attempt, AttemptId, Details, Exit, JobId, Outcome, Period, Pue, Timestamp};
use serde::{Deserialize, Deserializer, Serialize};

use super::Draw;

/// What a record that looks like an attempt really is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Ran,
    /// It drew nothing on a worker. It is kept so that no other file can have it charged.
    OffWorkers,
    /// It only says that a record of this job had impossible dates, and is never kept.
    Damaged,
}

/// Runs that a job's ad counts and sums, with no node or times for any one of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untold {
    pub attempts: u32,
    /// They all began before this.
    pub before: Timestamp,
}

/// With one allocation, where serde would go by way of a `String`. It needs bytes to borrow.
fn name<'de, D: Deserializer<'de>>(bytes: D) -> Result<Option<Arc<str>>, D::Error> {
    Option::<&str>::deserialize(bytes).map(|name| name.map(Arc::from))
}

/// What the records do not say is `None`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    #[serde(deserialize_with = "name")]
    pub schedd: Option<Arc<str>>,
    pub job: JobId,
    pub submitted: Option<Timestamp>,
    #[serde(deserialize_with = "name")]
    pub user: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub group: Option<Arc<str>>,
    pub standing: Standing,
    /// 0 in an agent's word.
    pub number: u32,
    /// Which node of a parallel job it is.
    pub rank: Option<u32>,
    /// Another node stands for its run in counts. This is worked out on reading, and not stored.
    pub is_extra_rank: bool,
    #[serde(deserialize_with = "name")]
    pub node: Option<Arc<str>>,
    /// The startd's `address:port`.
    #[serde(deserialize_with = "name")]
    pub address: Option<Arc<str>>,
    #[serde(deserialize_with = "name")]
    pub slot: Option<Arc<str>>,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    /// False where the records show that it was interrupted, but not why.
    pub is_certain: bool,
    /// It completed, and its job was to run again all the same.
    pub is_retried: bool,
    /// Those that the job requested.
    pub cores: Option<u32>,
    pub gpus: Option<u32>,
    /// Its request for GPUs is an expression, so it may have held some even if `gpus` is unknown.
    pub has_computed_gpus: bool,
    pub cpu: Option<Duration>,
    pub details: Details,
    /// The code or the signal with which it completed.
    pub exit: Option<Exit>,
    /// The HEPScore23 of one core of its machine, in place of the ledger's.
    pub hs23: Option<f64>,
    pub checkpoint: Option<Timestamp>,
    /// Set if this stands for several runs, laid end to end from `start` to `end`.
    pub untold: Option<Untold>,
    pub draw: Option<Draw>,
    /// In place of the ledger's.
    pub pue: Option<Pue>,
    /// An admin brought it in, so it counts in reports.
    pub is_imported: bool,
    /// The files that brought it in, the first first.
    pub sources: Vec<Source>,
    /// The collector heard of it from its schedd, which alone gives it no energy.
    pub is_from_schedd: bool,
    /// How far the clock that dated it may be ahead of the schedd's.
    pub skew_micros: i64,
}

impl Recorded {
    /// A running attempt of which nothing else is known.
    pub fn new(job: JobId, start: Timestamp) -> Self {
        Self {
            schedd: None,
            job,
            submitted: None,
            user: None,
            group: None,
            standing: Standing::Ran,
            number: 0,
            rank: None,
            is_extra_rank: false,
            node: None,
            address: None,
            slot: None,
            start,
            end: None,
            outcome: Outcome::Running,
            is_certain: true,
            is_retried: false,
            cores: None,
            gpus: None,
            has_computed_gpus: false,
            cpu: None,
            details: Details::default(),
            exit: None,
            hs23: None,
            checkpoint: None,
            untold: None,
            draw: None,
            pue: None,
            is_imported: false,
            sources: Vec::new(),
            is_from_schedd: false,
            skew_micros: 0,
        }
    }

    /// An agent's attempt on the `machine` that HTCondor knows, to compare with HTCondor's records.
    /// That machine's clock was last seen `skew_micros` ahead.
    pub fn of_agent(attempt: &Attempt, machine: Option<&str>, skew_micros: i64) -> Option<Self> {
        let job = attempt.job.as_ref()?;
        Some(Self {
            schedd: Some(job.schedd.as_str().into()),
            submitted: job.submitted,
            user: Some(job.user.as_str().into()),
            group: job.group.as_deref().map(Arc::from),
            node: machine.map(Arc::from),
            end: attempt.end.as_ref().map(|end| end.at),
            outcome: attempt.end.as_ref().map_or(Outcome::Running, |end| end.exit.into()),
            skew_micros,
            ..Self::new(job.id, attempt.start)
        })
    }

    /// Its recorded address without the port, or `None` if none was recorded.
    pub fn host_address(&self) -> Option<&str> {
        self.address.as_deref().map(matching::host_address)
    }

    pub(super) fn run(&self) -> Run<'_> {
        let origin = Some(Origin { schedd: self.schedd.as_deref(), submitted: self.submitted });
        // Ads name the user, and event logs seldom do.
        let user = self.user.as_deref();
        let (in_ads, in_log) = if user.is_some() { (origin, None) } else { (None, origin) };
        let [node, address, slot] = [&self.node, &self.address, &self.slot].map(Option::as_deref);
        Run {
            job: JobIdentity { user, in_ads, in_log },
            place: Place { node, address, slot },
            rank: self.rank,
            number: Some(self.number).filter(|&number| number > 0),
            start: self.start,
            end: self.end,
            dating: match (self.untold, self.number, self.standing) {
                (Some(_), ..) => Dating::Total,
                (None, 0, Standing::Ran) => Dating::Worker { ahead_micros: self.skew_micros },
                (None, ..) => Dating::Schedd,
            },
        }
    }

    /// Whether the two, which have one job number, are one job's. `None` if that is not known.
    pub(super) fn same_job(&self, other: &Self) -> Option<bool> {
        self.run().job.same(&other.run().job)
    }

    /// From its start to its end, or `None` if no end was recorded.
    pub fn extent(&self) -> Option<Period> {
        Some(Period::new(self.start, self.end?))
    }

    /// From its start to its end, or to its start if no end was recorded.
    pub fn life(&self) -> Period {
        Period::new(self.start, self.end.unwrap_or(self.start))
    }

    /// Whether it may have a part in `period`.
    pub fn touches(&self, period: Period) -> bool {
        self.start < period.until && self.end.unwrap_or(self.start) >= period.since
    }

    /// How many attempts it stands for.
    pub fn attempts(&self) -> u32 {
        self.untold.map_or(1, |untold| untold.attempts)
    }

    /// Takes on the names by which `other` knows their job.
    pub(super) fn adopt(&mut self, other: &Self) {
        self.schedd = other.schedd.clone().or(self.schedd.take());
        self.submitted = other.submitted.or(self.submitted);
        self.user = other.user.clone().or(self.user.take());
        self.group = self.group.take().or(other.group.clone());
        let (own, others) = (&mut self.details, &other.details);
        own.project = own.project.take().or(others.project.clone());
        own.group_user = own.group_user.take().or(others.group_user.clone());
    }

    /// How well it names its job. An ad gives the schedd's own name, and a log only its host's.
    pub(super) fn naming(&self) -> (bool, bool) {
        (self.user.is_some(), self.submitted.is_some())
    }
}

/// For each of `these`, the one of `others` that is the same attempt. All have one job number.
pub(super) fn pair(these: &[Recorded], others: &[Recorded]) -> Vec<Option<Pair>> {
    if these.is_empty() || others.is_empty() {
        return vec![None; these.len()];
    }
    let [these, others] =
        [these, others].map(|all| all.iter().map(Recorded::run).collect::<Vec<_>>());
    matching::pair(&these, &others)
}

/// Stands for an imported file's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileId(u64);

impl FileId {
    /// Ledgers store it, so one name gives one id in every release.
    pub fn of(name: &str) -> Self {
        Self(AttemptId::from_evidence(name).0)
    }
}

/// A file that gave an attempt, and what its import declared of the machine.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub file: FileId,
    pub draw: Option<Draw>,
    pub pue: Option<Pue>,
}

/// The attempts in `all` that are among the runs which `sum`'s ad counts.
pub(super) fn told<'a>(
    sum: &'a Recorded,
    all: impl IntoIterator<Item = &'a Recorded>,
) -> impl Iterator<Item = &'a Recorded> {
    all.into_iter().filter(move |one| {
        let is_earlier = sum.untold.is_some_and(|untold| one.start < untold.before);
        is_earlier
            && one.untold.is_none()
            && one.rank.is_none_or(|rank| rank == sum.rank.unwrap_or(0))
            && one.same_job(sum) == Some(true)
    })
}
