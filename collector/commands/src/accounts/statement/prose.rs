//! What a statement says in words, on the terminal and on the page alike.

use jiff::tz::TimeZone;
use roost_core::accounts::statement::{Basis, Figures, Reopening, Statement};
use roost_model::Timestamp;

use crate::warning::{Document, Warning};

pub(super) fn title(statement: &Statement) -> String {
    statement.month.first_date().strftime("%B %Y").to_string()
}

/// By the clocks of the statement's own zone, or in UTC where this machine does not know it.
pub(super) fn time(statement: &Statement, time: Timestamp) -> String {
    let zone = TimeZone::get(&statement.zone).unwrap_or(TimeZone::UTC);
    jiff::Timestamp::from(time).to_zoned(zone).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

/// What it covers, and the terms on which it was drawn up.
pub(super) fn terms(statement: &Statement) -> Vec<(&'static str, String)> {
    let at = |moment| time(statement, moment);
    let status = match &statement.closed {
        Some(closed) => format!("closed {} by {}", at(closed.at), closed.by),
        None => "draft, which may change until the month is closed".to_owned(),
    };
    let rates = |all: &[Basis], unit: &str| {
        let each = all.iter().map(|Basis { from, rate, source }| {
            let from = from.map(|from| format!(" from {}", at(from))).unwrap_or_default();
            let source = source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
            format!("{rate}{from}{source}")
        });
        let each: Vec<String> = each.collect();
        if each.is_empty() { "none".to_owned() } else { format!("in {unit}: {}", each.join("; ")) }
    };
    let currency = statement.currency.map(|currency| currency.to_string()).unwrap_or_default();
    let idle = match statement.policy.spreads_idle {
        true => "shared among users, by the energy of their metered attempts",
        false => "carried by the pool",
    };
    let evictions = match statement.policy.forgives_evictions {
        true => "carried by the pool, from each attempt's last checkpoint",
        false => "charged to their users",
    };
    let (period, zone) = (statement.period, &statement.zone);
    let mut terms = vec![
        ("Status", status),
        ("Period", format!("{} up to {} ({zone})", at(period.since), at(period.until))),
        ("Tariff", rates(&statement.tariffs, &format!("{currency}/kWh"))),
        ("Carbon intensity", rates(&statement.intensities, "g CO₂e/kWh")),
        ("Idle and sleep energy", idle.to_owned()),
        ("Evicted attempts", evictions.to_owned()),
    ];
    terms.extend(accepted(statement).map(|findings| ("Accepted at closing", findings)));
    terms.extend(statement.reopenings.iter().map(|Reopening { at: time, by, reason, total }| {
        let total = statement.currency.map(|unit| format!(" for {} {unit}", unit.show(*total)));
        let (total, time) = (total.unwrap_or_default(), at(*time));
        ("Replaces", format!("the statement{total}, reopened {time} by {by}: {reason}"))
    }));
    terms
}

/// What the month was closed in spite of.
pub(super) fn accepted(statement: &Statement) -> Option<String> {
    let findings: Vec<&str> = statement.objections.iter().map(|one| one.finding.as_str()).collect();
    (statement.closed.is_some() && !findings.is_empty()).then(|| findings.join("; "))
}

/// What a reader should know before paying it.
pub(super) fn warnings(statement: &Statement) -> Vec<Warning> {
    let lines = || statement.charges.iter().chain(&statement.adjustments);
    let uncovered =
        |kwh: fn(&Figures) -> f64| -> f64 { lines().map(|line| kwh(&line.figures).max(0.0)).sum() };
    let (no_price, no_carbon) =
        (uncovered(Figures::no_price_kwh), uncovered(Figures::no_carbon_kwh));
    let known = &statement.knowledge;
    let uncharged = statement.unmetered.iter().filter(|one| one.imported_kwh.is_none()).count();
    let warnings = [
        (no_price > 0.0).then_some(Warning::NoTariff(no_price, Document::Statement)),
        (no_carbon > 0.0 && !statement.intensities.is_empty())
            .then_some(Warning::NoIntensity(no_carbon, Document::Statement)),
        (known.unknown_seconds >= 1.0)
            .then_some(Warning::Unmetered(known.unknown_seconds, Document::Statement)),
        (uncharged > 0).then_some(Warning::Uncharged(uncharged)),
        (known.double_charged_kwh > 0.0)
            .then_some(Warning::ImportsChargedTwice(known.double_charged_kwh)),
        statement.fault().map(|fault| Warning::Unbalanced(fault.to_owned())),
    ];
    let objections = statement.objections.iter().map(|one| Warning::Objection(one.finding.clone()));
    objections.chain(warnings.into_iter().flatten()).collect()
}
