//! Days, months and the times in flags, in zones whose clocks change.

use jiff::tz::TimeZone;
use roost_model::Timestamp;
use roost_terms::{Calendar, NamedPeriod, When};

fn london() -> TimeZone {
    TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap()
}

fn time(text: &str) -> Timestamp {
    text.parse::<jiff::Timestamp>().unwrap().into()
}

#[test]
fn months_meet_at_midnight_across_new_year_and_a_leap_february() {
    let months: Vec<_> = Calendar::Month
        .covering(time("2027-12-31T23:59:59Z"), time("2028-02-29T23:59:59Z"), &TimeZone::UTC)
        .map(|(date, period)| (date.to_string(), period.length().as_secs() / 86_400))
        .collect();
    let expected = [("2027-12-01", 31), ("2028-01-01", 31), ("2028-02-01", 29)];
    assert_eq!(months, expected.map(|(date, days)| (date.to_owned(), days)));
}

#[test]
fn a_time_without_an_offset_is_the_sites() {
    let read = |text: &str| text.parse::<When>().and_then(|when| when.in_zone(&london()));
    let cases = [
        ("2026-11-01", "2026-11-01T00:00:00Z"),
        ("2026-07-01", "2026-06-30T23:00:00Z"),
        ("2026-07-01 08:30", "2026-07-01T07:30:00Z"),
        ("2026-11-01T08:30:00.25", "2026-11-01T08:30:00.25Z"),
        ("2026-11-01T08:30:00+01:00", "2026-11-01T07:30:00Z"),
        ("2026-07-01t08:30:00z", "2026-07-01T08:30:00Z"),
        ("1900-01-01", "1970-01-01T00:00:00Z"),
    ];
    for (text, expected) in cases {
        assert_eq!(read(text).unwrap().to_string(), expected);
    }
    for text in ["", "yesterday", "01/11/2026", "2026-02-30", "2026-11-01T08:30[Asia/Tokyo]"] {
        assert!(read(text).is_err(), "{text}");
    }
    assert!(read("2026-03-29 01:30").unwrap_err().fix.contains("skip"));
    assert!(read("2026-10-25 01:30").unwrap_err().fix.contains("twice"));
}

#[test]
fn a_named_period_follows_the_sites_clocks() {
    // It is already 1 April in London.
    let now = time("2026-03-31T23:30:00Z");
    let cases = [
        ("today", "2026-03-31T23:00:00Z", 24),
        ("yesterday", "2026-03-30T23:00:00Z", 24),
        ("Last-Month", "2026-03-01T00:00:00Z", 743),
        ("this-month", "2026-03-31T23:00:00Z", 720),
        ("last-year", "2025-01-01T00:00:00Z", 8760),
        ("2026-10-25", "2026-10-24T23:00:00Z", 25),
        ("2026-10", "2026-09-30T23:00:00Z", 745),
        ("2028", "2028-01-01T00:00:00Z", 8784),
    ];
    for (text, since, hours) in cases {
        let period = text.parse::<NamedPeriod>().unwrap().period(now, &london());
        assert_eq!(
            (period.since, period.length().as_secs()),
            (time(since), hours * 3600),
            "{text}"
        );
    }
    for text in ["", "2026-13", "11/2026", "26-11", "1969", "next-month", "2026-11-05 08:00"] {
        assert!(text.parse::<NamedPeriod>().is_err(), "{text}");
    }
}
