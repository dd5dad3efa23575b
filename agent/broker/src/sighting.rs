//! One job as the queue or the history shows it. Its owner can have chosen all but `owner`, `user`
//! and the job's number.

use std::time::Duration;

use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{AgreementId, JobState, Priority};

use crate::attributes::LOST_TIME;

/// For `-af:Vt`, which quotes and escapes text, so that none can shift a column.
pub const COLUMNS: [&str; 23] = [
    "ClusterId",
    "ProcId",
    "Owner",
    "User",
    // A completed job that is left in the queue may then be removed, as by its DAGMan's exit.
    "ifThenElse(JobStatus == 3 && LastJobStatus =?= 4, 4, int(JobStatus))",
    "int(JobUniverse)",
    "int(QDate)",
    "int(EnteredCurrentStatus)",
    // 47 is HTCondor's `JobExecuteExceeded`, and the drop-in's subcode for its own hold.
    "RoostMaxTime > 0 && (HoldReasonCode == 47 || HoldReasonCode == 26 && HoldReasonSubCode == 47)",
    "int(LastRemoteWallClockTime)",
    "int(NumJobStarts) * ifThenElse(JobUniverse == 11, int(MinHosts), 1)",
    "isReal(RoostTotalFacilityJoules)",
    // Only what the job or its owner brought about is counted: exits, holds and failures. A
    // checkpoint or an eviction adds to none of these.
    "min({int(NumJobStarts ?: 0) - 1, int(NumJobCompletions ?: 0) + int(NumHolds ?: 0) \
     + int(NumShadowExceptions ?: 0)})",
    "substr(RoostAgreement, 0, 20)",
    "RoostCluster =?= ClusterId",
    "substr(RoostPriority, 0, 20)",
    "int(DAGManJobId)",
    "substr(DAGNodeName, 0, 200)",
    "substr(DAGParentNodeNames, 0, 1000)",
    "substr(JobBatchName ?: Cmd, 0, 100)",
    "ceiling(RequestCpus)",
    "ceiling(RequestMemory)",
    LOST_TIME,
];

const SCHEDULER_UNIVERSE: i64 = 7;
/// Scheduler, grid and local.
pub const WORKERLESS_UNIVERSES: [i64; 3] = [SCHEDULER_UNIVERSE, 9, 12];

/// One job, as the queue or the history showed it.
#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    /// A factory's is that of its first job.
    pub job: JobId,
    pub owner: String,
    pub user: String,
    pub state: JobState,
    pub is_dagman: bool,
    pub needs_worker: bool,
    pub submitted: Timestamp,
    /// When it entered its state.
    pub since: Timestamp,
    pub last_run: Option<Duration>,
    /// What its run has lost to lower clocks and to pauses.
    pub lost: Duration,
    pub restarts: u32,
    /// On workers, with each node of a parallel job counted.
    pub starts: u32,
    /// Whether its ad has its total energy.
    pub has_total: bool,
    /// The agreement that it claims.
    pub agreement: Option<AgreementId>,
    /// Whether the claim names this very cluster.
    pub is_original: bool,
    pub priority: Option<Priority>,
    /// The cluster of the DAGMan that it claims to be a node of.
    pub dagman: Option<u32>,
    pub node: String,
    pub parents: String,
    pub label: String,
    pub cores: u32,
    pub memory_mib: u64,
}

impl Sighting {
    /// `None` for a line that is no job's, such as a banner.
    pub fn parse(line: &str) -> Option<Self> {
        let fields: [&str; COLUMNS.len()] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [cluster, proc, owner, user, status, universe, submitted, since, overran, rest @ ..] =
            fields;
        let [ran, starts, has_total, rest @ ..] = rest;
        let [restarts, agreement, original, priority, dagman, node, parents, rest @ ..] = rest;
        let [label, cores, memory, lost] = rest;
        let number = |field: &str| field.parse::<i64>().ok();
        let date = |field| {
            Timestamp::from_seconds(number(field).unwrap_or(0))
                .clamp(Timestamp::MIN, Timestamp::MAX)
        };
        let state = match number(status) {
            // Sending its output, or suspended.
            Some(2 | 6 | 7) => JobState::Running,
            Some(3) => JobState::Removed,
            Some(4) => JobState::Completed,
            Some(5) if overran == "true" => JobState::Overran,
            Some(5) => JobState::Held,
            _ => JobState::Idle,
        };
        Some(Self {
            job: JobId { cluster: cluster.parse().ok()?, proc: proc.parse().unwrap_or(0) },
            owner: text(owner)?,
            user: text(user)?,
            state,
            is_dagman: number(universe) == Some(SCHEDULER_UNIVERSE),
            needs_worker: !number(universe).is_some_and(|it| WORKERLESS_UNIVERSES.contains(&it)),
            submitted: date(submitted),
            since: date(since),
            last_run: ran.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())),
            lost: Duration::from_secs(lost.parse::<u32>().map_or(0, u64::from)),
            restarts: restarts.parse().unwrap_or(0),
            starts: starts.parse().unwrap_or(0),
            has_total: has_total == "true",
            agreement: text(agreement).and_then(|id| id.parse().ok()),
            is_original: original == "true",
            priority: text(priority).and_then(|word| word.parse().ok()),
            dagman: dagman.parse().ok(),
            node: text(node).unwrap_or_default(),
            parents: text(parents).unwrap_or_default(),
            label: text(label).unwrap_or_default(),
            cores: cores.parse().unwrap_or(1).max(1),
            memory_mib: memory.parse().unwrap_or(0),
        })
    }
}

/// A string in ClassAds' new syntax. Control characters become spaces.
fn text(field: &str) -> Option<String> {
    let mut rest = field.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return Some(String::from_utf8_lossy(&bytes).replace(char::is_control, " ")),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] if letter.is_ascii_alphabetic() => (b' ', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_unescaped_and_drives_no_terminal() {
        assert_eq!(text(r#""zo\303\253 \"a\\b\"\n\033[2J""#).unwrap(), "zoë \"a\\b\"  [2J");
        assert_eq!(text("undefined"), None);
    }
}
