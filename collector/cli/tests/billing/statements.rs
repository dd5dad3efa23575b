//! Statements, their closing and their adjustments.

use roost_core::past::Recorded;
use roost_model::{Exit, Split};
use roost_store::{Author, Store};
use serde_json::{Value, json};

use super::{DONE, Pool, at, recorded};

const CENTRES: &str = "user,group,cost centre\nann,,Physics\n,bio,Biology\n";

/// Three attempts and the idle cores each draw 0.1 kWh in September, which costs 1.2345 EUR.
fn pool() -> Pool {
    let pool = Pool::empty();
    let jobs =
        [(1, "ann@a.org/bio", DONE), (2, "=cmd()", DONE), (3, "bob/bio.rna", Exit::Interrupted)];
    pool.meter("w1", "2024-09-10T22:00:00Z", 4, &jobs);
    pool.ok("tariff set 12.345 --currency EUR");
    pool.ok(&format!("cost-centres load {}", pool.file(CENTRES)));
    pool
}

impl Pool {
    fn lines(&self, month: &str) -> Value {
        self.columns(&format!("statement {month}"), "cost_centre user item amount")
    }

    /// The adjustments and credits of a month in which nothing ran, and its total.
    fn corrections(&self, month: &str) -> Value {
        let lines =
            self.columns(&format!("statement {month}"), "cost_centre item for_month amount");
        let lines = lines.as_array().unwrap().iter();
        lines.filter(|line| line[2] != month.split(' ').next().unwrap()).cloned().collect()
    }
}

#[test]
fn lines_add_up_to_the_cent_and_reconcile_to_the_pools_energy() {
    let pool = pool();
    let expected = "\
month,status,cost_centre,user,kind,item,for_month,facility_kwh,amount,currency,co2e_kg,no_price_kwh,no_carbon_kwh,reason
2024-09,draft,Biology,bob,charge,evicted,2024-09,0.1,1.23,EUR,,0,0.1,
2024-09,draft,Physics,ann@a.org,charge,jobs,2024-09,0.1,1.23,EUR,,0,0.1,
2024-09,draft,unassigned,'=cmd(),charge,jobs,2024-09,0.1,1.23,EUR,,0,0.1,
2024-09,draft,pool,,charge,idle,2024-09,0.1,1.23,EUR,,0,0.1,
2024-09,draft,,,total,,,0.4,4.92,EUR,,0,0.4,
";
    assert_eq!(pool.ok("statement 2024-09 --format csv").out, expected);
    assert_eq!(
        pool.columns("statement 2024-09 --part reconciliation", "item facility_kwh amount"),
        json!([
            ["jobs", 0.3, 3.7],
            ["idle", 0.1, 1.23],
            ["sleep", 0, 0.0],
            ["other", 0, 0.0],
            ["imported", 0, 0.0],
            ["pool", 0.4, 4.93],
            ["rounding", null, -0.01],
            ["adjustments", null, 0.0],
            ["credits", null, 0.0],
            ["total", 0.4, 4.92],
        ])
    );
    assert_eq!(pool.columns("report --by node --period 2024-09", "facility_kwh"), json!([[0.4]]));
    let by = Author { name: "admin".into(), at: at(0) };
    Store::open(pool.0.path()).unwrap().set_split(Split::WholeNode, &by).unwrap();
    assert_eq!(pool.ok("statement 2024-09 --format csv").out, expected);
}

#[test]
fn the_admin_chooses_who_carries_idle_energy_and_evictions() {
    let pool = pool();
    pool.ok("billing set --idle users --evicted pool");
    let expected = json!([
        ["Physics", "ann@a.org", "jobs", 1.23],
        ["Physics", "ann@a.org", "idle", 0.62],
        ["unassigned", "=cmd()", "jobs", 1.23],
        ["unassigned", "=cmd()", "idle", 0.62],
        ["pool", null, "evicted", 1.23],
        [null, null, null, 4.93],
    ]);
    assert_eq!(pool.lines("2024-09 --close"), expected);
    pool.ok("billing set --idle pool");
    assert_eq!(pool.columns("billing show", "idle evicted"), json!([["pool", "pool"]]));
    assert_eq!(pool.lines("2024-09"), expected);
    assert_eq!(
        pool.lines("2024-10"),
        json!([["unassigned", null, "jobs", 0.0], [null, null, null, 0.0]])
    );
}

#[test]
fn an_attempt_is_divided_where_its_user_changes_cost_centre() {
    let pool = pool();
    pool.ok("timezone set Atlantic/Azores");
    let table =
        "user,cost centre,from,to\nANN,Old,,2024-09-10\nann,New,2024-09-11,\nbob,Old,2024-09-11,";
    pool.ok(&format!("cost-centres load {}", pool.file(table)));
    assert_eq!(
        pool.columns("statement 2024-09 --part centres", "cost_centre facility_kwh amount"),
        json!([
            ["New", 0.05, 0.62],
            ["Old", 0.1, 1.24],
            ["unassigned", 0.15, 1.85],
            ["pool", 0.1, 1.23],
            [null, 0.4, 4.94],
        ])
    );
}

