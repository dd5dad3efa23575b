//! The agreement that covers one submission: its jobs, or a DAG with all of its nodes.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use roost_model::{InvalidValue, Timestamp};
use serde::{Deserialize, Serialize};

use super::words::worded;
use super::{Deadline, Plan};

/// Drawn at random by the broker, so that it can agree while the collector is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AgreementId(u64);

impl AgreementId {
    const DIGITS: usize = 14;

    /// Its first digit is a letter, so that no spreadsheet takes it for a number.
    pub const fn from_random(random: u64) -> Self {
        let rest = 4 * (Self::DIGITS as u32 - 1);
        Self((0xa + (random >> rest) % 6) << rest | random & ((1 << rest) - 1))
    }

    /// As a database or a ClassAd holds it.
    pub const fn number(self) -> i64 {
        self.0 as i64
    }

    /// The inverse of `number`, for an id read from a database or a ClassAd.
    pub const fn from_number(number: i64) -> Self {
        Self(number as u64)
    }
}

impl fmt::Display for AgreementId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:01$x}", self.0, Self::DIGITS))
    }
}

impl FromStr for AgreementId {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give its 14 letters and digits, as `roost agreement list` shows them";
        Some(text.trim())
            .filter(|id| id.len() == Self::DIGITS && id.bytes().all(|b| b.is_ascii_hexdigit()))
            .and_then(|id| u64::from_str_radix(id, 16).ok().map(Self))
            .ok_or_else(|| InvalidValue::new("an agreement", text, fix))
    }
}

worded!(Priority, "a priority", "give low, normal, high or highest", {
    Low = "low",
    Normal = "normal",
    High = "high",
    Highest = "highest",
});

worded!(
    /// Which workers the jobs prefer, after their own `Rank`.
    Ranking, "a ranking", "give as-written, efficient or fastest", {
    AsWritten = "as-written",
    /// By kflops / (PUE × watts).
    Efficient = "efficient",
    /// By raw kflops.
    Fastest = "fastest",
});

/// When idle jobs may have a sleeping worker woken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waking {
    Never,
    /// Only when the backlog rule picks them.
    ForBacklog,
    After(Duration),
    AtOnce,
}

worded!(Origin, "an origin", "give submitted, dag or adopted", {
    /// Through `roost submit`.
    Submitted = "submitted",
    /// A DAG, through `roost submit`.
    Dag = "dag",
    /// Found in the queue.
    Adopted = "adopted",
});

worded!(State, "a state", "give proposed, refused, agreed, active, ended or abandoned", {
    Proposed = "proposed",
    Refused = "refused",
    /// No job has been seen in the queue yet.
    Agreed = "agreed",
    Active = "active",
    /// Its last job has left the queue.
    Ended = "ended",
    /// Agreed, but no job was ever queued.
    Abandoned = "abandoned",
});

impl State {
    pub const fn is_open(self) -> bool {
        matches!(self, Self::Proposed | Self::Agreed | Self::Active)
    }
}

/// How the pool is to treat a submission's jobs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub priority: Priority,
    pub ranking: Ranking,
    pub waking: Waking,
    /// Whether what the faster workers cost beyond the efficient ones is billed to the user.
    pub surcharge: bool,
    /// The longest that a job may run, unless its [`super::Window`] says.
    pub max_time: Option<Duration>,
    /// What the user asked for.
    pub deadline: Option<Deadline>,
    /// What the pool promised. A deadline with no plan is no promise, and its jobs start at once.
    pub plan: Option<Plan>,
}

impl Terms {
    /// The workers that its deadline is confined to. Empty is all.
    pub fn only_on(&self) -> &[String] {
        self.deadline.as_ref().map_or(&[], |deadline| &deadline.only_on)
    }

    /// The terms before any policy has changed them: the jobs are as HTCondor alone has them.
    pub const fn asking(priority: Priority) -> Self {
        Self {
            priority,
            ranking: Ranking::AsWritten,
            waking: Waking::AtOnce,
            surcharge: false,
            max_time: None,
            deadline: None,
            plan: None,
        }
    }
}

/// The agreement on one batch of jobs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub id: AgreementId,
    /// 0 while it is proposed. Each change that holds adds one.
    pub version: u32,
    pub state: State,
    pub made: Timestamp,
    pub schedd: String,
    /// HTCondor's immutable `User`, such as `ada@example.org`.
    pub user: String,
    /// The user's Unix groups on the submit host, which a user cannot choose.
    pub groups: Vec<String>,
    /// The name of the relationship that it falls under, if any does.
    pub relationship: Option<String>,
    pub origin: Origin,
    /// For people: the submit file's name, or the like.
    pub label: String,
    pub terms: Terms,
}
