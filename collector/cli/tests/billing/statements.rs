//! What a statement charges to whom, and how it is written.

use roost_core::accounts::past::Recorded;
use roost_model::{Exit, Split};
use roost_store::Ledger;
use roost_store::accounts::Author;
use serde_json::{Value, json};

use super::{DONE, Pool, at, recorded, time};

pub const CENTRES: &str = "user,group,cost centre\nann,,Physics\n,bio,Biology\n";

/// A third of the jobs' energy in [`pool`] is unassigned.
pub const SEPTEMBER: &str = "2024-09 --close --accept unassigned";

/// Three attempts and the idle cores each draw 0.1 kWh in September, which costs 1.2345 EUR.
pub fn pool() -> Pool {
    let pool = Pool::empty();
    let jobs =
        [(1, "ann@a.org/bio", DONE), (2, "=cmd()", DONE), (3, "bob/bio.rna", Exit::Interrupted)];
    pool.meter("w1", "2024-09-10T22:00:00Z", 4, &jobs);
    pool.ok("pue set 1");
    pool.ok("billing set --groups enforced");
    pool.ok("tariff set 12.345 --currency EUR");
    pool.ok(&format!("cost-centres load {}", pool.file(CENTRES)));
    pool
}

impl Pool {
    pub fn lines(&self, month: &str) -> Value {
        self.columns(&format!("statement {month}"), "cost_centre user item amount")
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
    Ledger::open(pool.0.path()).unwrap().set_split(Split::WholeNode, &by).unwrap();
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
    assert_eq!(pool.lines(SEPTEMBER), expected);
    pool.ok("billing set --idle pool");
    assert_eq!(pool.columns("billing show", "idle evicted"), json!([["pool", "pool"]]));
    assert_eq!(pool.lines("2024-09"), expected);
    assert_eq!(pool.lines("2024-10"), json!([[null, null, null, 0.0]]), "an empty month");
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
    Ledger::open(pool.0.path()).unwrap().hear(&[heard]).unwrap();
    let lines = pool.lines(&format!("{SEPTEMBER},unmetered"));
    assert_eq!(lines[2], json!(["Physics", "ann@a.org", "imported", 12.35]));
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
    assert!(!pool.ok("statement 2024-09").out.contains('\u{1b}'));
    assert!(pool.ok("statement 2024-09 --part lines --wide").out.contains("<script>\\u{1b}[2J"));
}

#[test]
fn a_sleeping_node_is_estimated_and_not_unknown() {
    let pool = pool();
    let [since, until] =
        ["2024-09-11T02:00:00Z", "2024-10-02T00:00:00Z"].map(|at| time(at).micros());
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    db.execute("INSERT INTO sleeps SELECT id, ?, ?, 2, 50 FROM nodes", [since, until]).unwrap();
    // 2 W for the month's last 478 hours.
    assert_eq!(pool.lines("2024-09")[4], json!(["pool", null, "sleep", 11.8]));
    assert_eq!(
        pool.columns("report --by node --period 2024-09", "unknown_seconds sleep_joules quality"),
        json!([[0, 2 * 478 * 3600, "modelled"]])
    );
}
