//! What a user's command and the broker say on its socket: one request, then lines of JSON back.
//!
//! The caller of an agreed submission keeps the socket open until `condor_submit` has exited.

use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_link::broker::Command;
use roost_model::Timestamp;
use roost_terms::agreement::{Deadline, Limits, Offer, Priority, Submission};
use serde::{Deserialize, Serialize};

use crate::attributes::Attributes;

/// Room for a DAG with as many nodes as an agreement may have.
pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

pub fn socket_path() -> PathBuf {
    let named = std::env::var_os("ROOST_BROKER_SOCKET").filter(|path| !path.is_empty());
    named.unwrap_or("/run/roost-broker/socket".into()).into()
}

/// The site's time zone by its name. Times are shown with their zone, so UTC misleads nobody.
pub fn zone(name: &str) -> TimeZone {
    TimeZone::get(name).unwrap_or(TimeZone::UTC)
}

/// What a user's command asks of the broker, as one line of JSON.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Asks for the site's time zone.
    Zone,
    Submit(Box<Application>),
    /// Answers the warnings about a job, a cluster or an agreement.
    Keep(String),
    /// Has the collector run a command for the caller.
    Run(Box<Command>),
}

/// What a user asks of the broker for one submission, before any terms are agreed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Application {
    pub priority: Option<Priority>,
    pub max_time: Option<Duration>,
    pub deadline: Option<Deadline>,
    /// Of the deadline's tasks.
    #[serde(default)]
    pub limits: Limits,
    pub is_dag: bool,
    pub label: String,
    /// The schedd that the command line names, if any.
    pub schedd: Option<String>,
    pub is_dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Zone(String),
    Agreed(Box<Agreed>),
    Refused {
        why: String,
        counter: Option<Box<Offer>>,
    },
    /// The submission is for another host's schedd, whose own broker will adopt it.
    Elsewhere,
    Kept {
        jobs: u64,
        until: Timestamp,
    },
    /// Any number of these and of remarks, and then [`Reply::Done`].
    Text(String),
    Remark(String),
    Done,
    Invalid(String),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Agreed {
    pub agreement: Submission,
    /// Whether the collector could not be reached.
    pub is_provisional: bool,
    pub changes: Vec<Step>,
    pub attributes: Attributes,
    /// HTCondor settings that stand in for a drop-in which is not installed.
    pub settings: Vec<(String, String)>,
}

/// A change that held.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub party: String,
    pub policy: Option<String>,
    pub change: String,
}
