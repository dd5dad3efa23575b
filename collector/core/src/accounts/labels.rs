//! What an attempt can be grouped and filtered by.

use roost_model::{Job, Outcome};
use serde::{Deserialize, Serialize};

use super::AttemptAccount;

/// What an attempt can be grouped and filtered by, apart from its node and its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Labels<Text> {
    pub user: Option<Text>,
    pub group: Option<Text>,
    pub schedd: Option<Text>,
    pub outcome: Outcome,
    pub project: Option<Text>,
    pub group_user: Option<Text>,
}

impl<Text> Labels<Text> {
    pub(super) fn map<'a, New>(&'a self, mut new: impl FnMut(&'a Text) -> New) -> Labels<New> {
        Labels {
            user: self.user.as_ref().map(&mut new),
            group: self.group.as_ref().map(&mut new),
            schedd: self.schedd.as_ref().map(&mut new),
            outcome: self.outcome,
            project: self.project.as_ref().map(&mut new),
            group_user: self.group_user.as_ref().map(&mut new),
        }
    }
}

impl<'a> Labels<&'a str> {
    pub(crate) fn of(account: &'a AttemptAccount) -> Self {
        Self {
            project: account.details.project.as_deref(),
            group_user: account.details.group_user.as_deref(),
            ..Self::of_job(account.attempt.job.as_ref(), account.outcome())
        }
    }

    /// Those that a filter looks at.
    pub(crate) fn of_job(job: Option<&'a Job>, outcome: Outcome) -> Self {
        let (user, schedd) = job.map(|job| (job.user.as_str(), job.schedd.as_str())).unzip();
        let group = job.and_then(|job| job.group.as_deref());
        Self { user, group, schedd, outcome, project: None, group_user: None }
    }
}
