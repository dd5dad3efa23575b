//! The `roost` program on a ledger with known contents, and no collector running.

mod billing;

use std::process::Command;

use fixture::*;
use roost_model::{Entry, Exit, Split};
use roost_store::Ledger;
use roost_store::accounts::Author;
use roost_test_support::{fixture, postgres};
use serde_json::{Value, json};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}

struct Pool(tempfile::TempDir);

struct Output {
    status: i32,
    out: String,
    said: String,
}

impl Pool {
    /// Job 7.0 is evicted from w1 after 100 s, and finishes on w2 in 200 s, 20 of them unmetered.
    /// An attempt that HTCondor never named runs beside it on w1.
    fn new() -> Self {
        let pool = Self(tempfile::tempdir().unwrap());
        let mut store = postgres::create_ledger(pool.0.path());
        let (w1, w2) = (node(&mut store, "w1"), node(&mut store, "w2"));
        let first = Entry::Attempt(attempt(1, "=ann", 0, 100, Exit::Interrupted));
        send(&mut store, w1, numbered(1, [first, Entry::Sample(sample(1, 0, 100, &[1, 9]))]));
        let second = Entry::Attempt(attempt(2, "=ann", 100, 200, Exit::Code(3)));
        send(&mut store, w2, numbered(1, [second, Entry::Sample(sample(1, 100, 180, &[2]))]));
        pool.ok("pue set 1.5");
        pool.ok("group add hall w[2-9]");
        pool.ok("pue set 2 --group hall --from 2026-11-01T00:03:20Z");
        pool
    }

    fn run(&self, line: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
        // As a shell does, single quotes keep words together.
        let parts = line.split('\'').zip([false, true].into_iter().cycle());
        let words = parts.flat_map(|(part, quoted)| match quoted {
            true => vec![part],
            false => part.split_whitespace().collect(),
        });
        let output = command.args(words).arg("--data-dir").arg(self.0.path()).output();
        let output = output.unwrap();
        let [out, said] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Output { status: output.status.code().unwrap(), out, said }
    }

    fn ok(&self, line: &str) -> Output {
        let output = self.run(line);
        assert_eq!(output.status, 0, "{line}: {}", output.said);
        output
    }

    fn columns(&self, line: &str, names: &str) -> Value {
        let rows: Vec<Value> =
            serde_json::from_str(&self.ok(&format!("--format json {line}")).out).unwrap();
        let cells = |row: &Value| names.split(' ').map(|n| row.get(n).expect(n).clone()).collect();
        rows.iter().map(cells).map(Value::Array).collect()
    }
}

#[test]
fn a_report_by_date_with_no_filter_shows_the_whole_pool_too() {
    let pool = Pool::new();
    let mut store = Ledger::open(pool.0.path()).unwrap();
    let idle = node(&mut store, "idle");
    send(&mut store, idle, numbered(1, [Entry::Sample(sample(1, 86_400, 720, &[]))]));
    pool.ok("tariff set 3.6 --currency EUR");
    pool.ok("carbon set 360 --source Mix");
    // w1 draws 10,000 J at a PUE of 1.5; w2 as much, and then 8,000 J at 2.
    let names = "day attempts facility_joules cost pool_facility_joules pool_cost pool_co2e_kg";
    assert_eq!(
        pool.columns("report --by day", names),
        json!([
            ["2026-11-01", 3, 15250, 0.01525, 46000, 0.046, 0.0046],
            ["2026-11-02", 0, 0, 0, 108_000, 0.108, 0.0108],
        ])
    );
    assert_eq!(pool.columns("report --by year", "pool_it_joules"), json!([[100_000]]));
    let clipped = "report --by month --until 2026-11-01T00:00:50Z";
    assert_eq!(pool.columns(clipped, "pool_it_joules pool_unknown_seconds"), json!([[5000, 0]]));
    for flags in ["--user =ann", "--node w1", "--wasted"] {
        assert!(!pool.ok(&format!("report --by day {flags}")).out.contains("pool_"), "{flags}");
    }
}

#[test]
fn waste_that_went_unmetered_is_unknown() {
    let pool = Pool(tempfile::tempdir().unwrap());
    let mut store = postgres::create_ledger(pool.0.path());
    let w1 = node(&mut store, "w1");
    let runs =
        [attempt(1, "ann", 0, 100, Exit::Interrupted), attempt(2, "ann", 100, 200, Exit::Code(0))];
    let metered = Entry::Sample(sample(1, 100, 200, &[2]));
    send(&mut store, w1, numbered(1, runs.map(Entry::Attempt).into_iter().chain([metered])));
    let names = "it_joules wasted_facility_joules wasted_unknown_seconds";
    for by in ["job", "user", "day"] {
        assert_eq!(pool.columns(&format!("report --by {by}"), names), json!([[5000, null, 100]]));
    }
    assert_eq!(
        pool.columns("report --by attempt", names),
        json!([[null, null, 100], [5000, 0, 0]])
    );
    assert!(pool.ok("job 7.0").out.contains("what it wasted went unmetered"));
}

#[test]
fn a_name_in_an_error_drives_no_terminal() {
    let said = Pool::new().run("cost-centres load 'a\u{1b}[2J\u{202e}\nroost: done'").said;
    assert!(said.contains("a\\u{1b}[2J\\u{202e}\n  roost: done"), "{said}");
}

