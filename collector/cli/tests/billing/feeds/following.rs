//! Feeds that a running collector keeps current.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use roost_core::accounts::RateRows;
use roost_program::clock;
use roost_server::{Collector, Options};
use roost_terms::{Cash, Month};
use serde_json::{Value, json};

use super::*;

impl Pool {
    /// Runs a collector until the only feed of `command` has this `state`, and gives its fault.
    #[track_caller]
    pub(super) fn collect_until(&self, command: &str, state: &str) -> Value {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let collector = runtime.block_on(async { Collector::start(Options::local(self.0.path())) });
        let mut looks = (0..600).map(|_| {
            std::thread::sleep(Duration::from_millis(200));
            self.columns(&format!("{command} feeds"), "state fault")[0].clone()
        });
        let row = looks.find(|row| row[0] == state).expect(state);
        runtime.block_on(collector.unwrap().stop());
        row[1].clone()
    }
}

#[test]
fn a_feed_is_stale_through_an_outage_and_then_fills_it_and_looks_ahead() {
    let (now, is_up) = (clock::now(), Arc::new(AtomicBool::new(false)));
    let (flag, start) = (is_up.clone(), now.quarter_hour() - HOUR * 24 * 30);
    let service = StandIn::start(move |asked| match flag.load(Ordering::Relaxed) {
        true => neso::reply(asked, now),
        false => answer(503, "away"),
    });
    let pool = Pool::empty();
    pool.gets(&service, &format!("carbon follow neso --from {start}"));
    assert_eq!(
        pool.columns("carbon feeds", "service area state"),
        json!([["neso", "GB", "starting"]])
    );
    assert!(service.asked().is_empty());

    assert!(pool.collect_until("carbon", "stale").as_str().unwrap().contains("status 503: away"));
    let doctor = || pool.run("doctor --format csv").out;
    assert!(doctor().contains("the carbon feed from neso is stale"), "{}", doctor());
    let changes = pool.ledger().changes().unwrap();

    is_up.store(true, Ordering::Relaxed);
    assert_eq!(pool.collect_until("carbon", "current"), Value::Null);
    let times: Vec<_> = every(30, start, now + HOUR * 19).collect();
    let is_over = |time: Timestamp| time.seconds() / 1800 < now.seconds() / 1800;
    let grams =
        |&time: &Timestamp| time.seconds() / 3600 % 24 + if is_over(time) { 100 } else { 200 };
    let expected: Vec<_> = times.iter().map(|time| grams(time).to_string()).collect();
    assert_eq!(pool.rates_at(times), expected.join(" "));
    assert!(doctor().contains("the carbon feed from neso reaches"), "{}", doctor());
    assert_eq!(pool.ledger().changes().unwrap(), changes, "figures are no admin's change");

    pool.ok("carbon unfollow");
    assert_eq!(pool.columns("carbon feeds", "service"), json!([]));
    assert_ne!(pool.rates_at([now]), "-");
    pool.refuses("carbon unfollow", "no service is followed");
    assert!(pool.ok("changes --format csv").out.contains("stopped following NESO GB"));
}

#[test]
fn a_feeds_token_is_read_by_the_collector_and_kept_nowhere() {
    let service = StandIn::start(|asked| answer(401, format!("bad request {}", asked.target)));
    let pool = Pool::empty();
    pool.gets(&service, "tariff follow entsoe --area SE3");
    assert!(pool.collect_until("tariff", "stale").as_str().unwrap().ends_with("Token=[token]"));
    assert!(service.asked()[0].target.contains("hush"));
    for file in std::fs::read_dir(pool.0.path()).unwrap().flatten() {
        let text = std::fs::read(file.path()).unwrap_or_default();
        assert_eq!(String::from_utf8_lossy(&text).contains("hush"), file.file_name() == "token");
    }
}

fn hours(rows: &[(&str, &str)]) -> RateRows<Cash> {
    let row = |&(start, price): &(&str, &str)| {
        (roost_model::Period::new(time(start), time(start) + HOUR), price.parse().unwrap())
    };
    rows.iter().map(row).collect()
}

