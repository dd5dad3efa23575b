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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_fails_once_the_flag_is_set() {
        let dir = tempfile::tempdir().unwrap();
        let (store, flag) =
            (Store::open_or_create(dir.path()).unwrap(), Arc::<AtomicBool>::default());
        store.cancel_when(flag.clone());
        let sql =
            "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
                   SELECT max(i) FROM n";
        let count = || store.db.query_row(sql, [], |row| row.get::<_, u32>(0)).ok();
        assert_eq!(count(), Some(50_000));
        flag.store(true, Ordering::Relaxed);
        assert_eq!(count(), None);
    }
}
