//! What a submit host's broker and the collector say to each other.
//!
//! Three things share the link. A [`Question`] is answered at once or not at all. [`Report`]s and
//! [`Notice`]s are numbered, kept by their sender until they are acknowledged, and sent again on
//! the next connection, so either side may be down for any time.

mod command;

use std::time::Duration;

use roost_model::{JobId, NodeName, StreamId, Timestamp};
use roost_terms::agreement::{AgreementId, JobRange, JobState, Limits, Negotiation, Rules, Task};
use serde::{Deserialize, Serialize};

pub use command::{Asker, COMMAND_PATIENCE, Command};

/// The jobs in one [`Progress::Queued`].
pub const MAX_JOBS: usize = 10_000;
/// The jobs in one [`Question::Energy`].
pub const MAX_ENERGIES: usize = 250;

/// What a broker sends to the collector.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum BrokerMessage {
    /// First on every connection, and answered by [`PoolMessage::Welcome`].
    Hello(Hello),
    /// The number comes back with the answer.
    Ask(u64, Question),
    /// In rising order of number, from 1.
    Reports(Vec<(u64, Report)>),
    /// The notices with these numbers have been acted on, durably.
    Noted(Vec<u64>),
}

/// What the collector sends to a broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PoolMessage {
    Welcome(Welcome),
    /// In place of a welcome: the reason, for the broker's log.
    Unwelcome(String),
    /// The rules have changed.
    Rules(Rules),
    Answer(u64, Answer),
    /// Every report up to this number is durable.
    Stored(u64),
    Notice(u64, Notice),
}

/// A broker's first message on each connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    /// Numbers the reports. It changes if the broker's own records are lost.
    pub stream: StreamId,
    /// The name of the host's schedd. It belongs to the first broker that gives it.
    pub schedd: String,
}

/// The collector's answer to a [`Hello`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    /// The name under which the collector knows the submit host.
    pub name: NodeName,
    /// The last report that the collector has of the stream, or 0.
    pub stored: u64,
    pub rules: Rules,
}

/// What a broker asks and waits for. It is not asked again on another connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// Asks the pool to take its turn, and is answered by [`Answer::Turn`]. A dry run keeps and
    /// reserves nothing. `limits` are those of a new deadline's jobs.
    Turn { negotiation: Box<Negotiation>, is_dry_run: bool, limits: Limits },
    /// Answered by [`Answer::Energy`], which leaves out the jobs that have no metered attempt.
    Energy(Vec<QueuedJob>),
    /// Answered by any number of [`Answer::Text`]s and [`Answer::Remark`]s, and then by how it ended.
    Run(Asker, Box<Command>),
}

impl Question {
    /// Asks the pool to take its turn in a negotiation.
    pub fn turn(negotiation: Negotiation, is_dry_run: bool, limits: &Limits) -> Self {
        Self::Turn { negotiation: Box::new(negotiation), is_dry_run, limits: limits.clone() }
    }

    /// Whether a submission waits on the answer.
    pub fn is_turn(&self) -> bool {
        matches!(self, Self::Turn { .. })
    }
}

/// A job as the queue shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedJob {
    pub job: JobId,
    /// These two tell it from any other job that has had its number.
    pub user: String,
    pub submitted: Timestamp,
    pub state: JobState,
    /// How often it has started on a worker, with each node of a parallel job counted.
    pub starts: u32,
}

/// The sum over a job's attempts so far.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct JobEnergy {
    pub job: JobId,
    pub facility_joules: f64,
    /// Whether the job has ended, and the ledger has the whole of every attempt.
    pub is_total: bool,
}

/// The answer to a [`Question`], or one part of a long one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Turn(Box<Negotiation>),
    Energy(Vec<JobEnergy>),
    /// Part of a command's standard output.
    Text(String),
    /// A command's note or warning, for standard error.
    Remark(String),
    Done,
    /// The question is at fault.
    Invalid(String),
    /// It could not be answered. After a turn, treat the collector as down.
    Failed(String),
}

impl Answer {
    /// Whether no other part follows it.
    pub fn is_last(&self) -> bool {
        !matches!(self, Self::Text(_) | Self::Remark(_))
    }
}

/// What a broker keeps, and sends again, until the collector has stored it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Report {
    /// One in which the broker took both parties' turns, or its turn in one that the pool began.
    Negotiation(Box<Negotiation>),
    Progress {
        agreement: AgreementId,
        at: Timestamp,
        trigger: String,
        progress: Progress,
    },
}

/// What the broker saw in the queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// Makes a Job agreement for each job. Jobs that have one already keep it.
    Queued {
        jobs: JobRange,
        /// The cluster's `QDate`.
        submitted: Timestamp,
        /// The DAG node's name, or empty. `None` for a job that needs no worker, such as DAGMan.
        task: Option<String>,
    },
    /// `ran` is how long the last attempt of a job that has ended took.
    Jobs { jobs: JobRange, state: JobState, ran: Option<Duration> },
    /// The user answered a warning.
    Kept { jobs: JobRange, until: Timestamp },
    /// A running DAG has gained nodes: all of its tasks, with the new ones last.
    Tasks(Vec<Task>),
    /// No job is left and none will come. An agreement that never had one is abandoned.
    Closed,
}

/// What the collector tells a broker unasked. It may come twice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// It is the broker's turn in a negotiation that the pool began, unless that is over.
    Negotiation(Box<Negotiation>),
    /// Why the deadline is in doubt, or `None` once it no longer is.
    AtRisk(AgreementId, Option<String>),
}
