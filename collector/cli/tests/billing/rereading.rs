//! A draft reads again only the closed months that have changed, and misses no change.

use roost_core::accounts::past::Recorded;
use roost_model::{Attempt, Entry, Exit, Job, JobId};
use roost_store::Ledger;
use serde_json::{Value, json};

use super::statements::{SEPTEMBER, pool};
use super::{DONE, Pool, recorded, time};
use crate::fixture::{at, attempt, numbered, send};

/// September and October are closed. An imported attempt runs from one into the other, and on.
fn closed() -> Pool {
    let pool = pool();
    pool.import(&[recorded(
        8,
        "ann@a.org",
        "w.example.org",
        ["2024-10-31T23:00:00Z", "2024-11-01T01:00:00Z"],
    )]);
    pool.ok("billing set --evicted pool");
    pool.lines(SEPTEMBER);
    pool.lines("2024-10 --close");
    pool
}

fn adjustments(pool: &Pool, month: &str) -> Vec<Value> {
    let lines = pool.columns(&format!("statement {month}"), "kind for_month user item amount");
    lines.as_array().unwrap().iter().filter(|line| line[0] == "adjustment").cloned().collect()
}

#[test]
fn a_draft_passes_over_an_unchanged_month_and_a_closing_never_does() {
    let pool = closed();
    // No program of Roost's writes like this, so nothing tells of it.
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    db.execute("UPDATE attempts SET user_name = 'zed' WHERE cluster = 1", []).unwrap();
    pool.ok("tariff set 1 --from 2024-11-01");
    pool.meter("w9", "2024-11-20T00:00:00Z", 1, &[(20, "ann@a.org", DONE)]);
    pool.ok(&format!("cost-centres load {}", pool.file("user,cost centre\nann,New")));
    assert_eq!(adjustments(&pool, "2024-11"), [] as [Value; 0]);
    assert_eq!(
        adjustments(&pool, "2024-11 --close")[0],
        json!(["adjustment", "2024-09", "zed", "jobs", 1.23])
    );
    pool.ok("statement 2024-11 --reopen --reason Again");
    assert_eq!(adjustments(&pool, "2024-11").len(), 2);
}

#[test]
fn a_draft_has_every_adjustment_that_its_closing_bills() {
    const FIX: &str = "--adjust-closed --reason Fix";
    type Change = fn(&Pool);
    let changes: [(&str, Change); 10] = [
        ("late samples", |pool| pool.meter("w2", "2024-09-12T00:00:00Z", 1, &[])),
        ("a late outcome", |pool| {
            let start = time("2024-09-10T22:00:00Z").seconds() - at(0).seconds();
            let run = attempt(3, "bob", start, 4 * 3600, Exit::Code(0));
            let (id, group) = (JobId { cluster: 3, proc: 0 }, Some("bio.rna".into()));
            let job = run.job.map(|job| Job { id, group, submitted: None, ..job });
            let mut ledger = Ledger::open(pool.0.path()).unwrap();
            let node = ledger.nodes().unwrap()[0].id;
            send(&mut ledger, node, numbered(20, [Entry::Attempt(Attempt { job, ..run })]));
        }),
        ("a late checkpoint", |pool| {
            let life = ["2024-09-10T22:00:00Z", "2024-09-11T02:00:00Z"];
            let heard = Recorded {
                checkpoint: Some(time("2024-09-11T00:00:00Z")),
                outcome: roost_model::Outcome::Evicted,
                draw: None,
                is_imported: false,
                is_from_schedd: true,
                ..recorded(3, "bob", "w.example.org", life)
            };
            Ledger::open(pool.0.path()).unwrap().hear(&[heard]).unwrap();
        }),
        ("an import", |pool| {
            pool.import(&[recorded(
                9,
                "bob",
                "old",
                ["2024-09-02T00:00:00Z", "2024-09-02T02:00:00Z"],
            )]);
        }),
        ("an open month's sample, in place of an import", |pool| {
            let start = time("2024-11-01T00:00:00Z").seconds() - at(0).seconds();
            let mut ledger = Ledger::open(pool.0.path()).unwrap();
            let node = ledger.nodes().unwrap()[0].id;
            let sample = Entry::Sample(crate::fixture::sample(99, start, 900, &[]));
            send(&mut ledger, node, numbered(20, [sample]));
        }),
        ("a sleep", |pool| {
            let since = time("2024-09-11T02:00:00Z").micros();
            let db = roost_store::sql::open(pool.0.path()).unwrap();
            let sql = "INSERT INTO sleeps SELECT id, ?, ?, 2, 50 FROM nodes";
            db.execute(sql, [since, since + 36_000_000_000]).unwrap();
        }),
        ("a tariff", |pool| drop(pool.ok(&format!("tariff set 1 --from 2024-09-11 {FIX}")))),
        ("an intensity", |pool| drop(pool.ok(&format!("carbon set 9 --source S {FIX}")))),
        ("a PUE", |pool| drop(pool.ok(&format!("pue set 2 --node w1 {FIX}")))),
        ("a centre", |pool| {
            pool.ok(&format!("cost-centres load {} {FIX}", pool.file("user,cost centre\nann,New")));
        }),
    ];
    let origin = closed();
    for (name, change) in changes {
        // A copy is quicker than a new pool, where the ledger is a file.
        let pool = match Ledger::database(origin.0.path()).unwrap() {
            Some(_) => closed(),
            None => {
                let copy = Pool(tempfile::tempdir().unwrap());
                Ledger::back_up(origin.0.path(), &Ledger::path(copy.0.path())).unwrap();
                copy
            }
        };
        change(&pool);
        let drafted = adjustments(&pool, "2024-11");
        assert!(!drafted.is_empty(), "{name}");
        assert_eq!(drafted, adjustments(&pool, "2024-11 --close --accept unmetered"), "{name}");
    }
}
