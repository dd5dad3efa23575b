//! Which rate holds when, where clocks change and tables have holes.

use jiff::tz::TimeZone;
use roost_core::accounts::{
    Factors, NodePue, Plan, Pricing, RateRows, RateSetting, row_ends, row_starts,
};
use roost_model::{Period, Timestamp};
use roost_terms::{Band, Cash, Week};

fn london() -> TimeZone {
    TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap()
}

fn time(text: &str) -> Timestamp {
    format!("2026-{text}Z").parse::<jiff::Timestamp>().unwrap().into()
}

/// The minutes of each stretch with one price, which is 1 outside `band`.
fn stretches(band: &str, since: &str, until: &str) -> Vec<(u64, i64)> {
    let plan = Plan::Weekly(Week::new("1".parse().unwrap(), vec![band.parse().unwrap()]).unwrap());
    let tariff = RateSetting { from: Timestamp::MIN, plan, source: None };
    let pricing = Pricing::new(london(), None, vec![tariff], Vec::new());
    let parts = pricing.steady_parts(&NodePue::default(), Period::new(time(since), time(until)));
    let stretch = |(part, factors): (Period, Factors)| {
        (part.length().as_secs() / 60, factors.price.unwrap().billionths() / 1_000_000_000)
    };
    parts.into_iter().map(stretch).collect()
}

#[test]
fn a_band_follows_the_clocks_through_a_skipped_and_a_repeated_hour() {
    let spring = stretches("01:30-03:00=2", "03-29T00:00", "03-29T03:00");
    assert_eq!(spring, [(60, 1), (60, 2), (60, 1)]);
    let autumn = stretches("01:30-03:00=2", "10-25T00:00", "10-25T04:00");
    assert_eq!(autumn, [(30, 1), (30, 2), (30, 1), (90, 2), (60, 1)]);
}

#[test]
fn sunday_night_runs_into_monday() {
    let night = stretches("sun 22:00-06:00=2", "11-01T00:00", "11-03T00:00");
    assert_eq!(night, [(22 * 60, 1), (8 * 60, 2), (18 * 60, 1)]);
}

#[test]
fn a_band_is_read_back_as_it_is_written() {
    for text in ["mon-fri 07:00-19:00=0.31", "sat-sun 00:00-24:00=-1", "tue,thu 23:30-00:15=0"] {
        assert_eq!(text.parse::<Band<Cash>>().unwrap().to_string(), text);
    }
    for text in ["=1", "mon", "m=1", "7-7=1", "25-26=1", "07:60-08:00=1", "mon-fri 07:00=1"] {
        assert!(text.parse::<Band<Cash>>().is_err(), "{text}");
    }
}

fn minutes(starts: &[Timestamp]) -> Vec<u64> {
    let ends = row_ends(starts, &london()).into_iter().zip(starts);
    ends.map(|(end, &start)| end.unwrap().since(start).as_secs() / 60).collect()
}

#[test]
fn a_missing_row_is_a_gap_and_a_change_of_step_is_not() {
    let at = |all: &[i64]| {
        minutes(&all.iter().map(|minute| Timestamp::from_seconds(minute * 60)).collect::<Vec<_>>())
    };
    assert_eq!(at(&[60, 120, 240, 300]), [60; 4]);
    assert_eq!(at(&[60, 180, 240]), [60; 3]);
    assert_eq!(at(&[60, 120, 180, 240, 255, 270, 285]), [60, 60, 60, 15, 15, 15, 15]);
    let days = ["03-28T00:00", "03-29T00:00", "03-29T23:00"].map(time);
    assert_eq!(minutes(&days), [24 * 60, 23 * 60, 24 * 60]);
    let months = ["01-01T00:00", "02-01T00:00", "11-01T00:00"].map(time);
    assert_eq!(minutes(&months), [31, 28, 30].map(|days| days * 24 * 60));
}

#[test]
fn rows_that_are_stamped_at_their_end_reach_back() {
    let back = |ends: &[Timestamp]| {
        let starts = row_starts(ends, &london()).into_iter().zip(ends);
        starts.map(|(start, end)| end.since(start.unwrap()).as_secs() / 60).collect::<Vec<_>>()
    };
    let at = |all: [i64; 7]| back(&all.map(|minute| Timestamp::from_seconds(minute * 60)));
    assert_eq!(at([60, 90, 120, 150, 155, 160, 165]), [30, 30, 30, 30, 5, 5, 5]);
    assert_eq!(at([60, 65, 70, 80, 85, 90, 95]), [5; 7]);
    assert_eq!(back(&["03-29T00:00", "03-29T23:00"].map(time)), [24 * 60, 23 * 60]);
}

fn hour(hour: i64) -> Timestamp {
    Timestamp::from_seconds(hour * 3600)
}

fn flat(from: i64, price: &str) -> RateSetting<Cash> {
    let plan = Plan::Weekly(Week::flat(price.parse().unwrap()));
    RateSetting { from: hour(from), plan, source: None }
}

/// A digit is an hour's price, and `-` an empty row.
fn series(from: i64, prices: &str, ends_weekly: bool) -> RateSetting<Cash> {
    let rate = |(at, price): (i64, char)| {
        Some((Period::new(hour(at), hour(at + 1)), price.to_string().parse().ok()?))
    };
    let rows: RateRows<Cash> = (from..).zip(prices.chars()).filter_map(rate).collect();
    let span = Period::new(hour(from), hour(from + prices.len() as i64));
    let plan = Plan::Series(RateRows { span, ends_weekly, ..rows });
    RateSetting { from: hour(from), plan, source: None }
}

/// The price of each of eight hours.
fn prices(settings: &[RateSetting<Cash>]) -> String {
    let pricing = Pricing::new(TimeZone::UTC, None, settings.to_vec(), Vec::new());
    let price = |at| pricing.at(&NodePue::default(), hour(at)).price;
    (0..8).map(|at| price(at).map_or("-".to_owned(), |price| price.to_string())).collect()
}

#[test]
fn a_series_overrides_only_its_span_and_its_gaps_stay_unknown() {
    let loaded = || series(2, "1-2-", false);
    assert_eq!(prices(&[loaded()]), "--1-2---");
    assert_eq!(prices(&[flat(0, "9"), loaded()]), "991-2-99");
    assert_eq!(prices(&[loaded(), flat(0, "9")]), "991-2-99");
    assert_eq!(prices(&[loaded(), flat(2, "9")]), "--1-2-99");
    assert_eq!(prices(&[flat(0, "9"), flat(3, "8"), loaded()]), "991-2-88");
    assert_eq!(prices(&[flat(0, "9"), loaded(), flat(3, "8")]), "99188888");
    assert_eq!(prices(&[flat(0, "9"), series(1, "555", false), loaded()]), "95152-99");
}

#[test]
fn a_series_of_an_older_ledger_still_ends_the_flat_tariff() {
    let old = [flat(0, "9"), flat(6, "8"), series(1, "1-2", true), series(5, "33", true)];
    assert_eq!(prices(&old), "91-2-388");
    assert_eq!(prices(&[&old[..3], &[series(4, "7", false)]].concat()), "91-27-88");
}
