//! NESO's ranges, regions and forecasts.

use serde_json::{Value, json};

use super::*;

/// The service as it is at `now`. A half-hour's actual is 100 and its hour of the day, and its
/// forecast 100 more. Forecasts reach 20 hours ahead.
pub(super) fn reply(asked: &Asked, now: Timestamp) -> String {
    let parts: Vec<&str> = asked.path().split('/').filter(|part| part.ends_with('Z')).collect();
    let (from, to) = (time(parts[0]), time(parts[1]));
    if to.since(from) > HOUR * 24 * 14 {
        let error = json!({"code": "400 Bad Request", "message": "The date range is over 14 days"});
        return answer(400, json!({ "error": error }));
    }
    let is_regional = asked.path().starts_with("/regional/");
    let row = |end: Timestamp| {
        let start = end - HOUR / 2;
        let actual = 100 + start.seconds() / 3600 % 24;
        let mut intensity = json!({"forecast": actual + 100, "index": "low"});
        if !is_regional {
            intensity["actual"] = (end <= now).then_some(actual).into();
        }
        let [from, to] = [start, end].map(|time| written(time, "%Y-%m-%dT%H:%MZ"));
        json!({"from": from, "to": to, "intensity": intensity})
    };
    // The half-hours that end in the range, and in the year in which it starts.
    let ends = every(30, from, to.min(now + HOUR * 20) + HOUR / 60);
    let mut rows: Vec<Value> =
        ends.filter(|&end| written(end, "%Y") == written(from, "%Y")).map(row).collect();
    // It has given a row twice.
    rows.extend(rows.first().cloned());
    let region = json!({"regionid": 12, "shortname": "South England", "data": rows});
    match asked.path() {
        _ if rows.is_empty() && is_regional => answer(200, "{}"),
        path if path.contains("/regionid/") => answer(200, json!({ "data": region })),
        path if path.contains("/postcode/") => answer(200, json!({ "data": [region] })),
        _ => answer(200, json!({ "data": rows })),
    }
}

fn at(now: &str) -> StandIn {
    let now = time(now);
    StandIn::start(move |asked| reply(asked, now))
}

#[test]
fn a_range_is_cut_at_fourteen_days_and_at_new_year_and_loses_no_half_hour() {
    for (until, days) in [("2025-01-20", 50), ("2025-01-01", 31)] {
        let pool = Pool::empty();
        let said = pool.gets(
            &at("2025-06-01T00:00Z"),
            &format!("carbon fetch neso --since 2024-12-01 --until {until}"),
        );
        assert!(!said.contains("warning"), "{said}");
        assert_eq!(pool.columns("carbon list", "values"), json!([[days * 48]]));
        assert_eq!(pool.rates("2024-11-30T23:59 2024-12-01T00:00 2024-12-31T23:30"), "- 100 123");
        assert!(pool.ok("carbon list --format csv").out.contains("NESO GB: CO₂ of generation"));
    }
}

#[test]
fn a_month_does_not_close_on_a_forecast_that_will_be_settled() {
    let fetch = "carbon fetch neso --since 2024-09-30 --until 2024-10-05";
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-30T20:00:00Z", 4, &[(1, "ann", DONE)]);
    pool.ok("pue set 1");
    pool.ok("tariff set 1 --currency GBP");
    let said = pool.gets(&at("2024-09-30T22:10Z"), fetch);
    assert!(said.contains("neso has no figures from 2024-10-01T18:00:00Z"), "{said}");
    // 0.025 kWh in each hour, at 120, 121, 222 and 223 g.
    assert_eq!(pool.columns("report", "co2e_kg"), json!([[0.01715]]));
    assert!(pool.ok("report").said.contains("from 2024-09-30T22:00:00Z on, some figures are"));
    assert!(!pool.ok("report --until 2024-09-30T22:00").said.contains("forecasts"));
    let objection = "carbon intensity at 2024-09-30T22:00:00Z is only a forecast";
    pool.refuses("statement 2024-09 --close", objection);

    pool.gets(&at("2024-10-01T03:00Z"), fetch);
    // An answer from a cache that is out of date.
    pool.gets(&at("2024-09-30T21:00Z"), fetch);
    assert_eq!(pool.columns("report", "co2e_kg"), json!([[0.01215]]));
    pool.ok("statement 2024-09 --close");
}

#[test]
fn a_region_has_only_its_forecast_which_is_final() {
    let service = at("2024-10-01T00:00Z");
    for (area, path) in [("12", "/regionid/12"), ("rg10", "/postcode/RG10")] {
        let pool = Pool::empty();
        pool.meter("w1", "2024-09-30T20:00:00Z", 1, &[(1, "ann", DONE)]);
        pool.gets(
            &service,
            &format!("carbon fetch neso --area {area} --since 2024-09-30 --until 2024-10-30"),
        );
        assert_eq!(pool.rates("2024-09-30T20:00"), "220");
        assert!(service.asked().last().unwrap().target.ends_with(path));
        pool.ok("tariff set 1 --currency GBP");
        let page = pool.ok("statement 2024-09 --close --accept no-pue --html").out;
        assert!(page.contains("regional forecast"), "{page}");
    }
    for area in ["18", "../x", "'RG10 9NY'"] {
        let refused = Pool::empty().ask(&service, &format!("carbon follow neso --area {area}"));
        assert!(refused.status == 2 && refused.said.contains("first half"), "{}", refused.said);
    }
}
