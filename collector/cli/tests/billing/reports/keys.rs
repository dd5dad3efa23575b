//! Reports by two keys, by accounting group, by cost centre and by node group.

use serde_json::json;

use crate::Pool;
use crate::billing::DONE;

/// Four jobs of 0.2 EUR each, in the four hours around the start of 2024.
fn pool() -> Pool {
    let pool = Pool::empty();
    let jobs = [
        (1, "ann/physics", DONE),
        (2, "bob/Physics.Higgs", DONE),
        (3, "bob/physics.higgs.a", DONE),
    ];
    pool.meter("lab-1", "2023-12-31T22:00:00Z", 4, &jobs);
    pool.meter("rack-1", "2023-12-31T22:00:00Z", 4, &[(4, "ann/maths", DONE)]);
    pool.ok("timezone set UTC");
    pool.ok("tariff set 2 --currency EUR");
    pool
}

/// The rows, which must be the same once the attempts have been rolled up.
fn rows(pool: &Pool, line: &str, columns: &str) -> serde_json::Value {
    let before = pool.columns(line, columns);
    let mut ledger = roost_store::Ledger::open(pool.0.path()).unwrap();
    let later = crate::billing::time("2024-02-01T00:00:00Z");
    while ledger.roll_up(later).unwrap() || ledger.mend_rollups().unwrap() {}
    assert_eq!(pool.columns(line, columns), before, "{line}");
    before
}

#[test]
fn two_keys_give_a_row_for_each_pair() {
    let pool = pool();
    assert_eq!(
        rows(&pool, "report --by user,month", "user month attempts core_hours cost"),
        json!([
            ["ann", "2023-12", 2, 4, 0.2],
            ["ann", "2024-01", 2, 4, 0.2],
            ["bob", "2023-12", 2, 4, 0.2],
            ["bob", "2024-01", 2, 4, 0.2]
        ])
    );
    let csv = pool.run("--format csv report --by user,job").out;
    assert!(
        csv.starts_with("user,schedd,job,attempts,") && csv.matches("user").count() == 1,
        "{csv}"
    );
    pool.refuses("report --by user,month,node", "one key or two");
    pool.refuses("report --by user,user", "one key twice");
    pool.refuses("report --by user,attempt", "takes no second key");
}

#[test]
fn a_groups_row_is_what_its_filter_gives() {
    let pool = pool();
    let by_group = |filter| rows(&pool, &format!("report --by group {filter}"), "group cost");
    assert_eq!(by_group(""), json!([["maths", 0.2], ["physics", 0.6]]));
    assert_eq!(rows(&pool, "report --by schedd --group PHYSICS", "cost"), json!([[0.6]]));
    assert_eq!(by_group("--group physics.higgs"), json!([["physics.higgs", 0.4]]));
    assert_eq!(
        rows(&pool, "report --by subgroup --group physics", "subgroup cost"),
        json!([["Physics.Higgs", 0.2], ["physics", 0.2], ["physics.higgs.a", 0.2]])
    );
    pool.refuses("report --group phys", "no job has the accounting group \"phys\", and no node");
}

#[test]
fn a_node_counts_in_its_groups_while_it_is_in_them() {
    let pool = pool();
    pool.ok("group add teaching lab-* --from 2024-01-01");
    pool.ok("group add campus lab-1 rack-1");
    assert_eq!(
        rows(&pool, "report --by node-group", "node_group cost pool_cost"),
        json!([["campus", 0.5, 1.2], ["campus,teaching", 0.3, 0.4]])
    );
    for filter in ["--node-group teaching", "--group teaching"] {
        let by = |key, columns| rows(&pool, &format!("report --by {key} {filter}"), columns);
        assert_eq!(by("node-group", "node_group cost pool_cost"), json!([["teaching", 0.3, 0.4]]));
        assert_eq!(by("user", "user cost"), json!([["ann", 0.1], ["bob", 0.2]]));
        assert_eq!(by("node", "node seconds cost core_hours"), json!([["lab-1", 7200, 0.4, 6]]));
        assert_eq!(by("attempt", "start")[0], json!(["2024-01-01T00:00:00Z"]));
    }
    assert_eq!(pool.columns("idle --node-group teaching", "node cost"), json!([["lab-1", 0.1]]));
    pool.refuses("report --node-group maths", "there is no node group maths");
}

#[test]
fn centres_take_their_shares_of_a_user_from_their_dates() {
    let pool = pool();
    let table =
        "user,cost centre,share,from\nann,A,100%,\nann,A,25%,2024-01-01\nann,B,75%,2024-01-01\n";
    pool.ok(&format!("cost-centres load {}", pool.file(table)));
    assert_eq!(
        rows(&pool, "report --by cost-centre", "cost_centre cost core_hours"),
        json!([["A", 0.25, 5], ["B", 0.15, 3], ["unassigned", 0.4, 8]])
    );
    assert_eq!(
        rows(&pool, "report --by month,cost-centre --user ann", "month cost_centre cost"),
        json!([["2023-12", "A", 0.2], ["2024-01", "A", 0.05], ["2024-01", "B", 0.15]])
    );
}

#[test]
fn one_job_is_found_by_its_number_and_says_if_the_period_cuts_it() {
    let pool = pool();
    let job =
        |period| rows(&pool, &format!("report --job 2.0{period}"), "job cost outcome is_clipped");
    assert_eq!(job(""), json!([["2.0", 0.2, "completed", false]]));
    assert_eq!(job(" --period 2024"), json!([["2.0", 0.1, "completed", true]]));
}

#[test]
fn a_groups_work_is_priced_on_the_best_node() {
    let pool = pool();
    // The same work takes half the energy on rack-1, before a PUE of 1.2 in place of 2.
    let mut ledger = roost_store::Ledger::open(pool.0.path()).unwrap();
    let rack = ledger.nodes().unwrap().pop().unwrap();
    let facts = roost_model::NodeFacts { cores: 8, ..rack.facts.unwrap() };
    let news = roost_store::accounts::News::Facts(facts);
    let delivery =
        roost_store::accounts::Delivery { news, ..crate::fixture::delivery(rack.id, vec![]) };
    ledger.ingest(&[delivery]).unwrap();
    for line in [
        "group add old lab-1",
        "group add new rack-1",
        "pue set 2 --group old",
        "pue set 1.2 --group new",
    ] {
        pool.ok(line);
    }
    let columns = "node_group best_node core_hours cost best_cost saved_cost idle_cost";
    assert_eq!(
        pool.columns("efficiency --retire", columns),
        json!([
            ["new", "rack-1", 4, 0.24, 0.24, 0, 0.72],
            ["old", "rack-1", 12, 1.2, 0.36, 0.84, 0.4]
        ])
    );
    assert_eq!(
        pool.columns("efficiency --retire --node-group old --period 2024", "best_cost"),
        json!([[0.18]])
    );
    pool.refuses("efficiency --period 2024", "needs --retire");
}
