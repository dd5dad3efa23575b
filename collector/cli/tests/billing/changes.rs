//! Changing what decides a bill: dry runs, reasons, and closed months.

use serde_json::{Value, json};

use super::statements::{SEPTEMBER, pool};
use super::{DONE, Pool};

/// September is closed at 4.92 EUR. In October, Ann's job and idle cores on w2 draw 0.4 kWh.
fn closed() -> Pool {
    let pool = pool();
    pool.meter("w2", "2024-10-10T00:00:00Z", 4, &[(4, "ann@a.org", DONE)]);
    pool.ok("group add hall w1");
    pool.ok("pue set 1 --group hall");
    pool.ok("pue set 2 --group shed");
    pool.ok(&format!("statement {SEPTEMBER}"));
    pool
}

impl Pool {
    /// Each adjustment of October, with its reason.
    fn adjustments(&self) -> Value {
        let lines = self.columns("statement 2024-10", "kind cost_centre amount reason");
        let lines = lines.as_array().unwrap().iter().filter(|line| line[0] == "adjustment");
        lines.map(|line| json!(line.as_array().unwrap()[1..])).collect()
    }

    fn state(&self) -> [String; 2] {
        ["changes", "statement 2024-10 --format csv"].map(|line| self.ok(line).out)
    }
}

#[test]
fn pence_for_pounds_is_refused_with_what_it_would_move() {
    let pool = closed();
    let slip = "tariff set 1234.5 --from 1970-01-01";
    pool.refuses(slip, "the closed month 2024-09 by +488.88 EUR (from 4.92 to 493.80)");
    pool.refuses(&format!("{slip} --adjust-closed"), "--reason");
    assert_eq!(
        pool.columns(&format!("{slip} --dry-run"), "month status cost_centre before after change"),
        json!([
            ["2024-09", "closed", "Biology", 1.23, 123.45, 122.22],
            ["2024-09", "closed", "Physics", 1.23, 123.45, 122.22],
            ["2024-09", "closed", "unassigned", 1.23, 123.45, 122.22],
            ["2024-09", "closed", "pool", 1.23, 123.45, 122.22],
            ["2024-10", "open", "Physics", 1.23, 123.45, 122.22],
            ["2024-10", "open", "pool", 3.70, 370.35, 366.65],
        ])
    );
    let said = pool.ok("tariff set 10 --from 2024-10-01").said;
    let moved =
        "the open month 2024-10 by -0.93 EUR (from 4.93 to 4.00): pool -0.70, Physics -0.23";
    assert!(said.contains(moved), "{said}");
    assert!(pool.ok("tariff set 1000").said.contains("it takes the place of 10\n"));
    assert_eq!(pool.adjustments(), json!([]));
}

#[test]
fn whatever_would_move_a_closed_month_needs_leave_and_its_reason_shows() {
    for line in [
        "tariff set 20 --from 2024-09-11",
        "tariff remove --from 1970-01-01",
        "carbon set 100 --source Grid --from 2024-01-01",
        "pue set 2 --node w1 --from 2024-09-01",
        "group add shed w1 --from 2024-09-01",
        "apply FILE",
    ] {
        let pool = closed();
        let line = line.replace("FILE", &pool.file("[[pue]]\nvalue = 1.3\n"));
        let before = pool.state();
        pool.refuses(&line, "would change the closed month 2024-09");
        assert!(pool.ok(&format!("{line} --dry-run")).said.contains("would be refused"), "{line}");
        pool.ok(&format!("{line} --dry-run --adjust-closed --reason Why"));
        assert_eq!(pool.state(), before, "{line}");

        pool.ok(&format!("{line} --adjust-closed --reason Why"));
        let adjustments = pool.adjustments();
        let reasons: Vec<_> = adjustments.as_array().unwrap().iter().map(|line| &line[2]).collect();
        assert_eq!(reasons, ["Why"; 4], "{line}");
        assert!(pool.ok("changes --format csv").out.trim_end().ends_with(",Why"), "{line}");
    }
}

#[test]
fn a_time_zone_that_moves_a_closed_months_hours_needs_leave() {
    let pool = pool();
    pool.ok("tariff set 10 --band 22:00-24:00=20 --from 1970-01-01");
    pool.ok(&format!("statement {SEPTEMBER}"));
    pool.refuses("timezone set Asia/Tokyo", "2024-09 by -2.00 EUR (from 6.00 to 4.00)");
    assert_eq!(pool.columns("timezone show", "timezone"), json!([["UTC"]]));
}