#[test]
fn a_month_waits_for_its_feed_and_once_closed_is_never_priced_again_by_it() {
    let (pool, service) = (Pool::empty(), StandIn::start(|_| answer(500, "")));
    pool.meter("w1", "2024-09-30T21:00:00Z", 4, &[(1, "ann", DONE)]);
    pool.ok("pue set 1");
    pool.ok("tariff set 10 --currency EUR");
    pool.gets(&service, "tariff follow energy-charts --area FR --from 2024-09-30T21:00");
    let add = |rows| {
        let feed = pool.ledger().feeds().unwrap().remove(0);
        pool.ledger().add_feed_rows(&feed, &hours(rows), "the stand-in").unwrap();
    };
    add(&[("2024-09-30T21:00Z", "2")]);
    pool.refuses("statement 2024-09 --close", "tariff at 2024-09-30T22:00:00Z has not come");
    pool.ok("statement 2024-09 --close --accept unsettled");

    let late = [("2024-09-30T21:00Z", "3"), ("2024-09-30T23:00Z", "4"), ("2024-10-01T00:00Z", "5")];
    add(&late);
    assert_eq!(pool.rates("2024-09-30T21:00 2024-09-30T23:00 2024-10-01T00:00"), "2 10 5");
    let kinds = pool.columns("statement 2024-10", "kind").to_string();
    assert!(!kinds.contains("adjustment"), "{kinds}");

    let said = pool.gets(&service, "tariff follow energy-charts --area FR --from 2024-01-01");
    assert!(said.contains("from 2024-10-01T00:00:00Z") && said.contains("closed months"), "{said}");
    assert_eq!(pool.columns("tariff feeds", "from"), json!([["2024-10-01T00:00:00Z"]]));
    pool.ok("verify");
}

#[test]
fn a_fetch_changes_a_closed_month_only_when_told_to() {
    let pool = Pool::empty();
    pool.meter("w1", "2024-09-30T20:00:00Z", 1, &[(1, "ann", DONE)]);
    pool.ok("tariff set 1 --currency GBP");
    pool.ok("carbon set 500 --source Mix");
    pool.ok("statement 2024-09 --close --accept no-pue");
    let service = StandIn::start(|asked| neso::reply(asked, Timestamp::MAX));
    let line = "carbon fetch neso --since 2024-09-30 --until 2024-10-01";
    let refused = pool.ask(&service, line);
    assert!(refused.status == 2 && refused.said.contains("--adjust-closed"), "{}", refused.said);
    pool.gets(&service, &format!("{line} --adjust-closed --reason Settled"));
    assert_eq!(pool.columns("report", "co2e_kg"), json!([[0.003]]));
}

#[test]
fn a_group_follows_its_own_service_until_a_flat_tariff_ends_that() {
    let (pool, service) = (Pool::empty(), StandIn::start(|_| answer(500, "")));
    pool.ok("group add lab pc1");
    pool.gets(&service, "tariff follow energy-charts --area FR");
    pool.gets(&service, "tariff follow energy-charts --area BE --group lab --from 2024-09-01");
    let zone = jiff::tz::TimeZone::UTC;
    let month = Month::of(clock::now(), &zone).period(&zone).since.to_string();
    assert_eq!(
        pool.columns("tariff feeds", "area group from"),
        json!([["FR", null, month], ["BE", "lab", "2024-09-01T00:00:00Z"]])
    );
    let said = pool.ok("tariff set 0.3 --group lab --from 2024-10-01").said;
    assert!(said.contains("it ends the feed from energy-charts"), "{said}");
    assert_eq!(pool.columns("tariff feeds", "state"), json!([["starting"], ["ended"]]));
    pool.ok("tariff unfollow --group lab");
    pool.ok(&format!("tariff remove --from {month}"));
    assert_eq!(pool.columns("tariff feeds", "area"), json!([]));
}
