//! `roost apply`.

use super::DONE;
use crate::Pool;

const SITE: &str = r#"
timezone = "Europe/London"
currency = "GBP"
[groups]
room = ["rack*", "gpu1"]
[[pue]]
value = 1.1
[[pue]]
group = "room"
value = "1.5"
from = 2026-11-02
[[tariff]]
price = 0.1
bands = ["sun=0.3"]
[[carbon]]
grams = 200
source = "Supplier"
"#;

impl Pool {
    fn apply(&self, text: &str, flags: &str) -> Vec<String> {
        let output = self.run(&format!("apply {} --format json {flags}", self.file(text)));
        assert_eq!(output.status, 0, "{}", output.said);
        let rows: Vec<serde_json::Value> = serde_json::from_str(&output.out).unwrap();
        rows.iter().map(|row| row["change"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn a_declared_site_prices_the_bill_and_a_second_run_changes_nothing() {
    let pool = Pool::empty();
    pool.meter("rack1", "2026-11-01T22:00:00Z", 4, &[(1, "ann", DONE)]);
    let rehearsed = pool.apply(SITE, "--dry-run");
    assert_eq!(rehearsed.len(), 7);
    assert_eq!(pool.apply(SITE, ""), rehearsed);
    assert_eq!(pool.apply(&format!("\u{feff}{}", SITE.replace('\n', "\r\n")), ""), [""; 0]);

    // 50 Wh on Sunday at a PUE of 1.1 and 30p, and 50 Wh on Monday at 1.5 and 10p.
    let rows: serde_json::Value =
        serde_json::from_str(&pool.run("report --by user --format json").out).unwrap();
    assert_eq!((&rows[0]["facility_kwh"], &rows[0]["cost"]), (&0.13.into(), &0.024.into()));
}

#[test]
fn a_kind_in_the_file_replaces_its_kind_and_leaves_the_others() {
    let pool = Pool::empty();
    pool.apply(SITE, "");
    assert_eq!(
        pool.apply("carbon = []\n[groups]\nroom = ['rack*']\n[[pue]]\nvalue = 1.2\n", ""),
        [
            "removed gpu1 from group room",
            "set the PUE of the pool to 1.2 from the beginning",
            "removed the PUE of group room, 1.5 from 2026-11-02T00:00:00Z",
            "removed the carbon intensity from the beginning",
        ]
    );
    assert_eq!(pool.apply("[[tariff]]\nprice = '0.10'\nbands = ['sun=0.3']", ""), [""; 0]);
}

#[test]
fn a_fault_anywhere_in_the_file_changes_nothing() {
    let pool = Pool::empty();
    for (from, to, cause) in [
        ("currency = \"GBP\"", "", "tariffs need a `currency`"),
        ("value = 1.1", "value = 0.9", "line 7, key `value`: `0.9` is not valid as a PUE"),
        ("grams", "grammes", "unknown key `grammes`"),
        ("Europe/London", "Europe/Lodnon", "no time zone named `Europe/Lodnon`"),
        ("[[carbon]]", "[[tariff]]\nprice = 1\n[[carbon]]", "two entries that start together"),
        ("group = \"room\"", "group = 'room'\nnode = 'a'", "a node or a group, not both"),
    ] {
        pool.refuses(&format!("apply {}", pool.file(SITE.replace(from, to))), cause);
    }
    assert_eq!(pool.run("changes --format json").out.trim(), "[]");
}

#[test]
fn a_file_that_has_missed_a_rename_does_not_reprice_the_node() {
    let pool = Pool::empty();
    pool.meter("gpu1", "2026-11-02T00:00:00Z", 1, &[]);
    pool.apply(SITE, "");
    assert_eq!(pool.run("node rename gpu1 gpu2").status, 0);
    pool.refuses(&format!("apply {}", pool.file(SITE)), "gpu1 was renamed");
    assert_eq!(pool.apply(&SITE.replace("gpu1", "gpu2"), ""), [""; 0]);
}

#[test]
fn a_loaded_series_is_neither_removed_nor_erased() {
    let pool = Pool::empty();
    let series = pool.file("start,price\n2026-11-01T00:00Z,0.2\n2026-11-01T01:00Z,0.3\n");
    assert_eq!(pool.run(&format!("tariff load {series} --currency GBP")).status, 0);
    assert_eq!(pool.apply("tariff = []", ""), [""; 0]);
    let clash = pool.file("[[tariff]]\nprice = 1\nfrom = 2026-11-01");
    assert_eq!(
        pool.columns(&format!("apply {clash} --dry-run"), "change").as_array().unwrap().len(),
        1
    );
    // As a ledger of version 8 has it.
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    db.execute("UPDATE rates SET holds_until = NULL", []).unwrap();
    pool.refuses(&format!("apply {clash}"), "would erase it");
}

#[test]
fn the_shipped_example_applies_when_uncommented() {
    let (pool, shipped) = (Pool::empty(), include_str!("../../../../systemd/site.toml"));
    assert_eq!(pool.apply(shipped, ""), [""; 0]);
    assert_eq!(pool.apply(&shipped.replace("\n#", "\n").replace("\n ", "\n# "), "").len(), 12);
}

#[test]
fn a_declared_tariff_for_a_group_prices_its_nodes_alone_until_it_is_left_out() {
    let pool = Pool::empty();
    pool.meter("pc1", "2026-11-02T00:00:00Z", 4, &[(1, "ann", DONE)]);
    pool.meter("rack1", "2026-11-02T00:00:00Z", 4, &[(2, "bob", DONE)]);
    let site = "currency = 'EUR'\n[groups]\nteaching = ['pc*']\n[[tariff]]\nprice = 2\n";
    let costs = || {
        let mut ledger = roost_store::Ledger::open(pool.0.path()).unwrap();
        let costs = pool.columns("report --by user", "cost");
        let later = super::time("2026-12-01T00:00:00Z");
        while ledger.roll_up(later).unwrap() || ledger.mend_rollups().unwrap() {}
        costs
    };
    let own =
        format!("{site}[[tariff]]\ngroup = 'teaching'\nprice = 1\nfrom = 2026-11-02T02:00:00Z");
    pool.apply(&own, "");
    assert_eq!(costs(), serde_json::json!([[0.15], [0.2]]));
    assert_eq!(pool.apply(&own, ""), [""; 0]);
    assert_eq!(pool.apply(site, "").len(), 1);
    assert_eq!(costs(), serde_json::json!([[0.2], [0.2]]));
}
