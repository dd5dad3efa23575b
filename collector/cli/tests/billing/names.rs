//! Whom a table of cost centres and a credit may name.

use serde_json::json;

use super::Pool;
use super::statements::{CENTRES, pool};

#[test]
fn rows_that_match_no_job_are_named() {
    let pool = pool();
    let table = "user,group,cost centre\nANN,,A\nanne,,A\nbob@b.org,,B\n,bio,B\n,chem,C\n";
    let said = pool.ok(&format!("cost-centres load {}", pool.file(table))).said;
    let rows = "user `anne` (line 3), user `bob@b.org` (line 4), group `chem` (line 6)";
    assert!(said.contains(&format!("warning: no job so far matches {rows}\n")), "{said}");
}

#[test]
fn a_credit_for_an_unknown_user_is_refused() {
    let pool = pool();
    pool.refuses("credit add 1 --centre Physics --user anne --reason x", "no user `anne`");
    for user in ["ann", "ann@a.org", "bob"] {
        pool.ok(&format!("credit add 1 --centre Physics --user {user} --reason x"));
    }
}

#[test]
fn a_row_for_a_whole_group_loads_only_where_the_schedds_enforce_groups() {
    let pool = Pool::empty();
    let load = |table| format!("cost-centres load {}", pool.file(table));
    pool.refuses(&load(CENTRES), "use FEATURE : AssignAccountingGroup(FILE)");
    assert_eq!(pool.columns("cost-centres list", "user"), json!([]));
    pool.ok(&load("user,group,cost centre\nbob,bio,Biology\n"));
    assert!(!pool.run("doctor").out.contains("accounting groups"));

    pool.ok("billing set --groups enforced");
    pool.ok(&load(CENTRES));
    assert!(!pool.run("doctor").out.contains("AssignAccountingGroup"));
    pool.ok("billing set --groups unenforced");
    let found = pool.run("doctor --format csv").out;
    assert!(found.contains("any user can bill bio") && found.contains("AssignAccountingGroup"));
}