#[test]
fn each_change_to_a_closed_month_is_billed_exactly_once() {
    let pool = pool();
    let september = pool.ok("statement 2024-09 --close --html").out;

    pool.ok("pue set 2");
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

    pool.ok(&format!("cost-centres load {}", pool.file(CENTRES.replace("Physics", "Optics"))));
    pool.ok("tariff set 10 --from 2024-10-01");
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
    pool.ok("tariff set 100 --currency JPY");
    assert_eq!(pool.lines("2024-09 --close")[2], json!([null, null, null, 40]));
    pool.ok("timezone set Asia/Tokyo");
    assert_eq!(pool.lines("2024-10 --close")[2], json!([null, null, null, 40]));
    pool.ok("statement 2024-08 --close");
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
        pool.ok("statement 2024-09 --close --partial").said.contains("no tariff covers 0.2 kWh")
    );
    pool.refuses("statement 2024-09 --close", "already closed");
    pool.refuses("statement 2024-11 --close", "close 2024-10 first");
    pool.ok("tariff set 2 --from 1970-01-01");
    assert_eq!(pool.corrections("2024-10")[4], json!([null, null, null, 0.4]));
}

#[test]
fn a_credit_needs_a_known_centre_and_an_open_month() {
    let pool = pool();
    pool.ok("credit add 1 --centre Physics --reason Slip --month 2024-09");
    pool.ok("credit add -0.08 --centre Biology --reason Fee --month 2024-09");
    pool.ok("credit remove 1");
    assert_eq!(pool.lines("2024-09 --close")[5], json!([null, null, null, 5.0]));
    pool.refuses("credit remove 2", "closed statement of 2024-09");
    pool.refuses("credit add 1 --centre Physics --reason x --month 2024-09", "is closed");
    pool.refuses("credit add 1 --centre Fysics --reason x", "no cost centre `Fysics`");
    pool.refuses("credit add 1.001 --centre Physics --reason x", "no more decimals");
    pool.refuses("credit add 1 --centre Physics --reason ' '", "1 to 500 characters");
    assert_eq!(pool.columns("credit list", "id amount reason"), json!([[2, -0.08, "Fee"]]));
}

#[test]
fn imported_attempts_are_billed_as_such_and_unmetered_ones_are_listed() {
    let pool = pool();
    let life = ["2024-09-02T00:00:00Z", "2024-09-02T02:00:00Z"];
    pool.import(&[recorded(8, "ann@a.org", "old-1", life)]);
    let heard = Recorded {
        draw: None,
        is_imported: false,
        is_from_schedd: true,
        ..recorded(9, "bob", "old-2", life)
    };
    Store::open(pool.0.path()).unwrap().hear(&[heard]).unwrap();
    assert_eq!(
        pool.lines("2024-09 --close")[2],
        json!(["Physics", "ann@a.org", "imported", 12.35])
    );
    assert_eq!(
        pool.columns(
            "statement 2024-09 --part unmetered",
            "job node seconds imported_facility_kwh"
        ),
        json!([["8.0", "old-1", 7200, 1], ["9.0", "old-2", 7200, null]])
    );
    // The node is silent from 02:00 on 11 September: for 478 hours.
    assert_eq!(
        pool.columns("statement 2024-09 --part quality", "quality it_kwh node_seconds"),
        json!([
            ["measured", 0.4, null],
            ["calibrated", 0, null],
            ["modelled", 0, null],
            ["declared", 1, null],
            ["unknown", null, 478 * 3600],
        ])
    );
}

#[test]
fn users_text_stays_text_on_the_page_and_the_terminal() {
    let pool = pool();
    pool.meter("w2", "2024-09-12T00:00:00Z", 1, &[(4, "<script>\u{1b}[2J", DONE)]);
    pool.ok("carbon set 100 --source <i>grid");
    pool.ok("credit add 1 --centre Physics --reason '<img src=x>' --month 2024-09");
    let page = pool.ok("statement 2024-09 --html").out;
    for tag in ["script", "i", "img src=x"] {
        assert!(page.contains(&format!("&#60;{tag}&#62;")) && !page.contains(&format!("<{tag}>")));
    }
    assert!(pool.ok("statement 2024-09").out.contains("<script>\\u{1b}[2J"));
}

#[test]
fn verify_finds_a_closed_statement_that_was_changed_or_lost() {
    let faults = [
        ("UPDATE statements SET body = replace(body, 'Physics', 'Optics')", "has changed since"),
        ("UPDATE statements SET until = until + 1", "other dates"),
        ("UPDATE credits SET amount = 200", "credits are not the ledger's"),
        ("DELETE FROM statements", "the log has 1, the ledger 0"),
    ];
    for (sql, cause) in faults {
        let pool = pool();
        pool.ok("credit add 1 --centre Physics --reason Outage --month 2024-09");
        pool.ok("statement 2024-09 --close");
        rusqlite::Connection::open(Store::path(pool.0.path())).unwrap().execute(sql, []).unwrap();
        let output = pool.run("verify");
        assert!(output.status == 1 && output.said.contains(cause), "{sql}: {}", output.said);
    }
}
