//! Closed months, their adjustments, and credits.

use serde_json::{Value, json};

use super::statements::{CENTRES, SEPTEMBER, pool};
use super::{DONE, Pool};

impl Pool {
    /// The adjustments and credits of a month in which nothing ran, and its total.
    pub fn corrections(&self, month: &str) -> Value {
        let lines =
            self.columns(&format!("statement {month}"), "cost_centre item for_month amount");
        let lines = lines.as_array().unwrap().iter();
        lines.filter(|line| line[2] != month.split(' ').next().unwrap()).cloned().collect()
    }
}

#[test]
fn each_change_to_a_closed_month_is_billed_exactly_once() {
    let pool = pool();
    let september = pool.ok("statement 2024-09 --close --accept unassigned --html").out;

    pool.ok("pue set 2 --from 1970-01-01 --adjust-closed --reason Survey");
    pool.ok("credit add 1.50 --centre physics --reason Outage");
    assert_eq!(pool.corrections("2024-11"), json!([[null, null, null, 0.0]]));
    assert_eq!(
        pool.corrections("2024-10 --close"),
        json!([
            ["Biology", "evicted", "2024-09", 1.24],
            ["Physics", "jobs", "2024-09", 1.24],
            ["Physics", null, null, -1.5],
            ["unassigned", "jobs", "2024-09", 1.24],
            ["pool", "idle", "2024-09", 1.24],
            [null, null, null, 3.46],
        ])
    );
    assert_eq!(pool.corrections("2024-11"), json!([[null, null, null, 0.0]]));

    // A node reports late, on four hours in each of the two closed months.
    pool.meter("w2", "2024-09-30T20:00:00Z", 8, &[(4, "ann@a.org", DONE)]);
    assert_eq!(
        pool.corrections("2024-11 --close"),
        json!([
            ["Physics", "jobs", "2024-09", 2.47],
            ["Physics", "jobs", "2024-10", 2.47],
            ["pool", "idle", "2024-09", 7.41],
            ["pool", "idle", "2024-10", 7.41],
            [null, null, null, 19.76],
        ])
    );

    let renamed = pool.file(CENTRES.replace("Physics", "Optics"));
    pool.ok(&format!("cost-centres load {renamed} --adjust-closed --reason Renamed"));
    pool.ok("tariff set 10 --from 2024-10-01 --adjust-closed --reason Rebate");
    assert_eq!(
        pool.corrections("2024-12 --close"),
        json!([
            ["Optics", "jobs", "2024-09", 4.94],
            ["Optics", "jobs", "2024-10", 2.0],
            ["Physics", "jobs", "2024-09", -4.94],
            ["Physics", "jobs", "2024-10", -2.47],
            ["pool", "idle", "2024-10", -1.41],
            [null, null, null, -1.88],
        ])
    );
    assert_eq!(pool.corrections("2025-01"), json!([[null, null, null, 0.0]]));
    assert_eq!(pool.ok("statement 2024-09 --html").out, september);
    // September as it stands is 19.76, October 8.00, and the credit 1.50: 26.26 in all.
    assert_eq!(pool.columns("billing months", "amount"), json!([[4.92], [3.46], [19.76], [-1.88]]));
    assert_eq!(pool.columns("verify", "check checked failed")[4], json!(["statements", 4, 0]));
}

#[test]
fn a_change_of_time_zone_bills_no_hour_twice() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-30T20:00:00Z", 8, &[]);
    pool.ok("pue set 1");
    pool.ok("tariff set 100 --currency JPY");
    assert_eq!(pool.lines("2024-09 --close")[2], json!([null, null, null, 40]));
    pool.ok("timezone set Asia/Tokyo");
    assert_eq!(pool.lines("2024-10 --close")[2], json!([null, null, null, 40]));
    pool.ok("statement 2024-08 --close --accept before-first-sample");
    pool.ok("verify");
}

#[test]
fn a_month_closes_only_once_in_order_after_its_end_and_with_a_price() {
    let pool = pool();
    pool.refuses("statement 2999-01 --close", "does not end until");
    pool.refuses("statement 2024", "for a month");
    pool.ok("tariff set 1 --from 2024-09-11");
    pool.ok("tariff remove --from 1970-01-01");
    pool.refuses("statement 2024-09 --close", "no tariff covers");
    assert!(
        pool.ok("statement 2024-09 --close --accept unassigned --partial")
            .said
            .contains("no tariff covers 0.2 kWh")
    );
    pool.refuses("statement 2024-09 --close", "already closed");
    pool.refuses("statement 2024-11 --close", "close 2024-10 first");
    pool.ok("tariff set 2 --from 1970-01-01 --adjust-closed --reason Priced");
    assert_eq!(pool.corrections("2024-10")[4], json!([null, null, null, 0.4]));
}

