//! Series that lie over one another, and the tariffs of groups.

use std::time::Duration;

use roost_core::accounts::{NodePue, Plan};
use roost_model::{Period, Timestamp};
use roost_store::Ledger;
use roost_store::accounts::{Author, NewRate};
use roost_terms::Price;
use serde_json::json;

use super::{DONE, Pool};

fn quarter(number: i64) -> Timestamp {
    Timestamp::from_seconds(1_700_006_400 + number * 900)
}

/// 200 days of prices from `day` on, each `more` above its quarter-hour's number.
fn load(ledger: &mut Ledger, day: i64, more: i64) {
    let row =
        |n| (Period::new(quarter(n), quarter(n + 1)), Price::from_billionths(n + more).unwrap());
    let plan = Plan::Series((day * 96..(day + 200) * 96).map(row).collect());
    let by = Author { name: "test".into(), at: quarter(day * 96) };
    ledger.set_tariff(NewRate { plan, from: None, source: None }, "EUR".parse().ok(), &by).unwrap();
}

fn price(ledger: &Ledger, during: Period, number: i64) -> Option<i64> {
    let factors = ledger.pricing_during(during).unwrap().at(&NodePue::default(), quarter(number));
    factors.price.map(Price::billionths)
}

fn stored_bytes(pool: &Pool) -> u64 {
    let sql = "SELECT CAST(coalesce(sum(length(packed)), 0) AS INTEGER) FROM rate_chunks";
    roost_store::sql::open(pool.0.path()).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn daily_loads_keep_what_they_share_once_and_each_can_be_removed() {
    let pool = Pool::empty();
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    load(&mut ledger, 0, 0);
    let one = stored_bytes(&pool);
    (1..10).for_each(|day| load(&mut ledger, day, 0));
    assert!(one < 3 * 200 * 96 && stored_bytes(&pool) < 3 * one, "{one} {}", stored_bytes(&pool));

    load(&mut ledger, 10, 1_000_000);
    load(&mut ledger, 11, 2_000_000);
    let pricing = ledger.pricing().unwrap();
    let hidden = pricing.tariff.settings()[10].plan.rows().unwrap();
    assert!(hidden.rows().count() <= 32 * 96, "only the chunk that shows is read");
    for (day, expected) in [(11, 2_009_600), (10, 1_009_600), (0, 9600), (9, 9600)] {
        assert_eq!(price(&ledger, Period::ALL, 9600), Some(expected));
        pool.ok(&format!("tariff remove --from {}", quarter(day * 96)));
    }
    (1..9).for_each(|day| drop(pool.ok(&format!("tariff remove --from {}", quarter(day * 96)))));
    assert_eq!(stored_bytes(&pool), 0);
}

#[test]
fn a_period_reads_only_its_own_chunks_and_damage_is_never_a_price() {
    let pool = Pool::empty();
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    load(&mut ledger, 0, 0);
    let early = Period::new(quarter(0), quarter(0) + Duration::from_secs(86_400));
    assert_eq!([5, 9600].map(|number| price(&ledger, early, number)), [Some(5), None]);
    let db = roost_store::sql::open(pool.0.path()).unwrap();
    let sql = "UPDATE rate_chunks SET packed = digest WHERE id = (SELECT max(id) FROM rate_chunks)";
    db.execute(sql, []).unwrap();
    assert_eq!(price(&ledger, early, 5), Some(5));
    pool.ok(&format!("report --since {} --until {}", early.since, early.until));
    let output = pool.run("verify");
    assert!(output.status == 1 && output.said.contains("damaged"), "{}", output.said);
}

#[test]
fn a_groups_nodes_are_billed_by_its_own_tariff() {
    let pool = Pool::empty();
    pool.meter("pc1", "2024-09-10T00:00:00Z", 2, &[(1, "ann", DONE)]);
    pool.meter("w1", "2024-09-10T00:00:00Z", 2, &[(2, "bob", DONE)]);
    pool.ok("tariff set 10 --currency EUR");
    pool.refuses("tariff set 2 --group lab", "no group of nodes named lab");
    pool.ok("group add lab pc1");
    assert!(pool.ok("tariff set 2 --group lab").said.contains("of group lab is 2 from the begin"));
    let prices = pool.file("start,end,EUR/kWh\n2024-09-10 01:00,2024-09-10 02:00,4\n");
    pool.ok(&format!("tariff load {prices} --group lab"));
    // A node that joins later is not priced again for its past.
    pool.ok("group add lab w1");
    let costs = || pool.columns("report --by user", "user cost");
    assert_eq!(costs(), json!([["ann", 0.15], ["bob", 0.5]]));
    assert_eq!(
        pool.columns("tariff list", "group kind"),
        json!([[null, "flat"], ["lab", "flat"], ["lab", "series"]])
    );
    pool.refuses("tariff remove --from '2024-09-10 01:00'", "no tariff starts at");
    pool.ok("tariff remove --from '2024-09-10 01:00' --group lab");
    assert_eq!(costs(), json!([["ann", 0.1], ["bob", 0.5]]));
}
