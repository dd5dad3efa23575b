//! Filters, periods, and the reports of waste, idle energy and efficiency.

mod keys;
mod waste;

use roost_core::accounts::past::Recorded;
use roost_model::{Exit, Outcome};
use serde_json::json;

use super::{DONE, Pool, recorded, time};

/// Four hours across New Year in Madrid, at 2 EUR for a kWh.
fn pool() -> Pool {
    let pool = Pool::empty();
    let jobs = [(1, "ann@a.org/physics.higgs", DONE), (2, "ann@b.org/physicsx", Exit::Interrupted)];
    pool.meter("lab-1", "2023-12-31T22:00:00Z", 4, &jobs);
    pool.meter("rack-1", "2023-12-31T22:00:00Z", 4, &[(3, "anna@a.org", Exit::Lost)]);
    pool.ok("timezone set Europe/Madrid");
    pool.ok("tariff set 2 --currency EUR");
    pool
}

#[test]
fn filters_narrow_a_report_and_never_match_part_of_a_name() {
    let pool = pool();
    let cases = [
        ("--user ann", json!([["1.0"], ["2.0"]])),
        ("--user ann@B.org --user anna", json!([["2.0"], ["3.0"]])),
        ("--group Physics", json!([["1.0"]])),
        ("--node lab-* --outcome evicted,lost", json!([["2.0"]])),
        ("--schedd submit --node rack-1", json!([["3.0"]])),
        ("--schedd sub", json!([])),
    ];
    for (filter, jobs) in cases {
        assert_eq!(pool.columns(&format!("report {filter}"), "job"), jobs, "{filter}");
    }
    let by_node = |filter| {
        pool.columns(&format!("report --by node {filter}"), "node job_joules idle_joules cost")
    };
    assert_eq!(by_node("--node r*"), json!([["rack-1", 360_000, 1_080_000, 0.8]]));
    assert_eq!(by_node("--user anna"), json!([["rack-1", 360_000, null, 0.2]]));
}

#[test]
fn months_and_years_turn_at_the_sites_midnight() {
    let pool = pool();
    assert_eq!(
        pool.columns("report --by month", "month cost"),
        json!([["2023-12", 0.15], ["2024-01", 0.45]])
    );
    for period in ["--period 2024", "--period 2024-01", "--since 2024-01-01"] {
        assert_eq!(pool.columns(&format!("report --by schedd {period}"), "cost"), json!([[0.45]]));
    }
    pool.refuses("report --period 2024 --since 2024-01-01", "cannot be used with");
    pool.refuses("report --period 01/2024", "not valid as a period");
}

#[test]
fn waste_is_the_energy_since_the_last_checkpoint() {
    let pool = pool();
    let waste = || pool.columns("report --wasted --by user", "user wasted_percent cost");
    assert_eq!(waste(), json!([["ann@b.org", 100, 0.2], ["anna@a.org", 100, 0.2]]));
    let life = ["2023-12-31T22:00:00Z", "2024-01-01T02:00:00Z"];
    pool.import(&[Recorded {
        outcome: Outcome::Evicted,
        checkpoint: Some(time("2024-01-01T01:36:00Z")),
        ..recorded(2, "ann@b.org", "w.example.org", life)
    }]);
    assert_eq!(waste(), json!([["anna@a.org", 100, 0.2], ["ann@b.org", 10, 0.02]]));
    assert_eq!(
        pool.columns("report --wasted --by attempt --user ann", "start facility_joules"),
        json!([["2024-01-01T01:36:00Z", 36_000]])
    );
    assert_eq!(
        pool.columns("report", "facility_joules wasted_facility_joules"),
        json!([[360_000, 0], [360_000, 36_000], [360_000, 360_000]])
    );
}

#[test]
fn nodes_are_ranked_by_idle_energy_and_by_work_for_a_facility_watt() {
    let pool = pool();
    assert_eq!(
        pool.columns("idle", "node idle_watts idle_facility_kwh idle_percent cost"),
        json!([["rack-1", 75, 0.3, 75, 0.6], ["lab-1", 50, 0.2, 50, 0.4]])
    );
    let ranking = || pool.columns("efficiency", "rank node kflops_per_facility_watt cost_per_hour");
    assert_eq!(ranking(), json!([[1, "lab-1", 40_000, 0.4], [1, "rack-1", 40_000, 0.4]]));
    pool.ok("pue set 2 --node lab-1");
    assert_eq!(ranking(), json!([[1, "rack-1", 40_000, 0.4], [2, "lab-1", 20_000, 0.8]]));
}
