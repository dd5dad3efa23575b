//! ENTSO-E's curves, auctions, pages and refusals.

use serde_json::json;

use super::*;

const SEQUENCE: &str = "classificationSequence_AttributeInstanceComponent.position";

/// A series of one period. `points` is as `1=50 4=-3.5`, and `more` holds other elements.
fn series(curve: &str, [start, end]: [&str; 2], minutes: u32, points: &str, more: &str) -> String {
    let point = |point: &str| {
        let (at, price) = point.split_once('=').unwrap();
        format!("<Point><position>{at}</position><price.amount>{price}</price.amount></Point>")
    };
    let points: String = points.split(' ').map(point).collect();
    format!(
        "<TimeSeries>\n<currency_Unit.name>EUR</currency_Unit.name>{more}\
         <price_Measure_Unit.name>MWH</price_Measure_Unit.name><curveType>{curve}</curveType>\
         <Period><timeInterval><start>{start}Z</start><end>{end}Z</end></timeInterval>\
         <resolution>PT{minutes}M</resolution>{points}</Period></TimeSeries>"
    )
}

fn document(series: &[String]) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<Publication_MarketDocument xmlns=\"urn:iec62325.351:tc57wg16:\
         451-3:publicationdocument:7:3\"><type>A44</type>{}</Publication_MarketDocument>",
        series.concat()
    )
}

fn acknowledgement(status: u16, text: &str) -> String {
    let reason = format!("<Reason><code>999</code><text>{text}</text></Reason>");
    answer(
        status,
        format!("<Acknowledgement_MarketDocument>{reason}</Acknowledgement_MarketDocument>"),
    )
}

fn serving(body: String) -> StandIn {
    StandIn::start(move |_| answer(200, &body))
}

fn fetch(area: &str, since: &str, until: &str) -> String {
    format!("tariff fetch entsoe --area {area} --since {since} --until {until}")
}

#[test]
fn a_curve_repeats_only_if_it_is_a03_and_is_as_long_as_its_own_day() {
    let service = serving(document(&[
        series("A03", ["2025-10-25T22:00", "2025-10-26T23:00"], 15, "1=50 4=-3.51 98=70", ""),
        series("A03", ["2025-10-26T23:00", "2025-10-27T23:00"], 15, "1=11", ""),
        series("A01", ["2025-10-27T23:00", "2025-10-28T23:00"], 60, "1=1 3=3", ""),
        series("A03", ["2026-03-28T23:00", "2026-03-29T22:00"], 15, "1=8 92=9", ""),
    ]));
    let pool = Pool::empty();
    pool.gets(&service, &fetch("nl", "2025-10-25T22:15", "2026-04-01"));
    // The answer covers whole market days, of which only the period is kept.
    let long_day =
        "2025-10-25T22:00 2025-10-25T22:44 2025-10-25T22:45 2025-10-26T22:14 2025-10-26T22:59";
    assert_eq!(pool.rates(long_day), "- 0.05 -0.00351 -0.00351 0.07");
    let holed =
        "2025-10-27T22:59 2025-10-27T23:30 2025-10-28T00:30 2025-10-28T01:30 2025-10-28T02:00";
    assert_eq!(pool.rates(holed), "0.011 0.001 - 0.003 -");
    assert_eq!(pool.rates("2026-03-29T21:44 2026-03-29T21:45 2026-03-29T22:00"), "0.008 0.009 -");
    let listed = pool.columns("tariff list", "values unit");
    assert_eq!(listed, json!([[99 + 96 + 2 + 92, "EUR/kWh"]]));

    let [asked] = &service.asked()[..] else { panic!("{:?}", service.asked()) };
    let names = "documentType in_Domain out_Domain contract_MarketAgreement.type periodStart periodEnd securityToken";
    let values: Vec<_> = names.split(' ').map(|name| asked.query(name).unwrap()).collect();
    let expected =
        "A44 10YNL----------L 10YNL----------L A01 202510252200 202604010000 3f1c9a7e-hush%2Bhush";
    assert_eq!((asked.path(), &*values.join(" "), asked.query(SEQUENCE)), ("/api", expected, None));
}

#[test]
fn only_the_coupled_auction_counts_and_at_its_own_resolution() {
    let days = ["2025-09-29T22:00", "2025-09-30T22:00", "2025-10-01T22:00", "2025-10-02T22:00"];
    let curve = |day: usize, minutes, price: u32, sequence: u32| {
        let more = format!("<{SEQUENCE}>{sequence}</{SEQUENCE}>");
        series("A03", [days[day], days[day + 1]], minutes, &format!("1={price}"), &more)
    };
    let intraday = "<contract_MarketAgreement.type>A07</contract_MarketAgreement.type>";
    let service = serving(document(&[
        curve(0, 15, 900, 2),
        curve(0, 15, 800, 1),
        curve(0, 60, 100, 1),
        series("A03", [days[1], days[2]], 15, "1=700", intraday),
        curve(1, 60, 600, 1),
        curve(1, 15, 200, 1),
        // EXAA's comes out first.
        curve(2, 15, 500, 2),
    ]));
    let noons = "2025-09-30T12:00 2025-10-01T12:00 2025-10-02T12:00";
    for (area, prices) in
        [("DE-LU", "0.1 0.2 -"), ("10YAT-APG------L", "0.1 0.2 -"), ("DK1", "0.1 0.2 0.5")]
    {
        let pool = Pool::empty();
        pool.gets(&service, &fetch(area, "2025-09-30", "2025-10-03"));
        assert_eq!(pool.rates(noons), prices, "{area}");
    }
    assert_eq!(service.asked()[0].query(SEQUENCE), Some("1"));
}

