//! Cost and carbon through time.

use serde_json::json;

use super::{DONE, Pool};

/// London's clocks went back at 01:00 UTC on Sunday 27 October 2024, and its midnight was at 23:00.
#[test]
fn a_job_across_a_tariff_change_a_pue_change_midnight_and_a_clock_change_matches_its_sum() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-10-26T22:00:00Z", 10, &[(1, "ann", DONE)]);
    for line in [
        "timezone set Europe/London",
        "pue set 1.5",
        "pue set 1.2 --from '2024-10-27 02:20'",
        "tariff set 0.30 --band 00:30-07:30=0.10 --currency GBP",
        "tariff set 0.40 --band 'sun 00:30-07:30=-0.02' --from '2024-10-27 05:05'",
        "carbon set 200 --source Supplier",
        "carbon set 100 --source Grid --from 2024-10-27",
    ] {
        pool.ok(line);
    }
    // From, then minutes, PUE, price and intensity, then 0.025 kW × hours × PUE and its cost.
    let terms = json!([
        ["2024-10-26T22:00:00Z", 60 * 60, 1.5, 0.3, 200, 0.0375, 0.01125],
        ["2024-10-26T23:00:00Z", 30 * 60, 1.5, 0.3, 100, 0.01875, 0.005625],
        ["2024-10-26T23:30:00Z", 170 * 60, 1.5, 0.1, 100, 0.10625, 0.010625],
        ["2024-10-27T02:20:00Z", 165 * 60, 1.2, 0.1, 100, 0.0825, 0.00825],
        ["2024-10-27T05:05:00Z", 145 * 60, 1.2, -0.02, 100, 0.0725, -0.00145],
        ["2024-10-27T07:30:00Z", 30 * 60, 1.2, 0.4, 100, 0.015, 0.006],
    ]);
    let names = "start seconds pue price_per_kwh co2e_g_per_kwh facility_kwh cost";
    assert_eq!(pool.columns("job 1.0", names), terms);
    let sum = "facility_kwh cost currency co2e_kg";
    for by in ["attempt", "job", "user", "month", "year"] {
        let report = pool.columns(&format!("report --by {by}"), sum);
        assert_eq!(report, json!([[0.3325, 0.0403, "GBP", 0.037]]), "{by}");
    }
    assert_eq!(pool.columns("report --by node", sum), json!([[1.33, 0.1612, "GBP", 0.148]]));
    assert_eq!(
        pool.columns("report --by day", "day seconds cost"),
        json!([["2024-10-26", 3600, 0.01125], ["2024-10-27", 9 * 3600, 0.02905]])
    );
    assert_eq!(pool.columns("report --period 2024-10-27", "cost"), json!([[0.02905]]));
    let page = pool.ok("job 1.0").out;
    let ending = "Cost: 0.0403 GBP.\nCarbon: 0.037 kg CO₂e. Source: Supplier; Grid.\n";
    assert!(page.ends_with(ending), "{page}");
}

#[test]
fn time_that_no_tariff_covers_is_flagged_and_never_free() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-10T00:00:00Z", 4, &[(1, "ann", DONE)]);
    let figures = "cost no_price_kwh co2e_kg no_carbon_kwh";
    assert_eq!(pool.columns("report", figures), json!([[null, 0.1, null, 0.1]]));
    pool.ok("tariff set 9 --currency EUR");
    let prices = "start,EUR/MWh\n2024-09-10 00:00,100\n2024-09-10 01:00,-20\n2024-09-10 02:00,\n";
    pool.ok(&format!("tariff load {}", pool.file(prices)));
    // The empty row is a gap, and the flat tariff is back for the hour after it.
    assert_eq!(pool.columns("report", figures), json!([[0.227, 0.025, null, 0.1]]));
    assert!(pool.ok("report").said.contains("no tariff covers 0.025 kWh"));
    assert!(pool.ok("job 1.0").out.contains("0.227 EUR, without 0.025 kWh that no tariff covers"));
    let gap = "report --since '2024-09-10 02:00' --until '2024-09-10 03:00'";
    assert_eq!(pool.columns(gap, "cost"), json!([[null]]));
    pool.ok("tariff remove --from 2024-09-10");
    assert_eq!(pool.columns("report", "cost no_price_kwh"), json!([[0.9, 0]]));
}

