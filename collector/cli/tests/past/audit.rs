//! The audit's sums, and what it says where the files are silent.

use serde_json::json;

use crate::*;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("job.log", story().concat());
    desk.write("history", history());
    desk
}

#[test]
fn a_job_costs_pue_times_watts_times_seconds_and_needs_no_ledger() {
    let desk = desk();
    let by = |by: &str, names| {
        desk.columns(&format!("audit job.log --watts 100 --pue 1.5 --by {by}"), names)
    };
    assert_eq!(
        by("attempt", "job attempt user node start seconds outcome watts facility_joules quality"),
        json!([
            [
                "7.0",
                1,
                null,
                "w1.example.org",
                "2026-11-01T00:00:00Z",
                100,
                "evicted",
                100,
                15000,
                "declared"
            ],
            [
                "7.0",
                2,
                null,
                "w2.example.org",
                "2026-11-01T00:02:30Z",
                200,
                "completed",
                100,
                30000,
                "declared"
            ],
        ])
    );
    let names = "attempts seconds it_joules facility_joules wasted_facility_joules";
    for key in ["job", "submission", "user", "group", "day", "month"] {
        assert_eq!(by(key, names), json!([[2, 300, 30000, 45000, 15000]]), "{key}");
    }
    assert_eq!(by("user", "user"), json!([[null]]));
    assert_eq!(by("node", "it_joules job_joules"), json!([[10000, 10000], [20000, 20000]]));
    assert!(!desk.0.path().join("ledger").exists());
}

#[test]
fn overlapping_files_and_standard_input_count_an_attempt_once() {
    let desk = desk();
    desk.write("stdin", story()[..4].concat());
    let rows = desk.columns("audit - job.log history job.log --watts 100", "user attempts seconds");
    assert_eq!(rows, json!([["ann", 2, 300]]));
}

#[test]
fn periods_filters_prices_and_zones_are_the_reports() {
    let desk = desk();
    let audit = |flags, names| desk.columns(&format!("audit job.log --watts 3600 {flags}"), names);
    let clipped = "--since 2026-11-01T00:01:00 --until 2026-11-01T00:03:00";
    assert_eq!(audit(clipped, "seconds"), json!([[70]]));
    assert_eq!(audit("--outcome evicted", "seconds"), json!([[100]]));
    assert_eq!(audit("--timezone Asia/Tokyo --by attempt", "start")[0][0], "2026-10-31T15:00:00Z");
    let priced = audit("--price 0.25 --currency EUR --carbon 200", "facility_kwh cost co2e_kg");
    assert_eq!(priced, json!([[0.3, 0.075, 0.06]]));
}

#[test]
fn a_history_keeps_the_time_of_earlier_runs_and_invents_no_attempt() {
    let desk = desk();
    for by in ["job", "user"] {
        let rows = desk
            .columns(&format!("audit history --watts 100 --by {by}"), "attempts seconds it_joules");
        assert_eq!(rows, json!([[2, 300, 30000]]));
    }
    assert_eq!(
        desk.columns(
            "audit history --watts 100 --by attempt",
            "attempt node start seconds outcome"
        ),
        json!([
            [null, null, null, 100, null],
            [2, "w2.example.org", "2026-11-01T00:02:30Z", 200, "completed"],
        ])
    );
    assert!(desk.ok("audit history --watts 100").said.contains("only the total time"));
    desk.write("w2.csv", "node,watts\nw2,100\n");
    let partly =
        desk.columns("audit history --machines w2.csv", "seconds unknown_seconds it_joules");
    assert_eq!(partly, json!([[300, 100, 20000]]));
}

#[test]
fn an_attempt_with_no_end_has_no_time_or_energy() {
    let desk = Desk::new();
    desk.write("job.log", story()[..2].concat());
    let rows =
        desk.columns("audit job.log --watts 1 --by attempt", "outcome end seconds it_joules");
    assert_eq!(rows, json!([["running", null, null, null]]));
}

#[test]
fn attempts_that_are_each_charged_one_whole_machine_are_flagged() {
    let desk = Desk::new();
    let log = [started(1, 0, "w1", 1), started(2, 70, "w1", 1), finished(1, 100), finished(2, 200)];
    desk.write("job.log", log.concat());
    let line = "audit job.log --watts 10 --cores 8 --split whole-node";
    let rows = desk.columns(line, "it_joules double_charged_joules");
    assert_eq!(rows, json!([[1000, 300], [1300, 300]]));
    assert!(desk.ok(line).said.contains("side by side on w1.example.org"));
}

#[test]
fn bad_input_is_named_and_prints_no_report() {
    let desk = desk();
    desk.write("notes.txt", "not a log\n");
    let cases = [
        ("audit job.log missing.log", "missing.log"),
        ("audit notes.txt", "not an HTCondor event log"),
        ("audit job.log --timezone Mars/Olympus", "time zone"),
        ("audit job.log --watts 0", "watts"),
        ("audit job.log --pue 0.9", "PUE"),
        ("audit job.log --year 26", "1970"),
        ("import job.log notes.txt", "notes.txt"),
    ];
    for (line, cause) in cases {
        let Output { status, out, said } = desk.run(line);
        assert_eq!((status, &*out, said.contains(cause)), (2, "", true), "{line}: {said}");
    }
    assert!(!desk.0.path().join("ledger").exists());
}

#[test]
fn a_table_leaves_out_the_details_that_say_nothing() {
    let desk = desk();
    let heading = |flags: &str| {
        let out = desk.ok(&format!("audit job.log --watts 10 --by user{flags}")).out;
        out.lines().next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let totals = "user attempts energy";
    assert_eq!(heading(""), format!("{totals} quality core_hours"));
    assert_eq!(
        heading(" --price 0.2 --currency EUR --carbon 200"),
        format!("{totals} cost co2e quality core_hours")
    );
    assert!(heading(" --format csv").contains(",declared_joules,"));
}