#[test]
fn a_long_period_is_asked_for_by_years_and_pages() {
    let service = StandIn::start(|asked| {
        let [start, end] = ["periodStart", "periodEnd"].map(|name| {
            let text = asked.query(name).unwrap();
            time(&format!("{}T{}Z", &text[..8], &text[8..]))
        });
        if end.since(start) > HOUR * 24 * 365 {
            return acknowledgement(400, "The amount of requested data exceeds allowed limit");
        }
        let day = |start| {
            let [start, end] = [start, start + HOUR * 24].map(|it| written(it, "%Y-%m-%dT%H:%M"));
            series("A03", [&start, &end], 60, &format!("1={}", &start[8..10]), "")
        };
        let offset = asked.query("offset").unwrap().parse().unwrap();
        match every(24 * 60, start, end).skip(offset).take(100).map(day).collect::<Vec<_>>() {
            none if none.is_empty() => acknowledgement(200, "No matching data found"),
            page => answer(200, document(&page)),
        }
    });
    let pool = Pool::empty();
    pool.gets(&service, &fetch("FR", "2023-01-01", "2024-04-05"));
    assert_eq!(pool.columns("tariff list", "values"), json!([[460 * 24]]));
    assert_eq!(pool.rates("2023-07-19T05:00 2024-04-04T23:59"), "0.019 0.004");
    let offsets: Vec<_> =
        service.asked().iter().map(|it| it.query("offset").unwrap().to_owned()).collect();
    assert_eq!(offsets, ["0", "100", "200", "300", "0", "100"]);
}

#[test]
fn no_data_is_no_failure_with_either_status_and_any_other_reason_is() {
    let (pool, line) = (Pool::empty(), fetch("FR", "2025-01-01", "2025-01-02"));
    for status in [200, 400] {
        let none = StandIn::start(move |_| {
            acknowledgement(status, "No matching data found for Data item")
        });
        assert!(
            pool.gets(&none, &line).contains("entsoe has no figures from 2025-01-01T00:00:00Z")
        );
        let refusing = StandIn::start(move |_| {
            acknowledgement(status, "Delivered time interval is not valid")
        });
        pool.fails(&refusing, &line, "Delivered time interval is not valid");
    }
    assert_eq!(pool.columns("tariff list", "values"), json!([]));
}

#[test]
fn the_token_is_in_no_message_and_no_log_whatever_the_service_quotes() {
    let (pool, line) = (Pool::empty(), fetch("FR", "2025-01-01", "2025-01-02"));
    let quoting = StandIn::start(|asked| {
        answer(401, format!("{} has {TOKEN}, which is revoked", asked.target))
    });
    pool.fails(&quoting, &line, "securityToken=[token] has [token], which is revoked");
    // Over its rate limit, the service has been seen to hang up.
    pool.fails(&StandIn::start(|_| String::new()), &line, "no whole answer came");
    let elsewhere = StandIn::start(|_| answer(200, ""));
    let to = elsewhere.url.clone();
    let moved = StandIn::start(move |it| {
        format!("HTTP/1.1 302 -\r\nLocation: {to}{}\r\nContent-Length: 0\r\n\r\n", it.target)
    });
    pool.fails(&moved, &line, "never followed");
    assert!(elsewhere.asked().is_empty());

    let day = series("A03", ["2025-01-01T00:00", "2025-01-02T00:00"], 60, "1=5", "");
    pool.gets(&serving(document(&[day])), &line);
    assert!(!pool.ok("changes --format csv").out.contains("hush"));
    let two_lines = pool.file("hush\nhush\n");
    let refused = pool.run(&format!("{line} --service-url {} --token-file {two_lines}", moved.url));
    assert!(refused.status == 2 && refused.said.contains("alone, on one line"), "{}", refused.said);
    assert!(!refused.said.contains("hush"));
}

#[test]
fn a_series_in_another_unit_currency_or_zone_or_with_a_stray_point_is_refused() {
    let (pool, line) = (Pool::empty(), fetch("PL", "2025-01-01", "2025-01-02"));
    pool.ok("tariff set 0.2 --currency EUR");
    let day =
        |points, more| series("A03", ["2025-01-01T00:00", "2025-01-02T00:00"], 60, points, more);
    let good = document(&[day("1=400", "")]);
    for (body, cause) in [
        (good.replace("MWH", "KWH"), "the unit `KWH`"),
        (good.replace("EUR", "PLN"), "in PLN, and not EUR"),
        (document(&[day("1=4", "<in_Domain.mRID>10YFR-RTE------C</in_Domain.mRID>")]), "the zone"),
        (document(&[day("1=4 25=5", "")]), "`25` is not valid as position"),
        (document(&[day("1=4", ""), day("1=5", "")]), "two prices"),
        (good[..good.len() - 30].to_owned(), "cut off"),
    ] {
        pool.fails(&serving(body), &line, cause);
    }
    let converted = format!("{line} --market-currency PLN --multiplier 0.25 --charge 0.03");
    pool.gets(&serving(good.replace("EUR", "PLN")), &converted);
    assert_eq!(pool.rates("2025-01-01T12:00 2025-01-02T00:00"), "0.13 0.2");
    let other = Pool::empty();
    other.gets(&serving(good.replace("EUR", "PLN")), &line);
    assert_eq!(other.columns("tariff list", "unit"), json!([["PLN/kWh"]]));
}
