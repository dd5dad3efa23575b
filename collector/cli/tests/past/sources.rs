//! Removing an import takes out what its files alone gave, and an interrupted one shows.

use serde_json::{Value, json};

use crate::*;

impl Desk {
    /// `a` has jobs 1 and 2, and `b` jobs 2 and 3.
    fn with_overlapping_files() -> Self {
        let (desk, job) =
            (Self::new(), |job| ad(job, [0, 100].map(|at| at + 100 * i64::from(job)), ""));
        desk.write("a", job(1) + &job(2));
        desk.write("b", job(2) + &job(3));
        desk
    }

    fn remove(&self, files: &str) -> Value {
        self.columns(&format!("import --remove {files}"), "removed kept")[0].take()
    }

    fn jobs(&self) -> Value {
        self.columns("report", "job it_joules")
    }
}

#[test]
fn removing_a_file_leaves_what_another_gave_too() {
    for imports in [&["a b"][..], &["a", "b"], &["b", "a", "./a"]] {
        let desk = Desk::with_overlapping_files();
        imports.iter().for_each(|files| drop(desk.ok(&format!("import {files} --watts 10"))));
        assert_eq!(desk.remove("a"), json!([1, 1]));
        assert_eq!(desk.jobs(), json!([["2.0", 1000], ["3.0", 1000]]));
        assert!(desk.ok("import --remove a").said.contains("/b; --force"));
        assert_eq!(desk.remove("b"), json!([2, 0]));
        assert_eq!(desk.jobs(), json!([]));
    }
}

#[test]
fn what_stays_takes_the_watts_of_the_import_that_stays() {
    let desk = Desk::with_overlapping_files();
    desk.ok("import a --watts 99");
    desk.ok("import b --watts 10");
    desk.remove("a");
    assert_eq!(desk.jobs(), json!([["2.0", 1000], ["3.0", 1000]]));
}

#[test]
fn a_file_is_known_by_its_path_or_else_its_bytes_and_force_takes_any() {
    let desk = Desk::with_overlapping_files();
    desk.ok("import a --watts 10");
    assert_eq!(desk.remove("b"), json!([0, 1]));
    std::fs::rename(desk.0.path().join("a"), desk.0.path().join("moved")).unwrap();
    assert_eq!(desk.remove("moved"), json!([2, 0]));
    desk.ok("import moved b --watts 10");
    assert_eq!(desk.remove("b --force"), json!([2, 0]));
    assert_eq!(desk.jobs(), json!([["1.0", 1000]]));
}

#[test]
fn a_historys_sum_of_earlier_runs_returns_when_the_log_is_removed() {
    let desk = Desk::new();
    desk.write("job.log", story().concat());
    desk.write("history", history());
    assert_eq!(desk.columns("import job.log history --watts 10", "added"), json!([[2]]));
    desk.remove("job.log");
    assert_eq!(desk.columns("report", "attempts it_joules"), json!([[2, 3000]]));
}

#[test]
fn an_import_that_stops_halfway_shows_until_it_is_repeated_on_sqlite() {
    let desk = Desk::new();
    // One more than a commit may hold.
    desk.write("history", (1..=25_001).map(|job| ad(job, [0, 100], "")).collect::<String>());
    desk.ok("pue set 1");
    let ledger = rusqlite::Connection::open(desk.0.path().join("ledger/ledger.sqlite")).unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON recorded_attempts WHEN NEW.cluster = 25001
                 BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END";
    ledger.execute_batch(fault).unwrap();
    assert_ne!(desk.run("import history --watts 10").status, 0);
    ledger.execute_batch("DROP TRIGGER fault").unwrap();

    let changes = desk.columns("changes", "change").to_string();
    assert!(changes.contains("began to import history, but did not finish"), "{changes}");
    let Output { status, said, .. } = desk.run("verify");
    assert!(status == 1 && said.contains("/history has not finished"), "{said}");
    assert!(desk.run("doctor").out.contains("/history has not finished"));
    desk.ok("tariff set 0.5 --currency EUR");
    let Output { status, said, .. } = desk.run("statement 2026-11 --close");
    assert!(status == 2 && said.contains("--accept unfinished-import"), "{said}");
    let closed = desk.ok("statement 2026-11 --close --accept unfinished-import").out;
    assert!(closed.contains("an import or its removal has not finished"), "{closed}");
    desk.ok("statement 2026-11 --reopen --reason Incomplete");

    desk.ok("import history --watts 10");
    desk.ok("verify");
    assert_eq!(desk.columns("report --by user", "attempts"), json!([[25_001]]));
    desk.ok("statement 2026-11 --close");
}

#[test]
fn an_import_and_its_removal_leave_a_closed_month_alone_unless_told_otherwise() {
    let desk = Desk::new();
    let hour = |job, day: i64| ad(job, [day * 86_400, day * 86_400 + 3600], "");
    desk.write("first", hour(1, 1));
    desk.write("late", hour(2, 2) + &hour(3, 31));
    for line in ["pue set 1", "tariff set 0.5 --currency EUR", "import first --watts 1000"] {
        desk.ok(line);
    }
    desk.ok("statement 2026-11 --close --partial");
    for line in ["import late --watts 1000", "import --remove first"] {
        let Output { status, said, .. } = desk.run(line);
        assert!(status == 2 && said.contains("the closed month"), "{said}");
    }
    assert_eq!(desk.columns("import late --watts 1000 --dry-run", "added"), json!([[2]]));
    assert_eq!(desk.columns("import --remove first --dry-run", "removed"), json!([[1]]));
    assert_eq!(desk.jobs(), json!([["1.0", 3_600_000]]));

    assert_eq!(desk.columns("import late --watts 1000 --since 2026-12-01", "added"), json!([[1]]));
    desk.ok("import late --watts 1000 --adjust-closed --reason Found");
    let adjustments = desk.columns("statement 2026-12", "amount reason");
    assert!(adjustments.as_array().unwrap().contains(&json!([0.5, "Found"])), "{adjustments}");
}
