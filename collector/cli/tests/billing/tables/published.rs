//! Files in the shapes that markets, suppliers and grids give out.

use serde_json::{Value, json};

use crate::Pool;
use crate::billing::DONE;

fn case(name: &str) -> String {
    format!("'{}/tests/billing/tables/cases/{name}'", env!("CARGO_MANIFEST_DIR"))
}

/// A pool with a job from `start`.
fn working(start: &str, hours: u32) -> Pool {
    let pool = Pool::empty();
    pool.meter("w1", start, hours, &[(1, "ann", DONE)]);
    pool
}

fn prices(pool: &Pool) -> Value {
    pool.columns("job 1.0", "start price_per_kwh")
}

#[test]
fn a_price_with_no_unit_is_refused_until_it_has_one() {
    let pool = working("2025-05-06T10:00:00Z", 1);
    let load = format!("tariff load {} --currency EUR", case("no-unit.csv"));
    pool.refuses(&load, "the unit of `price` is not known; give it with --unit");
    pool.refuses(&format!("{load} --unit EUR"), "--unit `EUR` is not understood");
    pool.refuses(&format!("{load} --unit p/kWh"), "are in GBP, not EUR");
    assert_eq!(pool.columns("tariff list", "kind"), json!([]));
    pool.ok(&format!("{load} --unit EUR/MWh"));
    assert_eq!(prices(&pool), json!([["2025-05-06T10:00:00Z", 0.0912]]));
}

#[test]
fn entso_e_gives_a_period_in_one_cell_through_both_changes_of_the_clocks() {
    let load = format!("tariff load {}", case("period-in-one-cell.csv"));
    let spring = working("2025-03-30T00:00:00Z", 2);
    spring.ok(&load);
    let expected = json!([["2025-03-30T00:00:00Z", 0.0642], ["2025-03-30T01:00:00Z", 0.0523]]);
    assert_eq!(prices(&spring), expected);
    let autumn = working("2025-10-26T00:00:00Z", 4);
    autumn.ok("tariff set 0.5 --currency EUR");
    autumn.ok(&load);
    let expected = json!([
        ["2025-10-26T00:00:00Z", 0.031],
        ["2025-10-26T01:00:00Z", 0.022],
        ["2025-10-26T02:00:00Z", null],
        ["2025-10-26T03:00:00Z", 0.5],
    ]);
    assert_eq!(prices(&autumn), expected);
}

#[test]
fn smard_gives_a_column_for_each_zone_in_berlins_time() {
    let pool = working("2025-02-14T16:00:00Z", 2);
    let load = format!("tariff load {}", case("a-column-per-zone.csv"));
    for cause in ["`Deutschland/Luxemburg [€/MWh]", "`Belgien", "`Polen", "with --column"] {
        pool.refuses(&load, cause);
    }
    pool.refuses(&format!("{load} --column mwh"), "is in each of the headings");
    pool.refuses(&format!("{load} --column Spanien"), "is in none of the headings");
    pool.ok(&format!("{load} --column deutschland"));
    let expected = json!([["2025-02-14T16:00:00Z", 1.2045], ["2025-02-14T17:00:00Z", -0.00325]]);
    assert_eq!(prices(&pool), expected);
}

#[test]
fn octopus_is_billed_at_its_import_price_in_londons_time() {
    let pool = working("2025-06-13T15:00:00Z", 1);
    pool.ok(&format!("tariff load {}", case("import-and-export.csv")));
    let expected = json!([["2025-06-13T15:00:00Z", 0.305], ["2025-06-13T15:30:00Z", 0.335]]);
    assert_eq!(prices(&pool), expected);
    assert_eq!(pool.columns("tariff list", "unit"), json!([["GBP/kWh"]]));
}

#[test]
fn energinet_gives_a_row_for_each_area_and_a_column_for_each_currency() {
    let load = format!("tariff load {}", case("a-row-per-area.csv"));
    for choice in ["--currency EUR", "--column eur", "--unit EUR/MWh --timezone Europe/Copenhagen"]
    {
        let pool = working("2025-01-20T08:00:00Z", 2);
        pool.refuses(&load, "`DK1`, `DK2`; choose one, as in --where 'PriceArea=DK1'");
        pool.refuses(&format!("{load} --where area=DK3"), "one of `DK1`, `DK2`");
        pool.refuses(&format!("{load} --where area=dk2"), "`SpotPriceDKK`, `SpotPriceEUR`");
        pool.ok(&format!("{load} --where PriceArea=DK2 {choice}"));
        let expected = json!([["2025-01-20T08:00:00Z", 0.16], ["2025-01-20T09:00:00Z", 0.13]]);
        assert_eq!(prices(&pool), expected, "{choice}");
    }
}

