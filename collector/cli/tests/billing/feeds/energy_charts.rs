//! Energy-Charts' arrays, licences and rate limit.

use roost_core::accounts::feed::{RateLimit, Service};
use serde_json::{Value, json};

use super::*;

const FETCH: &str = "tariff fetch energy-charts --area de-lu --since 2025-09-30 --until 2025-10-02";

/// Three hours and then eight quarter-hours, as on the night when the auction changed its step.
fn prices() -> Value {
    let (start, change) = (time("2025-09-30T19:00Z"), time("2025-09-30T22:00Z"));
    let times = every(60, start, change).chain(every(15, change, change + HOUR * 2));
    json!({
        "license_info": "CC BY 4.0 from the stand-in",
        "unix_seconds": times.map(Timestamp::seconds).collect::<Vec<_>>(),
        "price": [100.1, null, -5.01, 10, 20, 30, 41, 50, null, 70, 80.07],
        "unit": "EUR / MWh",
        "deprecated": false,
    })
}

fn serving(body: Value) -> StandIn {
    StandIn::start(move |_| answer(200, &body))
}

#[test]
fn a_row_lasts_for_the_step_around_it_and_a_null_is_a_gap() {
    let (pool, service) = (Pool::empty(), serving(prices()));
    let said = pool.gets(&service, FETCH);
    assert!(said.contains("no tariff for 1h 15m, first from 2025-09-30T20:00:00Z"), "{said}");
    let times = "2025-09-30T19:59 2025-09-30T20:00 2025-09-30T21:59 2025-09-30T22:15 2025-09-30T23:59 2025-10-01T00:00";
    assert_eq!(pool.rates(times), "0.1001 - -0.00501 0.02 0.08007 -");
    assert_eq!(service.asked()[0].target, "/price?bzn=DE-LU&start=2025-09-29&end=2025-10-02");
    let source = pool.columns("tariff list", "source").to_string();
    assert!(source.contains("Energy-Charts.info DE-LU") && source.contains("(CC BY 4.0 from the"));

    let mut later = prices();
    (later["deprecated"], later["license_info"]) = (true.into(), "internal use only".into());
    (later["price"][0], later["price"][1]) = (Value::Null, 7.into());
    later["price"][4] = Value::Null;
    assert!(pool.gets(&serving(later), FETCH).contains("means to withdraw"));
    assert_eq!(
        pool.rates("2025-09-30T19:00 2025-09-30T20:00 2025-09-30T22:15"),
        "0.1001 0.007 0.02"
    );
    assert!(pool.ok("tariff list --format csv").out.contains("(internal use only)"));
}

#[test]
fn an_exchanges_price_becomes_the_sites_in_the_same_way_from_a_service_and_a_file() {
    let table = "start,end,EUR/MWh\n2025-09-30 21:00,2025-09-30 22:00,-5.01\n\
                 2025-09-30 22:00,2025-09-30 22:15,10\n2025-09-30 22:15,2025-09-30 22:30,20\n\
                 2025-09-30 22:30,2025-09-30 22:45,30\n2025-09-30 22:45,2025-09-30 23:00,41\n\
                 2025-09-30 23:00,2025-09-30 23:15,50\n";
    let times = "2025-09-30T21:00 2025-09-30T22:00 2025-09-30T22:45 2025-09-30T23:00";
    for (flags, expected) in [
        ("--multiplier 1.19 --charge 0.14", "0.1340381 0.1519 0.18879 0.1995"),
        // The last hour lacks a quarter, and so has no mean.
        ("--multiplier 2 --charge -0.01 --hourly", "-0.02002 0.0405 0.0405 -"),
    ] {
        let (fetched, loaded) = (Pool::empty(), Pool::empty());
        fetched.gets(&serving(prices()), &format!("{FETCH} {flags}"));
        loaded.ok(&format!("tariff load {} {flags}", loaded.file(table)));
        assert_eq!([fetched.rates(times), loaded.rates(times)], [expected; 2]);
        assert!(loaded.ok("changes --format csv").out.contains(", times "));
    }
    Pool::empty().refuses("tariff load x.csv --multiplier 0", "above 0");
}

#[test]
fn unpublished_prices_are_no_failure_and_other_units_are() {
    let pool = Pool::empty();
    let said = pool.gets(&StandIn::start(|_| answer(404, "no content available")), FETCH);
    assert!(said.contains("has no figures from") && said.contains("nothing was changed"), "{said}");
    pool.ok("tariff set 0.2 --currency EUR");
    let with = |name: &str, value: Value| {
        let mut body = prices();
        body[name] = value;
        serving(body)
    };
    pool.fails(&with("unit", "EUR / kWh".into()), FETCH, "the unit `EUR/kWh`");
    pool.fails(&with("unit", "CHF / MWh".into()), FETCH, "in CHF, and not EUR");
    pool.fails(&with("price", json!([1, 2])), FETCH, "2 values for 11 times");
    pool.fails(&with("unix_seconds", json!([1_759_269_600_000u64])), FETCH, "out of range");
}

#[test]
fn a_measured_intensity_is_preferred_to_its_forecast() {
    let start = time("2025-10-01T00:00Z");
    let service = serving(json!({
        "unix_seconds": every(15, start, start + HOUR).map(Timestamp::seconds).collect::<Vec<_>>(),
        "co2eq": [400.5, 410, null, null],
        "co2eq_forecast": [null, 999, 420, null],
        "deprecated": false,
    }));
    let pool = Pool::empty();
    let said = pool.gets(
        &service,
        "carbon fetch energy-charts --area DE --since 2025-10-01 --until 2025-10-02",
    );
    assert!(said.contains("from 2025-10-01T00:30:00Z on, some figures are forecasts"), "{said}");
    assert_eq!(pool.rates_at(every(15, start, start + HOUR)), "400.5 410 420 -");
    assert!(service.asked()[0].target.starts_with("/co2eq?country=de&start="));
}

#[test]
fn every_program_keeps_to_the_rate_limit_and_to_a_pause_that_is_asked_for() {
    let too_many =
        |seconds| format!("HTTP/1.1 429 -\r\nRetry-After: {seconds}\r\nContent-Length: 0\r\n\r\n");
    let (pool, service) = (Pool::empty(), serving(prices()));
    (0..2).for_each(|_| drop(pool.gets(&service, FETCH)));
    let (address, spacing) = (service.url.clone(), Duration::from_secs(61));
    let limit = RateLimit { service: Service::EnergyCharts, address, burst: 2, spacing };
    let first = pool.ledger().changes().unwrap()[0].by.at;
    let wait = pool.ledger().take_turn(&limit, first).unwrap();
    assert!(wait.is_some_and(|wait| wait <= spacing), "a third must wait: {wait:?}");

    let other = RateLimit { service: Service::Neso, ..limit };
    assert_eq!(pool.ledger().take_turn(&other, first).unwrap(), None, "one host may serve both");

    let banning = StandIn::start(move |_| too_many(900));
    (0..2).for_each(|_| pool.fails(&banning, FETCH, "its rate limit allows no request for 1"));
    assert_eq!(banning.asked().len(), 1);

    let mut replies = [too_many(1), answer(200, "{}")].into_iter();
    let pausing = StandIn::start(move |_| replies.next().unwrap());
    pool.gets(&pausing, "carbon fetch neso --since 2025-10-01 --until 2025-10-02");
    assert_eq!(pausing.asked().len(), 2);
}
