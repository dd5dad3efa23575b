//! The carbon of twelve months.

use serde_json::json;

use super::DONE;
use super::statements::{SEPTEMBER, pool};

const FIGURES: &str = "facility_kwh location_co2e_kg market_co2e_kg embodied_co2e_kg";

#[test]
fn a_year_has_the_whole_pool_by_both_methods_and_counts_late_energy_in_its_own_month() {
    let pool = pool();
    pool.ok("carbon set 200 --source Grid");
    pool.lines(SEPTEMBER);
    let unknown = pool.columns("statement 2024 --carbon --part centres", FIGURES);
    assert_eq!(unknown[4], json!([0.4, 0.08, null, null]));
    pool.ok("carbon market 50 --from 2024-01 --source Supplier");
    pool.ok("carbon market 0 --from 2024-10 --source <b>Wind");
    pool.meter("w2", "2024-09-30T23:00:00Z", 2, &[(9, "ann@a.org", DONE)]);
    let months = |period: &str| {
        let line = format!("statement {period} --carbon --part months");
        pool.columns(&line, "month facility_kwh idle_facility_kwh location_co2e_kg market_co2e_kg")
    };
    let september = json!(["2024-09", 0.5, 0.175, 0.1, 0.025]);
    for _ in ["billed in a draft", "billed in a closed month"] {
        let year = months("2024");
        assert_eq!([&year[8], &year[9]], [&september, &json!(["2024-10", 0.1, 0.075, 0.02, 0])]);
        assert_eq!(year[12], json!([null, 0.6, 0.25, 0.12, 0.025]));
        let earlier = months("2024-09");
        assert_eq!([&earlier[0][0], &earlier[11]], [&json!("2023-10"), &september]);
        pool.run("statement 2024-10 --close");
    }
    assert_eq!(pool.columns("billing months", "month"), json!([["2024-09"], ["2024-10"]]));
    let page = pool.ok("statement 2024 --carbon --html").out;
    assert!(page.contains("&#60;b&#62;Wind") && !page.contains("<b>Wind"));
    pool.refuses("statement 2024-09-01 --carbon", "takes a year");
}

#[test]
fn embodied_carbon_is_spread_over_a_lifetime_and_shared_by_energy() {
    let pool = super::Pool::empty();
    pool.meter("w1", "2023-01-01T00:00:00Z", 1, &[(1, "ann", DONE)]);
    pool.ok(&format!("cost-centres load {}", pool.file("user,cost centre\nann,Physics")));
    assert!(
        pool.ok("carbon embodied R650 --kg 1 --years 1 --source S").said.contains("matches no")
    );
    pool.ok("carbon embodied b --kg 9999 --years 9 --source Shorter");
    pool.ok("carbon embodied BOX --kg 1800 --years 1.5 --source Maker");
    let embodied = |year| {
        pool.columns(
            &format!("statement {year} --carbon --part centres"),
            "cost_centre embodied_co2e_kg",
        )
    };
    // Ann drew a quarter of January's energy, and nobody drew any later.
    assert_eq!(embodied(2023), json!([["Physics", 25], ["pool", 1175], [null, 1200]]));
    assert_eq!(embodied(2024), json!([["pool", 600], [null, 600]]));
    pool.ok("carbon embodied box --remove");
    assert_eq!(pool.columns("carbon factors", "model nodes"), json!([["R650", 0], ["b", 1]]));
    pool.refuses("carbon market --from 2024-01 --remove", "no such figure");
}

#[test]
fn the_sites_file_declares_the_years_factors() {
    let pool = pool();
    pool.ok("carbon market 9 --from 2023-01 --source Old");
    let market = "[[market]]\ngrams = 35\nfrom = '2024-01'\nsource = 'S'\n";
    let embodied = "[[embodied]]\nmodel = 'box'\nkg = 1300\nyears = 4.5\nsource = 'M'\n";
    let apply = format!("apply {}", pool.file([market, embodied].concat()));
    pool.ok(&apply);
    assert_eq!(pool.columns(&apply, "change"), json!([]));
    assert_eq!(
        pool.columns("carbon factors", "from grams_per_kwh co2e_kg years"),
        json!([["2024-01", 35, null, null], [null, null, 1300, 4.5]])
    );
    pool.refuses(&format!("apply {}", pool.file(market.repeat(2))), "more than one market-based");
}
