//! What an attempt can be grouped and filtered by.

use roost_model::{Job, Outcome};
use serde::{Deserialize, Serialize};

use super::AttemptAccount;

/// What an attempt can be grouped and filtered by, apart from its node and its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Labels<Text> {
    pub user: Option<Text>,
    pub group: Option<Text>,
    pub schedd: Option<Text>,
    pub outcome: Outcome,
}

impl<'a> Labels<&'a str> {
    pub(crate) fn of(account: &'a AttemptAccount) -> Self {
        Self::of_job(account.attempt.job.as_ref(), account.outcome())
    }

    pub(crate) fn of_job(job: Option<&'a Job>, outcome: Outcome) -> Self {
        let (user, schedd) = job.map(|job| (job.user.as_str(), job.schedd.as_str())).unzip();
        let group = job.and_then(|job| job.group.as_deref());
        Self { user, group, schedd, outcome }
    }

    pub(super) fn owned(self) -> Labels<String> {
        let [user, group, schedd] = [self.user, self.group, self.schedd].map(|t| t.map(Into::into));
        Labels { user, group, schedd, outcome: self.outcome }
    }
}

impl Labels<String> {
    pub(super) fn borrowed(&self) -> Labels<&str> {
        let [user, group, schedd] = [&self.user, &self.group, &self.schedd].map(Option::as_deref);
        Labels { user, group, schedd, outcome: self.outcome }
    }
}
