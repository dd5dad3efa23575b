//! Allocation, quotes and workflows.

mod allocation;
mod quotes;
mod workflows;

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::Timestamp;
use roost_terms::sla::{Draft, Terms};

fn at(text: &str) -> Timestamp {
    text.parse::<jiff::Timestamp>().unwrap().into()
}

/// A Wednesday.
fn now() -> Timestamp {
    at("2026-12-23T12:00:00Z")
}

fn long(text: &str) -> Duration {
    roost_model::duration::parse(text).unwrap()
}

fn after(text: &str) -> Timestamp {
    now() + long(text)
}

fn read(text: &str) -> Result<Terms, String> {
    Draft::read(text, now(), &TimeZone::UTC).and_then(Draft::finish).map_err(|it| it.to_string())
}

/// Semicolons stand for the ends of lines.
#[track_caller]
fn terms(text: &str) -> Terms {
    read(&text.replace(';', "\n")).unwrap()
}
