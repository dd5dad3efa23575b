//! The logs to which rows are only ever added.

use crate::{failed_checks, new_ledger, raw};

#[test]
fn a_hole_in_a_log_fails_the_check() {
    let (dir, mut ledger) = new_ledger();
    let db = raw(&dir);
    let mut fails_after = |sql: &str| {
        db.execute_batch(sql).unwrap();
        failed_checks(&mut ledger) == ["events"]
    };
    assert!(!fails_after("INSERT INTO relationships VALUES ('r', 1, 0, 'admin', NULL)"));
    assert!(fails_after("INSERT INTO relationships VALUES ('r', 3, 0, 'admin', NULL)"));
    assert!(!fails_after("INSERT INTO relationships VALUES ('r', 2, 0, 'admin', NULL)"));
}

/// Earlier ones can lose a commit to another connection's checkpoint: see "The WAL-Reset Bug" in
/// <https://sqlite.org/wal.html>. The collector, its upkeep and `roost` all write to one file.
#[test]
fn the_bundled_sqlite_is_at_least_3_51_3() {
    assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
}