#[test]
fn the_last_closed_month_reopens_with_a_reason_and_nothing_is_billed_twice() {
    let pool = pool();
    pool.ok(&format!("statement {SEPTEMBER}"));
    pool.ok("pue set 2 --from 1970-01-01 --adjust-closed --reason Survey");
    pool.ok("statement 2024-10 --close");
    pool.ok("pue set 3 --from 1970-01-01 --adjust-closed --reason Recount");
    pool.refuses("statement 2024-10 --reopen", "--reason");
    pool.refuses("statement 2024-09 --reopen --reason x", "only the last closed month, 2024-10");
    pool.refuses("statement 2024-11 --reopen --reason x", "it is not closed");

    pool.ok("statement 2024-10 --reopen --reason 'Sent too early'");
    let log = pool.columns("changes", "change reason");
    let entry = json!(["reopened 2024-10, which was closed at 4.96 EUR", "Sent too early"]);
    assert_eq!(log.as_array().unwrap().last(), Some(&entry));
    assert_eq!(pool.columns("billing months", "month"), json!([["2024-09"]]));
    pool.ok("verify");

    // September's four lines are 3.70 each at a PUE of 3, and were billed at 1.23.
    let lines = pool.columns("statement 2024-10 --close", "amount reason");
    assert_eq!(lines[0], json!([2.47, "Survey; Recount"]));
    assert_eq!(pool.columns("billing months", "amount"), json!([[4.92], [9.88]]));
    let page = pool.ok("statement 2024-10 --html").out;
    assert!(page.contains("the statement for 4.96 EUR") && page.contains("Sent too early"));
    assert_eq!(pool.corrections("2024-11"), json!([[null, null, null, 0.0]]));
    pool.ok("verify");
}

#[test]
fn a_credit_goes_on_a_reopened_month() {
    let pool = pool();
    pool.ok(&format!("statement {SEPTEMBER}"));
    pool.ok("statement 2024-09 --reopen --reason Outage");
    pool.ok("credit add 1 --centre Physics --reason Outage");
    assert_eq!(pool.lines(SEPTEMBER)[5], json!([null, null, null, 3.92]));
}

#[test]
fn a_credit_needs_a_known_centre_and_an_open_month() {
    let pool = pool();
    pool.ok("credit add 1 --centre Physics --reason Slip --month 2024-09");
    pool.ok("credit add -0.08 --centre Biology --reason Fee --month 2024-09");
    pool.ok("credit remove 1");
    assert_eq!(pool.lines(SEPTEMBER)[5], json!([null, null, null, 5.0]));
    pool.refuses("credit remove 2", "closed statement of 2024-09");
    pool.refuses("credit add 1 --centre Physics --reason x --month 2024-09", "is closed");
    pool.refuses("credit add 1 --centre Fysics --reason x", "no cost centre `Fysics`");
    pool.refuses("credit add 1.001 --centre Physics --reason x", "no more decimals");
    pool.refuses("credit add 1 --centre Physics --reason ' '", "1 to 500 characters");
    assert_eq!(pool.columns("credit list", "id amount reason"), json!([[2, -0.08, "Fee"]]));
}

#[test]
fn verify_finds_a_closed_statement_that_was_changed_or_lost() {
    let faults = [
        ("UPDATE statements SET body = replace(body, 'Physics', 'Optics')", "has changed since"),
        ("UPDATE statements SET until = until + 1", "other dates"),
        ("UPDATE credits SET amount = 200", "credits are not the ledger's"),
        ("DELETE FROM statements", "2024-09 was closed, and its statement is missing"),
    ];
    for (sql, cause) in faults {
        let pool = pool();
        pool.ok("credit add 1 --centre Physics --reason Outage --month 2024-09");
        pool.ok(&format!("statement {SEPTEMBER}"));
        roost_store::sql::open(pool.0.path()).unwrap().execute(sql, []).unwrap();
        let output = pool.run("verify");
        assert!(output.status == 1 && output.said.contains(cause), "{sql}: {}", output.said);
    }
}

/// Closed statements are kept for years, in the form in which they were written.
#[test]
fn a_statement_in_the_first_stored_form_is_still_read() {
    let statement: roost_core::accounts::statement::Statement =
        serde_json::from_str(include_str!("closed.json")).unwrap();
    assert_eq!((statement.total.0, statement.fault()), (2234, None));
}
