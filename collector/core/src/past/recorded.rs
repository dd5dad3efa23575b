//! One attempt as HTCondor recorded it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Attempt, JobId, Outcome, Pue, Timestamp, Watts};
use serde::{Deserialize, Serialize};

use crate::Period;

/// What the admin declares a machine to draw.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    pub watts: Watts,
    /// Without them, an attempt is charged the whole machine.
    pub cores: Option<u32>,
}

/// Runs that a job's ad counts and sums, with no node or times for any one of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untold {
    pub attempts: u32,
    /// They all began before this.
    pub before: Timestamp,
}

/// What the records do not say is `None`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    pub schedd: Option<Arc<str>>,
    pub job: JobId,
    pub submitted: Option<Timestamp>,
    pub user: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    pub number: u32,
    pub node: Option<Arc<str>>,
    /// The startd's `address:port`.
    pub address: Option<Arc<str>>,
    pub slot: Option<Arc<str>>,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    pub outcome: Outcome,
    /// False where the records show that it was interrupted, but not why.
    pub is_certain: bool,
    /// Those that the job requested.
    pub cores: Option<u32>,
    pub cpu: Option<Duration>,
    pub checkpoint: Option<Timestamp>,
    /// Set if this stands for several runs, laid end to end from `start` to `end`.
    pub untold: Option<Untold>,
    pub draw: Option<Draw>,
    /// In place of the ledger's.
    pub pue: Option<Pue>,
    /// An admin brought it in, so it counts in reports.
    pub is_imported: bool,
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
            number: 0,
            node: None,
            address: None,
            slot: None,
            start,
            end: None,
            outcome: Outcome::Running,
            is_certain: true,
            cores: None,
            cpu: None,
            checkpoint: None,
            untold: None,
            draw: None,
            pue: None,
            is_imported: false,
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

    /// The address without its port, which older startds change at every start.
    pub fn host_address(&self) -> Option<String> {
        let address = self.address.as_deref()?;
        let without_port = || address.rsplit_once(':').map_or(address, |(host, _)| host).to_owned();
        Some(address.parse().map_or_else(|_| without_port(), |at: SocketAddr| at.ip().to_string()))
    }

    pub fn extent(&self) -> Option<Period> {
        Some(Period::new(self.start, self.end?))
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
    }

    /// How well it names its job. An ad gives the schedd's own name, and a log only its host's.
    pub(super) fn naming(&self) -> (bool, bool) {
        (self.user.is_some(), self.submitted.is_some())
    }
}