#[test]
fn every_grouping_accounts_for_the_same_energy() {
    let pool = Pool::new();
    let by = |by: &str, names| pool.columns(&format!("report --by {by}"), names);
    assert_eq!(
        by("attempt", "job attempt node outcome seconds unknown_seconds watts facility_joules"),
        json!([
            ["7.0", 1, "w1", "evicted", 100, 0, 25, 3750],
            ["7.0", 2, "w2", "completed", 200, 20, 25, 7750],
            [null, null, "w1", "running", 100, 0, 25, 3750],
        ])
    );
    assert_eq!(
        pool.columns("report", "schedd job attempts seconds it_joules wasted_facility_joules"),
        json!([["submit", "7.0", 2, 300, 7000, 3750], [null, null, 1, 100, 2500, 0]])
    );
    assert_eq!(by("submission", "submission facility_joules"), json!([["7", 11500], [null, 3750]]));
    assert_eq!(by("user", "user measured_joules"), json!([["=ann", 7000], [null, 2500]]));
    assert_eq!(by("group", "group facility_joules"), json!([[null, 15250]]));
    assert_eq!(by("day", "day facility_joules"), json!([["2026-11-01", 15250]]));
    assert_eq!(by("month", "month facility_joules"), json!([["2026-11", 15250]]));
    assert_eq!(
        by("node", "node seconds unknown_seconds it_joules job_joules idle_joules facility_joules"),
        json!([
            ["w1", 280, 180, 10000, 5000, 5000, 15000],
            ["w2", 180, 0, 18000, 4500, 13500, 31000]
        ])
    );
}

#[test]
fn a_period_clips_an_attempt_and_unmetered_time_has_no_energy() {
    let pool = Pool::new();
    let names = "attempt start seconds watts it_joules quality";
    assert_eq!(
        pool.columns("report --by attempt --since 2026-11-01T00:04:30", names),
        json!([[2, "2026-11-01T00:04:30Z", 30, 25, 250, "measured"]])
    );
    assert_eq!(
        pool.columns("report --by attempt --since 2026-11-01T00:04:50", names),
        json!([[2, "2026-11-01T00:04:50Z", 10, null, null, null]])
    );
}

#[test]
fn a_job_shows_its_events_and_a_sum_to_check() {
    let pool = Pool::new();
    assert_eq!(pool.ok("job 7.0").out, include_str!("job.txt"));
    assert_eq!(
        pool.columns("job 7.0", "attempt pue watts metered_seconds facility_joules exit_code"),
        json!([[1, 1.5, 25, 100, 3750, null], [2, 1.5, 25, 100, 3750, 3], [2, 2, 25, 80, 4000, 3]])
    );
    assert!(pool.ok("job 7.0 --format csv").out.contains("\nsubmit,7.0,1,'=ann,w1,"));
}

#[test]
fn the_stored_split_applies_offline_and_warns_of_double_charging() {
    let pool = Pool::new();
    let by = Author { name: "admin".into(), at: at(0) };
    Ledger::open(pool.0.path()).unwrap().set_split(Split::WholeNode, &by).unwrap();
    assert_eq!(
        pool.columns("report --by attempt", "it_joules double_charged_joules"),
        json!([[10000, 10000], [18000, 0], [10000, 10000]])
    );
    assert!(pool.ok("report").said.contains("charges energy twice"));
    assert_eq!(pool.columns("report --by node", "job_joules"), json!([[5000], [4500]]));
}

#[test]
fn settings_are_listed_and_logged_and_no_node_is_awake_without_a_collector() {
    let pool = Pool::new();
    assert_eq!(
        pool.columns("pue list", "scope name pue from"),
        json!([["pool", null, 1.5, null], ["group", "hall", 2, "2026-11-01T00:03:20Z"]])
    );
    assert!(pool.ok("pue set 1.1 --node w2").said.contains("is 1.1 from the beginning"));
    assert!(pool.ok("pue set 1.2 --node w2").said.contains("is 1.2 from now"));
    assert_eq!(
        pool.columns("nodes", "node state watts kflops pue groups"),
        json!([
            ["w1", "unreachable", 100, 2_000_000, 1.5, null],
            ["w2", "unreachable", 100, 2_000_000, 1.2, "hall"]
        ])
    );
    assert_eq!(pool.columns("group list", "group member nodes"), json!([["hall", "w[2-9]", 1]]));
    pool.ok("group remove hall w[2-9]");
    assert_eq!(pool.columns("changes", "change")[5], json!(["removed w[2-9] from group hall"]));
}

#[test]
fn exit_statuses_tell_bad_input_from_failure() {
    let pool = Pool::new();
    let cases = [
        ("pue set 0.9", 2, "from 1 to 10"),
        ("report --since 2026-12-01 --until 2026-11-01", 2, "is after --until"),
        ("report --since tomorrow", 2, "not valid as a time"),
        ("group add hall w[", 2, "not valid as a glob"),
        ("group remove hall w2", 2, "does not list w2"),
        ("token create --expires 0s", 2, "more than zero"),
        ("job 7", 2, "CLUSTER.PROC"),
        ("job 7.0 --schedd other", 1, "job 7.0 from other"),
    ];
    for (line, status, cause) in cases {
        let output = pool.run(line);
        assert_eq!((output.status, output.out.as_str()), (status, ""), "{line}");
        assert!(output.said.contains(cause), "{line}: {}", output.said);
    }
    pool.ok("verify");
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    db.execute("UPDATE energy SET total = total - 1", []).unwrap();
    assert_eq!(pool.run("verify").status, 1);
}

#[test]
fn reports_need_a_ledger_but_a_token_makes_one() {
    let empty = Pool(tempfile::tempdir().unwrap());
    for line in ["report", "nodes", "verify", "job 1.0", "pue list"] {
        let output = empty.run(line);
        assert!(output.status == 2 && output.said.contains("there is no ledger"), "{line}");
    }
    let token = empty.ok("token create").out;
    assert!(token.starts_with("roost1_") && token.lines().count() == 1, "{token}");
    assert_eq!(empty.columns("report", "job"), json!([]));
}
