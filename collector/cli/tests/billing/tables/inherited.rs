//! What a ledger of version 8 holds keeps its meaning.

use std::process::Command;

use serde_json::json;

use crate::Pool;

/// It has a banded tariff, two hours of prices on 10 October 2026, and a flat tariff from the 20th.
fn old_ledger(sql: &str) -> Pool {
    let pool = Pool(tempfile::tempdir().unwrap());
    let packed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/0.1/ledger.sqlite.gz");
    let path = pool.0.path().join("ledger.sqlite");
    std::fs::write(&path, Command::new("gzip").args(["-dc", packed]).output().unwrap().stdout)
        .unwrap();
    rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
    pool
}

#[test]
fn an_old_series_in_sqlite_ends_the_flat_tariff_until_it_is_loaded_again() {
    let pool = old_ledger("");
    pool.meter("w1", "2026-10-11T00:00:00Z", 1, &[]);
    let cost = || pool.columns("report --by node --node w1", "cost");
    assert_eq!(cost(), json!([[null]]));
    let lapse = "a series ended the flat tariff, and none holds from 2026-10-10T02:00:00Z";
    assert!(pool.run("doctor --format csv").out.contains(lapse));
    let prices = "start (UTC),price (EUR/MWh)\n2026-10-10 00:00,400\n2026-10-10 01:00,500\n";
    pool.ok(&format!("tariff load {} --adjust-closed --reason upgrade", pool.file(prices)));
    assert_ne!(cost(), json!([[null]]));
    assert!(!pool.run("doctor --format csv").out.contains(lapse));
}

#[test]
fn an_old_group_in_sqlite_reads_its_brackets_as_a_glob() {
    let members = ["n[02,10-12]", "n[1-10]", "n[12-10]", "n[1-4]"];
    let insert = |member| format!("INSERT INTO group_members VALUES ('hall', '{member}');");
    let pool = old_ledger(&members.map(insert).concat());
    for node in ["n1", "n2", "n10"] {
        pool.meter(node, "2026-11-11T00:00:00Z", 1, &[]);
    }
    let listed = pool.columns("group list", "member nodes");
    for kept in [
        json!(["glob:n[02,10-12]", 2]),
        json!(["glob:n[1-10]", 1]),
        json!(["glob:n[12-10]", 1]),
        json!(["n[1-4]", 2]),
    ] {
        assert!(listed.as_array().unwrap().contains(&kept), "{kept} in {listed}");
    }
    assert!(pool.run("doctor --format csv").out.contains("glob:n[1-10] in hall"));
}
