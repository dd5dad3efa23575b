//! Changes to an agreement, and the policies that propose them and vote on them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::words::{spoken, worded};
use super::{
    JobRange, Offence, Plan, Priority, Ranking, Sanction, State, Submission, Task, Waking,
};

worded!(Party, "a party", "give broker or pool", {
    Broker = "broker",
    Pool = "pool",
});

/// All that a party can propose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a negotiation holds only a few")]
pub enum Change {
    /// Puts the submission in place, on the terms that it asks for.
    Open,
    Priority(Priority),
    Rank(Ranking),
    Wake(Waking),
    Surcharge(bool),
    /// Nodes that a running DAG has gained.
    AddTasks(Vec<Task>),
    Plan(Plan),
    /// Changes no term. The broker carries it out.
    Sanction {
        jobs: JobRange,
        offence: Offence,
        sanction: Sanction,
    },
}

impl Change {
    pub(super) fn apply(&self, agreement: &mut Submission) {
        let terms = &mut agreement.terms;
        match self {
            Self::Open => agreement.state = State::Agreed,
            Self::Priority(priority) => terms.priority = *priority,
            Self::Rank(ranking) => terms.ranking = *ranking,
            Self::Wake(waking) => terms.waking = *waking,
            Self::Surcharge(surcharge) => terms.surcharge = *surcharge,
            Self::AddTasks(tasks) => {
                if let Some(deadline) = &mut terms.deadline {
                    deadline.tasks.extend_from_slice(tasks);
                }
            }
            Self::Plan(plan) => terms.plan = Some(plan.clone()),
            Self::Sanction { .. } => return,
        }
        agreement.version += 1;
    }

    pub(super) fn jobs(&self) -> Option<JobRange> {
        match self {
            Self::Sanction { jobs, .. } => Some(*jobs),
            _ => None,
        }
    }

    /// In words, for the history and for a dry run.
    pub fn describe(&self, agreement: &Submission) -> String {
        /// More would make a line that nobody reads.
        const WINDOWS_SHOWN: usize = 8;
        let terms = &agreement.terms;
        match self {
            Self::Open => {
                let by = terms.deadline.as_ref().map(|asked| asked.finish_by);
                let by = by.map(|by| format!(", to finish by {by}")).unwrap_or_default();
                format!("a submission at {} priority{by}", terms.priority)
            }
            Self::Priority(priority) => format!("priority {priority}"),
            Self::Rank(Ranking::AsWritten) => "rank workers only as the jobs do".to_owned(),
            Self::Rank(Ranking::Efficient) => "rank workers by kflops / (PUE × watts)".to_owned(),
            Self::Rank(Ranking::Fastest) => "rank workers by kflops".to_owned(),
            Self::Wake(waking) => waking.to_string(),
            Self::Surcharge(true) => "bill the faster workers' extra cost to the user".to_owned(),
            Self::Surcharge(false) => "bill no surcharge".to_owned(),
            Self::AddTasks(tasks) => format!("add {} of the DAG's nodes", tasks.len()),
            Self::Plan(plan) => {
                let tasks = terms.deadline.iter().flat_map(|asked| &asked.tasks);
                let before = terms.plan.as_ref().map_or(&[][..], |plan| &plan.windows);
                let mut moved = (tasks.zip(&plan.windows).enumerate())
                    .filter(|(place, (_, window))| before.get(*place) != Some(window))
                    .map(|(_, (task, window))| {
                        let name = if task.name.is_empty() { "run" } else { &task.name };
                        format!("{name} from {} to {}", window.start, window.finish)
                    });
                let mut words: Vec<String> = moved.by_ref().take(WINDOWS_SHOWN).collect();
                words.extend(Some(moved.count()).filter(|&n| n > 0).map(|n| format!("{n} more")));
                words.join("; ")
            }
            Self::Sanction { offence, sanction, .. } => format!("{sanction}: {offence}"),
        }
    }
}

impl fmt::Display for Waking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Never => f.write_str("never wake a worker"),
            Self::ForBacklog => f.write_str("wake a worker only to reduce a backlog"),
            Self::After(wait) => write!(f, "wake a worker after waiting {}", spoken(*wait)),
            Self::AtOnce => f.write_str("wake a worker at once"),
        }
    }
}
