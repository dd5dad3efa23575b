//! A restore undoes no closed month, credit or revocation.

use std::fs;

use serde_json::{Value, json};

use super::Pool;
use super::statements::pool;
use crate::postgres::Server;

impl Pool {
    /// A pool with a token, and a credit that will be removed.
    fn before_the_backup() -> Self {
        let pool = pool();
        pool.ok("token create --role admin --name leaver");
        pool.ok("credit add 9 --centre Physics --month 2024-10 --reason Slip");
        pool
    }

    /// Bills September at a PUE that the backup lacks. Gives what must outlast a restore.
    fn decide(&self) -> [Value; 5] {
        self.ok("pue set 2 --from 1970-01-01");
        self.ok("credit remove 1");
        self.ok("credit add 1.50 --centre Physics --month 2024-09 --reason Outage");
        self.ok("statement 2024-09 --close --accept unassigned");
        self.ok("credit add 2.50 --centre Physics --reason Delay");
        let tokens = self.columns("token list", "name id");
        let leaver = tokens.as_array().unwrap().iter().find(|token| token[0] == "leaver").unwrap();
        self.ok(&format!("token revoke {}", leaver[1].as_str().unwrap()));
        self.ok("node revoke w1");
        self.decisions()
    }

    fn decisions(&self) -> [Value; 5] {
        [
            self.columns("statement 2024-09", "status cost_centre kind amount"),
            self.columns("statement 2024-10", "kind amount"),
            self.columns("credit list", "id amount"),
            self.columns("token list", "id"),
            self.columns("node list", "node state"),
        ]
    }

    #[track_caller]
    fn has_kept(&self, decisions: &[Value; 5], said: &str) {
        let carried = "the closed statement of 2024-09, credit 2, credit 3, 2 revocation(s)";
        assert!(said.contains(carried), "{said}");
        assert_eq!(decisions[1], json!([["credit", -2.5], ["total", -2.5]]));
        assert_eq!(&self.decisions(), decisions);
        self.ok("verify");
        self.refuses("statement 2024-09 --close", "already closed");
        assert!(self.ok("changes --undone").out.contains("set the PUE of the pool to 2"));
        assert!(self.ok("credit add 1 --centre Physics --reason More").said.contains("credit 4"));
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }
}

#[test]
fn a_restore_on_sqlite_keeps_them_even_if_the_ledger_is_destroyed_or_copied_over() {
    for way in ["restore", "destroyed", "copied"] {
        let pool = Pool::before_the_backup();
        let [backup, ledger] = ["backup", "ledger.sqlite"].map(|name| pool.path(name));
        pool.ok(&format!("backup {backup}"));
        let decisions = pool.decide();
        match way {
            "destroyed" => fs::write(&ledger, "garbage").unwrap(),
            "copied" => drop(fs::copy(&backup, &ledger).unwrap()),
            _ => {}
        }
        let line = if way == "copied" { "nodes".to_owned() } else { format!("restore {backup}") };
        pool.has_kept(&decisions, &pool.ok(&line).said);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restore_by_the_tools_of_postgresql_keeps_them() {
    let (server, pool) = (Server::start(), Pool::before_the_backup());
    pool.ok(&format!("migrate --to {}", server.url()));
    server.dump();
    let decisions = pool.decide();
    server.restore();
    assert_eq!(server.psql("SELECT count(*) FROM statements"), "0");
    pool.has_kept(&decisions, &pool.ok("nodes").said);
}

#[test]
fn a_month_that_was_reopened_stays_open_in_a_restored_sqlite_ledger() {
    let pool = Pool::before_the_backup();
    pool.decide();
    let backup = pool.path("backup");
    pool.ok(&format!("backup {backup}"));
    pool.ok("statement 2024-09 --reopen --reason Slip");
    pool.ok(&format!("restore {backup}"));
    assert_eq!(pool.columns("statement 2024-09", "status")[0], json!(["draft"]));
    pool.ok("verify");
}

#[test]
fn a_row_of_the_log_whose_words_change_is_not_taken_for_a_restore() {
    let pool = Pool::before_the_backup();
    // As an import does when it ends.
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    db.execute("UPDATE changes SET what = 'other words'", []).unwrap();
    assert!(!pool.ok("credit remove 1").said.contains("restore"));
    assert_eq!(pool.columns("credit list", "id"), json!([]));
}

#[test]
fn a_lost_sqlite_ledger_is_not_replaced_by_an_empty_one_nor_restored_in_silence() {
    let pool = Pool::before_the_backup();
    let backup = pool.path("backup");
    pool.ok(&format!("backup {backup}"));
    pool.decide();
    fs::remove_file(pool.path("ledger.sqlite")).unwrap();
    pool.refuses("pue set 2", "holds the closed statement of 2024-09, credit 2, credit 3");
    fs::remove_file(pool.path("decisions.sqlite")).unwrap();
    let said = pool.ok(&format!("restore {backup}")).said;
    assert!(said.contains("no record of what followed the backup"), "{said}");
}

#[test]
fn a_month_closed_again_in_a_restored_sqlite_ledger_is_refused_by_name() {
    let pool = Pool::before_the_backup();
    let [backup, file, aside] = ["backup", "decisions.sqlite", "aside"].map(|name| pool.path(name));
    pool.ok(&format!("backup {backup}"));
    pool.decide();
    // As from another collector's data directory, which has no such file.
    fs::rename(&file, &aside).unwrap();
    fs::copy(&backup, pool.path("ledger.sqlite")).unwrap();
    pool.ok("statement 2024-09 --close --accept unassigned");
    fs::rename(&aside, &file).unwrap();
    pool.refuses("statement 2024-09", "for 2024-09: restore it again");
}

#[test]
fn a_change_to_a_final_month_says_that_no_adjustment_follows_on_sqlite() {
    let pool = Pool::before_the_backup();
    let backup = pool.path("backup");
    pool.ok(&format!("backup {backup}"));
    let decisions = pool.decide();
    pool.ok(&format!("restore {backup}"));
    let correction = "pue set 3 --from 1970-01-01 --adjust-closed --reason Audit";
    let said = pool.ok(&format!("{correction} --dry-run")).said;
    assert!(said.contains("it would log: set the PUE of the pool to 3"), "{said}");
    let said = pool.ok(correction).said;
    assert!(said.contains("no adjustment follows for 2024-09"), "{said}");
    assert_eq!(pool.decisions(), decisions);
    assert!(!pool.ok("pue set 4").said.contains("no adjustment"));
}

#[test]
fn prices_that_a_sqlite_restore_undid_hold_up_the_next_closing_and_no_later_one() {
    let pool = pool();
    let backup = pool.path("backup");
    pool.ok(&format!("backup {backup}"));
    pool.ok("tariff set 0.5 --from 2024-09-05");
    pool.ok(&format!("restore {backup}"));
    let close = "statement 2024-09 --close --accept unassigned";
    pool.refuses(close, "add --accept undone-changes");
    assert!(pool.ok(&format!("{close},undone-changes")).out.contains("a restore undid 1 logged"));
    pool.ok("statement 2024-10 --close");
}