#[test]
fn aemo_stamps_each_five_minutes_at_its_end() {
    let load = format!("tariff load {}", case("stamped-at-the-end.csv"));
    for flags in ["", "--column RRP --unit AUD/MWh --timezone Australia/Brisbane --stamps end"] {
        let pool = working("2025-04-01T23:00:00Z", 1);
        pool.ok(&format!("{load} {flags}"));
        assert_eq!(prices(&pool)[0], json!(["2025-04-01T23:00:00Z", 0.055]));
        // 0.025 kWh at the mean of 55 to 110 AUD/MWh.
        let cost = pool.columns("report", "cost currency no_price_kwh");
        assert_eq!(cost, json!([[0.0020625, "AUD", 0]]), "{flags}");
    }
}

#[test]
fn rte_gives_carbon_among_many_columns_in_any_order() {
    let pool = working("2025-02-03T09:00:00Z", 1);
    pool.ok(&format!("carbon load {}", case("carbon-among-many-columns.csv")));
    // 0.025 kWh at 49 g.
    assert_eq!(pool.columns("report", "co2e_kg no_carbon_kwh"), json!([[0.001225, 0]]));
}

#[test]
fn a_cost_centre_may_start_with_a_hash() {
    let pool = Pool::empty();
    pool.ok(&format!("cost-centres load {}", case("centre-starts-with-hash.csv")));
    let expected = json!([["#4711", "ann"], ["#4712", "bob"], ["Physics", "cat"]]);
    assert_eq!(pool.columns("cost-centres list", "cost_centre user"), expected);
    let doubtful = pool.file("cost centre,user\n#Physics,ann\nArts,bob\n");
    pool.refuses(&format!("cost-centres load {doubtful}"), "could be a name or open a comment");
}

/// The two files were written by openpyxl and odfpy.
#[test]
fn a_workbook_loads_as_its_text_would() {
    let pool = working("2024-09-20T00:00:00Z", 2);
    pool.ok(&format!("tariff load {}", case("prices.xlsx")));
    let expected = json!([["2024-09-20T00:00:00Z", 0.1205], ["2024-09-20T01:00:00Z", -0.02]]);
    assert_eq!(prices(&pool), expected);
    pool.ok(&format!("cost-centres load {}", case("centres.ods")));
    assert_eq!(
        pool.columns("cost-centres list", "cost_centre user from"),
        json!([["Génie", "ann", "2024-09-02"], ["4711", "bob", null], ["#Lab", "cat", null]])
    );
}

#[test]
fn an_audit_takes_the_same_flags_for_each_of_its_files() {
    let pool = Pool::empty();
    let log = pool.file(
        "001 (020.000.000) 2025-01-20 09:00:00 Job executing on host: <10.0.1.1:9618>\n...\n\
         005 (020.000.000) 2025-01-20 10:00:00 Job terminated.\n\
         \t(1) Normal termination (return value 0)\n...\n",
    );
    let tariff = case("a-row-per-area.csv");
    let audit = format!("audit {log} --watts 1000 --timezone UTC --currency EUR --tariff {tariff}");
    pool.refuses(&audit, "--tariff-where 'PriceArea=DK1'");
    let chosen = format!("{audit} --tariff-where PriceArea=DK2");
    assert_eq!(pool.columns(&chosen, "cost"), json!([[0.13]]));
}

#[test]
fn a_megawatt_hour_is_known_as_ember_and_nyiso_write_it() {
    for unit in ["EUR/MWhe", "EUR/MWHr"] {
        let pool = working("2025-07-01T10:00:00Z", 1);
        let file = pool.file(format!(
            "Datum (MEZ/MESZ),Price ({unit})\n2025-07-01 12:00,134.49\n2025-07-01 13:00,90\n"
        ));
        pool.ok(&format!("tariff load {file}"));
        assert_eq!(prices(&pool), json!([["2025-07-01T10:00:00Z", 0.13449]]));
    }
}
