//! Counts the attempts as they come, for the planner's mean wait.

use crate::Ledger;
use crate::error::Result;

/// How far the attempts have been counted. The default is not at all.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counted(Option<i64>);

impl Ledger {
    /// How many attempts have been stored since `counted`. The first count is none.
    pub fn new_attempts(&self, counted: Counted) -> Result<(u64, Counted)> {
        let sql = "SELECT coalesce(max(id), 0) FROM attempts";
        let last: i64 = self.db.query_value(sql, [])?;
        let sql = "SELECT count(*) FROM attempts WHERE id > ? AND id <= ?";
        let count = self.db.query_value(sql, [counted.0.unwrap_or(last), last])?;
        Ok((count, Counted(Some(last))))
    }
}
