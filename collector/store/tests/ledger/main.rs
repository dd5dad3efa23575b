//! The store, through its public interface, on each database.

mod abandoned;
mod audits;
mod connecting;
mod hardware;
mod imported;
mod ingest;
mod logs;
mod moving;
mod outbox;
mod questions;
mod runs;
mod settings;
mod shared;
mod sql;
mod sqlite;
mod upkeep;

use fixture::at;
use roost_core::accounts::{AttemptAccount, NodeAudit};
use roost_model::Period;
use roost_store::Ledger;
use roost_store::accounts::Author;
use roost_test_support::{fixture, postgres};
use tempfile::TempDir;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&[]);
}

fn new_ledger() -> (TempDir, Ledger) {
    let dir = tempfile::tempdir().unwrap();
    let ledger = postgres::create_ledger(dir.path());
    (dir, ledger)
}

/// A connection that goes round the store, as a fault or another program would.
fn raw(dir: &TempDir) -> roost_store::sql::Connection {
    roost_store::sql::open(dir.path()).unwrap()
}

fn admin(seconds: i64) -> Author {
    Author { name: "admin".into(), at: at(seconds) }
}

fn node_audits(ledger: &mut Ledger, period: Period) -> Vec<NodeAudit> {
    let snapshot = ledger.snapshot().unwrap();
    snapshot.node_audits(period, at(10_000)).unwrap().into_iter().map(|(_, audit)| audit).collect()
}

fn accounts(ledger: &mut Ledger, period: Period) -> Vec<AttemptAccount> {
    let mut all = Vec::new();
    ledger.snapshot().unwrap().each_attempt(period, |account| all.push(account)).unwrap();
    all.sort_by_key(|account| account.attempt.id);
    all
}

fn failed_checks(ledger: &mut Ledger) -> Vec<&'static str> {
    let checks = ledger.snapshot().unwrap().verify().unwrap();
    checks.iter().filter(|check| check.failed > 0).map(|check| check.name).collect()
}
