//! Ends a long read that nobody is waiting for.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::Ledger;

impl Ledger {
    /// Once `flag` is set, this connection's queries fail.
    pub fn cancel_when(&self, flag: Arc<AtomicBool>) {
        self.db.cancel_when(flag);
    }
}