#[test]
fn a_series_and_a_flat_tariff_from_the_same_date_both_hold() {
    let prices = "start,EUR/kWh\n2024-09-10 00:00,1\n2024-09-10 01:00,2\n";
    for is_flat_first in [true, false] {
        let pool = Pool::empty();
        pool.meter("w1", "2024-09-10T00:00:00Z", 4, &[(1, "ann", DONE)]);
        let flat = "tariff set 10 --currency EUR --from 2024-09-10".to_owned();
        let mut lines = [format!("tariff load {}", pool.file(prices)), flat];
        lines.rotate_left(is_flat_first.into());
        lines.iter().for_each(|line| drop(pool.ok(line)));
        assert_eq!(pool.columns("report", "cost no_price_kwh"), json!([[0.575, 0]]));
    }
}

#[test]
fn a_flat_tariff_cuts_a_series_short_only_if_it_is_new() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-10T00:00:00Z", 4, &[(1, "ann", DONE)]);
    pool.ok("tariff set 10 --currency EUR --from '2024-09-10 01:00'");
    let prices = "start,end,EUR/kWh\n2024-09-10 00:00,2024-09-10 03:00,1\n";
    pool.ok(&format!("tariff load {}", pool.file(prices)));
    let corrected = pool.ok("tariff set 20 --from '2024-09-10 01:00'").said;
    assert!(corrected.contains("loaded series override it between"), "{corrected}");
    assert_eq!(pool.columns("report", "cost"), json!([[0.575]]));
    let new = pool.ok("tariff set 4 --from '2024-09-10 02:00'").said;
    assert!(new.contains("it cuts short the series"), "{new}");
    assert_eq!(pool.columns("report", "cost"), json!([[0.25]]));
}

#[test]
fn a_later_series_corrects_only_the_hours_that_it_holds() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-10T00:00:00Z", 4, &[(1, "ann", DONE)]);
    for (start, end, price) in
        [("00:00", "04:00", 1), ("00:00", "00:05", 13), ("02:00", "03:00", 3)]
    {
        let table = format!("start,end,EUR/kWh\n2024-09-10 {start},2024-09-10 {end},{price}\n");
        pool.ok(&format!("tariff load {} --currency EUR", pool.file(table)));
    }
    // 0.025 kW × (5 min × 13 + 1 h × 3 + 175 min × 1).
    assert_eq!(pool.columns("report", "cost no_price_kwh"), json!([[0.175, 0]]));
}

#[test]
fn rates_are_listed_logged_and_removed() {
    let pool = Pool::empty();
    pool.refuses("tariff set 0.2", "needs --currency");
    pool.ok("tariff set 0.2 --currency usd");
    pool.ok("tariff remove --from 1970-01-01");
    pool.ok("tariff set 0.2 --currency EUR");
    pool.ok("tariff set 0.1 --band 'Fri-Mon 22-6=0.05' --from 2024-01-01");
    assert_eq!(
        pool.columns("tariff list", "from until hours price unit"),
        json!([
            [null, "2024-01-01T00:00:00Z", null, 0.2, "EUR/kWh"],
            ["2024-01-01T00:00:00Z", null, "mon,fri-sun 22:00-06:00", 0.05, "EUR/kWh"],
            ["2024-01-01T00:00:00Z", null, "other hours", 0.1, "EUR/kWh"],
        ])
    );
    pool.refuses("tariff set 0.2 --currency GBP", "kept in EUR");
    pool.refuses("tariff set 0,2", "decimal point");
    pool.refuses("tariff set 0.2 --band sun=1 --band 23:00-01:00=2", "must not overlap");
    pool.refuses("tariff remove --from 2024-02-01", "no tariff starts at 2024-02-01");
    pool.refuses("carbon set -1 --source x", "from 0 to 5000");
    pool.refuses("timezone set Europe/Londres", "no time zone named");
    pool.ok("pue set 1.5");
    pool.ok("pue set 1.2 --from 2024-01-01");
    pool.refuses("pue remove", "the pool has 2 PUEs");
    pool.ok("pue remove --from 2024-01-01");
    assert_eq!(pool.columns("pue list", "pue until"), json!([[1.5, null]]));
    let log = pool.columns("changes", "change");
    assert_eq!(
        [&log[1][0], &log[3][0], &log[6][0]],
        [
            "removed the tariff from the beginning",
            "set the tariff to 0.05 on mon,fri-sun 22:00-06:00, 0.1 at other times (EUR/kWh) from \
             2024-01-01T00:00:00Z",
            "removed the PUE of the pool, 1.2 from 2024-01-01T00:00:00Z",
        ]
    );
}