#[test]
fn changes_to_open_months_have_dry_runs_too() {
    let pool = closed();
    pool.ok("credit add 2 --centre Physics --reason Outage");
    let before = pool.state();
    for (line, moved) in [
        ("billing set --idle users", json!([["Physics", 3.70], ["pool", -3.70]])),
        ("credit add 1 --centre Biology --reason Outage", json!([["Biology", -1.0]])),
        ("credit remove 1", json!([["Physics", 2.0]])),
        ("deadlines set-prices 0.02", json!([])),
    ] {
        assert_eq!(pool.columns(&format!("{line} --dry-run"), "cost_centre change"), moved);
        assert_eq!(pool.state(), before, "{line}");
    }
    assert!(pool.ok("credit add 1 --centre Biology --reason Outage").said.contains("credit 2 "));
}

#[test]
fn a_first_setting_starts_where_the_closed_months_end() {
    let pool = closed();
    pool.ok("pue set 2 --node w[1-2]");
    pool.ok("carbon set 100 --source Grid");
    assert_eq!(pool.adjustments(), json!([]));
    let months = pool.columns("report --by month", "facility_kwh co2e_kg");
    assert_eq!(months, json!([[0.3, null], [0.2, 0.02]]));
}

#[test]
fn a_series_is_loaded_for_the_open_months_alone() {
    let pool = closed();
    let prices = pool.file("start,end,price (EUR/kWh)\n2024-09-01,2024-11-01,1\n");
    assert!(pool.ok(&format!("tariff load {prices}")).said.contains("(from 4.93 to 0.40)"));
    assert_eq!(pool.adjustments(), json!([]));
    pool.ok(&format!("tariff load {prices} --adjust-closed --reason Market"));
    assert_eq!(pool.adjustments()[0], json!(["Biology", -1.13, "Market"]));
}

#[test]
fn a_table_that_lacks_a_leaver_leaves_their_closed_charges_alone() {
    let pool = closed();
    let load = format!("cost-centres load {}", pool.file("user,cost centre\nbob,Botany\n"));
    let said = pool.ok(&load).said;
    assert!(said.contains("2024-10 by +0.00 EUR") && said.contains("Physics -1.23"), "{said}");
    assert_eq!(pool.adjustments(), json!([]));
    assert_eq!(
        pool.columns("cost-centres list", "user group cost_centre from to"),
        json!([
            [null, "bio", "Biology", null, "2024-09-30"],
            ["ann", null, "Physics", null, "2024-09-30"],
            ["bob", null, "Botany", "2024-10-01", null],
        ])
    );
    let once = pool.state();
    pool.ok(&load);
    assert_eq!(pool.state(), once);

    pool.ok(&format!("{load} --adjust-closed --reason Reorganised"));
    assert_eq!(pool.adjustments()[2], json!(["Physics", -1.23, "Reorganised"]));
}

#[test]
fn an_adjustment_tells_late_records_from_a_correction() {
    let pool = closed();
    pool.ok("tariff set 10 --from 1970-01-01 --adjust-closed --reason 'Rebate <2024>'");
    pool.meter("w3", "2024-09-20T00:00:00Z", 4, &[(5, "ann@a.org", DONE)]);
    let both = "Rebate <2024>; the month's records changed after it was closed";
    assert_eq!(pool.adjustments()[0], json!(["Biology", -0.23, "Rebate <2024>"]));
    assert_eq!(pool.adjustments()[1], json!(["Physics", 0.77, both]));
    assert!(pool.ok("statement 2024-10 --html").out.contains("(Rebate &#60;2024&#62;)"));
}

#[test]
fn a_node_has_a_groups_pue_only_while_it_is_in_the_group() {
    let pool = pool();
    let kwh = || pool.columns("report --by node --period 2024-09", "facility_kwh")[0][0].clone();
    pool.ok("pue set 2 --group shed");
    assert!(pool.ok("group add shed w1").said.contains("changes no bill so far"));
    assert_eq!((kwh(), pool.columns("nodes", "pue")), (json!(0.4), json!([[2]])));
    pool.ok("group add shed w1 --from 2024-09-11");
    assert_eq!(kwh(), 0.6);
    pool.ok("group remove shed w1");
    assert_eq!((kwh(), pool.columns("nodes", "pue")), (json!(0.6), json!([[1]])));
    pool.ok("group remove shed w1 --from 2024-09-11T01:00Z");
    assert_eq!(kwh(), 0.5);
    pool.ok("node rename w1 w9");
    assert_eq!(
        pool.columns("group list", "member from until"),
        json!([["w9", "2024-09-11T00:00:00Z", "2024-09-11T01:00:00Z"]])
    );
    pool.refuses("group add shed w9 --from 2999-01-01", "in the future");
}
