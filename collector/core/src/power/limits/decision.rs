//! What the limits ask of one node.

use roost_model::Timestamp;
use roost_model::power::Restriction;

use super::LimitId;
use crate::power::Record;

/// What has been decided for a node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Decision {
    pub restriction: Restriction,
    /// What it would be held to under no limit.
    pub usual: Restriction,
    /// The tightest limit that it is under, and the first end of any.
    pub limit: Option<LimitId>,
    pub until: Timestamp,
    pub is_in_force: bool,
    /// It has no place under the limit.
    pub is_emptied: bool,
    /// That, or there is no room for it yet.
    pub is_shut_out: bool,
    pub sleeps: bool,
}

impl Decision {
    pub fn free(usual: Restriction) -> Self {
        let (limit, is_in_force, is_emptied, is_shut_out, sleeps) = Default::default();
        let (restriction, until) = (usual, Timestamp::MAX);
        Self { restriction, usual, limit, until, is_in_force, is_emptied, is_shut_out, sleeps }
    }

    /// As an earlier planner left it.
    pub fn of(record: &Record) -> Self {
        let (restriction, limit) = (record.restriction, record.limit);
        let is_emptied = restriction.is_closed;
        let (is_shut_out, is_in_force) = (is_emptied, limit.is_some());
        Self { restriction, limit, is_in_force, is_emptied, is_shut_out, ..Self::free(restriction) }
    }

    pub fn is_limited(&self) -> bool {
        self.restriction != self.usual
    }
}
