//! Electricity Maps' endpoints, estimates and plans.

use roost_program::clock;
use serde_json::{Value, json};

use super::*;

fn this_hour() -> Timestamp {
    Timestamp::from_seconds(clock::now().seconds() / 3600 * 3600)
}

/// Life-cycle figures are 300 g, or 350 g in the last five hours, which are estimated. Forecasts
/// are 400 g, and direct figures 100 g less.
fn service(hour: Timestamp, plan: &'static [&str]) -> StandIn {
    StandIn::start(move |asked| {
        let endpoint = asked.path().strip_prefix("/v4/carbon-intensity/").unwrap();
        if asked.header("auth-token") != Some(TOKEN) || !plan.contains(&endpoint) {
            return answer(401, json!({"error": format!("{TOKEN} is not for {endpoint}")}));
        }
        let (array, since, until) = match endpoint {
            "history" => ("history", hour - HOUR * 23, hour + HOUR),
            "forecast" => ("forecast", hour, hour + HOUR * 25),
            _ => (
                "data",
                time(asked.query("start").unwrap()),
                time(asked.query("end").unwrap()).min(hour),
            ),
        };
        if until.since(since) > HOUR * 240 {
            return answer(400, json!({"error": "The range is over 10 days"}));
        }
        let basis = asked.query("emissionFactorType").unwrap();
        let row = |time: Timestamp| {
            let is_estimated = time >= hour - HOUR * 5;
            let grams = if array == "forecast" { 400 } else { 300 + 50 * u32::from(is_estimated) };
            let grams = grams - 100 * u32::from(basis == "direct");
            let mut row = json!({"datetime": written(time, "%Y-%m-%dT%H:%M:00.000Z"), "carbonIntensity": grams});
            if array != "forecast" {
                (row["isEstimated"], row["emissionFactorType"]) =
                    (is_estimated.into(), basis.into());
            }
            row
        };
        // For a zone that it does not know, it answers for the caller's.
        let rows: Vec<Value> = every(60, since, until).map(row).collect();
        answer(200, json!({"zone": "ES", array: rows, "temporalGranularity": "hourly"}))
    })
}

fn fetch(hour: Timestamp, days_back: u32) -> String {
    let (since, until) = (hour - HOUR * 24 * days_back, hour + HOUR * 48);
    format!("carbon fetch electricity-maps --area es --since {since} --until {until}")
}

#[test]
fn the_past_comes_in_short_ranges_and_estimates_and_forecasts_await_their_figures() {
    let (pool, hour) = (Pool::empty(), this_hour());
    let service = service(hour, &["past-range", "forecast"]);
    let said = pool.gets(&service, &fetch(hour, 25));
    assert!(said.contains(&format!("from {} on, some figures", hour - HOUR * 5)), "{said}");
    let times =
        [hour - HOUR * 600, hour - HOUR * 6, hour - HOUR, hour, hour + HOUR * 24, hour + HOUR * 25];
    assert_eq!(pool.rates_at(times), "300 300 350 400 400 -");
    assert_eq!(pool.columns("carbon list", "values"), json!([[625]]));
    pool.gets(&service, &format!("{} --basis direct", fetch(hour, 25)));
    assert_eq!(pool.rates_at(times), "200 200 250 300 300 -");
    assert!(service.asked().iter().all(|asked| !asked.target.contains("hush")));
    pool.fails(
        &service,
        &fetch(hour, 1).replace("area es", "area XX"),
        "the zone `ES`, and not XX",
    );
}

#[test]
fn a_free_plan_gives_the_last_day_and_a_bad_token_nothing() {
    let (pool, hour) = (Pool::empty(), this_hour());
    pool.fails(&service(hour, &[]), &fetch(hour, 2), "check the token and what its plan allows");
    let said = pool.gets(&service(hour, &["history"]), &fetch(hour, 2));
    assert!(said.contains("only the last 24 hours") && said.contains("no forecast"), "{said}");
    assert_eq!(
        pool.rates_at([hour - HOUR * 24, hour - HOUR * 23, hour, hour + HOUR]),
        "- 300 350 -"
    );
}

#[test]
fn a_feed_on_a_free_plan_is_current_without_the_days_that_it_cannot_have() {
    let (pool, hour) = (Pool::empty(), this_hour());
    let follow = format!("carbon follow electricity-maps --area ES --from {}", hour - HOUR * 500);
    pool.gets(&service(hour, &["history"]), &follow);
    assert_eq!(pool.collect_until("carbon", "current"), Value::Null);
    assert_eq!(pool.rates_at([hour - HOUR * 24, hour - HOUR * 23]), "- 300");
}
