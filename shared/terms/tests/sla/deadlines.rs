//! Deadlines as people type them.

use jiff::tz::TimeZone;
use roost_terms::sla::{deadline, in_full};

use crate::at;

/// As Berlin's clocks, without the system's database.
fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

fn echo(text: &str, now: &str) -> Result<String, String> {
    let time = deadline(text, at(now), &berlin()).map_err(|error| error.to_string())?;
    Ok(in_full(time, &berlin()))
}

#[test]
fn every_way_of_typing_it_is_echoed_in_full() {
    let friday = ["fri 17:00", "Friday 5pm", "by Fri, 5 PM", "17:00 fri", "fri 16:00 UTC", "+52h"];
    let dated = ["2026-12-25 17:00", "2026-12-25T16:00:00Z", "Fri 25 Dec 2026 17:00", "in 2d 4h"];
    let others = ["December 25, 2026 at 5:00pm", "2026-12-25 5pm", " 2026/12/25  17:00:00 "];
    for text in friday.iter().chain(&dated).chain(&others) {
        let said = echo(text, "2026-12-23T12:00:00Z");
        assert_eq!(said.as_deref(), Ok("Friday 2026-12-25 17:00:00 CET (+01:00)"), "{text}");
    }
}

#[test]
fn a_bare_day_or_time_is_the_next_one() {
    for (text, expected) in [
        ("14:00", "Wednesday 2026-12-23 14:00:00"),
        ("9:00", "Thursday 2026-12-24 09:00:00"),
        ("wed 13:00", "Wednesday 2026-12-30 13:00:00"),
        ("wed", "Wednesday 2026-12-23 23:59:59"),
        ("midnight", "Wednesday 2026-12-23 23:59:59"),
        ("tomorrow noon", "Thursday 2026-12-24 12:00:00"),
        ("thurs 12am", "Thursday 2026-12-24 00:00:00"),
        ("2026-12-31", "Thursday 2026-12-31 23:59:59"),
    ] {
        assert_eq!(echo(text, "2026-12-23T12:00:00Z"), Ok(format!("{expected} CET (+01:00)")));
    }
}

#[test]
fn a_change_of_the_clocks_moves_no_deadline_unasked() {
    let spring = |text| echo(text, "2026-03-28T11:00:00Z");
    assert_eq!(spring("sun 12:00").unwrap(), "Sunday 2026-03-29 12:00:00 CEST (+02:00)");
    assert_eq!(spring("+24h").unwrap(), "Sunday 2026-03-29 13:00:00 CEST (+02:00)");
    assert!(spring("sun 02:30").unwrap_err().contains("the clocks skip it"));
    let autumn = |text| echo(text, "2026-10-24T10:00:00Z");
    assert!(autumn("tomorrow 02:30").unwrap_err().contains("the clocks show it twice"));
    assert_eq!(
        autumn("2026-10-25 02:30+01:00").unwrap(),
        "Sunday 2026-10-25 02:30:00 CET (+01:00)"
    );
}

#[test]
fn what_is_past_distant_or_ambiguous_is_refused() {
    let said = |text| echo(text, "2026-12-23T12:00:00Z").unwrap_err();
    assert_eq!(
        said("today 9:00"),
        "the deadline, Wednesday 2026-12-23 09:00:00 CET (+01:00), is in the past: it is now \
         Wednesday 2026-12-23 13:00:00 CET (+01:00)"
    );
    assert!(said("2062-12-31 17:00").contains("more than a year away"));
    assert!(said("9999-12-31").contains("more than a year away"));
    let unclear =
        ["", "01/02/2027", "26-12-31", "next fri", "fri 17", "36h", "+36", "+-1h", "25:00"];
    for text in unclear.into_iter().chain(["mon 2026-12-25", "fri 17:00 PST", "2026-02-30 10:00"]) {
        assert!(said(text).contains("is not valid as a time"), "{text}");
    }
}
