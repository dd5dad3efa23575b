//! Ends a long read that nobody is waiting for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Store;

/// SQLite's steps between looks at the flag: well under a millisecond of work.
const STEPS: i32 = 10_000;

impl Store {
    /// Once `flag` is set, this connection's queries fail.
    pub fn cancel_when(&self, flag: Arc<AtomicBool>) {
        self.db.progress_handler(STEPS, Some(move || flag.load(Ordering::Relaxed)));
    }
}
