//! The three questions put to a schedd, each one run of a tool.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_model::{JobId, Timestamp};

use crate::{Ad, Tool, ToolError, snapshot};

/// Keeps a constraint near 20 kB, well below the kernel's 128 kB for one argument.
pub const MAX_JOBS_PER_QUERY: usize = 1000;
/// How far back a history is searched for a job's own ad: some seconds of work for the schedd's
/// helper process. An older job is still found in the epoch history, whose dates end the search.
pub const MAX_SCANNED_ADS: u32 = 50_000;
/// With no limit given, a schedd before HTCondor 24.12 stops after 10,000 ads.
pub(crate) const ALL_ADS: u32 = 2_000_000_000;
const TIMEOUT: Duration = Duration::from_secs(300);
/// What a schedd answers when it does not keep the history asked for.
const NOT_KEPT: &str = "undefined in remote configuration";

#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error("{0:?} is not a schedd's name")]
    BadName(String),
    #[error(transparent)]
    Tool(#[from] ToolError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Query {
    Queue,
    History,
    Epochs { since: Timestamp },
}

impl Query {
    pub fn run(self, schedd: &str, jobs: &BTreeSet<JobId>) -> Result<Vec<Ad>, QueryError> {
        // The name comes from GlobalJobId, which a job's owner can edit. The tools would take an
        // option or a network address in its place.
        let plain = |c: char| c.is_alphanumeric() || "@._-".contains(c);
        if schedd.is_empty() || schedd.starts_with('-') || !schedd.chars().all(plain) {
            return Err(QueryError::BadName(schedd.to_owned()));
        }
        let own = ["ClusterId", "ProcId", "User", "JobUniverse", "LastRemoteHost"];
        let attributes = [&snapshot::ATTRIBUTES[..], &own];
        let tool = (self.tool(jobs).timeout(TIMEOUT)).args([
            "-name",
            schedd,
            "-long",
            "-attributes",
            &attributes.concat().join(","),
        ]);
        match tool.run() {
            Err(ToolError::Failed { stderr, .. }) if stderr.contains(NOT_KEPT) => Ok(Vec::new()),
            output => Ok(Ad::parse_all(&output?)),
        }
    }

    fn tool(self, jobs: &BTreeSet<JobId>) -> Tool {
        let wanted = constraint(jobs);
        match self {
            Self::Queue => Tool::new("condor_q").args(["-allusers", "-constraint", &wanted]),
            // No date in these ads follows the file's order, so -since could stop too soon.
            Self::History => {
                let limited = history(MAX_SCANNED_ADS);
                limited.args(["-match", &jobs.len().to_string(), "-constraint", &wanted])
            }
            // The tool refuses -epochs unless its own host keeps them, even for another host's schedd.
            Self::Epochs { since } => {
                history(ALL_ADS).variable("_CONDOR_JOB_EPOCH_HISTORY", "/dev/null").args([
                    "-epochs",
                    "-since",
                    &format!("EpochWriteDate < {}", since.seconds()),
                    "-constraint",
                    &format!("{wanted} && (EpochAdType ?: \"EPOCH\") == \"EPOCH\""),
                ])
            }
        }
    }
}

/// Without `-debug` this tool does not say that it failed to authenticate, which is how [`Tool`]
/// knows to ask again without a token.
pub(crate) fn history(scan_limit: u32) -> Tool {
    Tool::new("condor_history").args(["-debug", "-scanlimit", &scan_limit.to_string()])
}

/// One flat list, since a chain of a thousand `||` would be evaluated by recursion as deep.
fn constraint(jobs: &BTreeSet<JobId>) -> String {
    let keys =
        jobs.iter().map(|job| (i64::from(job.cluster) << 32 | i64::from(job.proc)).to_string());
    format!("member(ClusterId * 4294967296 + ProcId, {{{}}})", keys.collect::<Vec<_>>().join(","))
}
