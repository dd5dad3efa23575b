//! What a statement says in words, on the terminal and on the page alike.

use jiff::tz::TimeZone;
use roost_core::accounts::statement::{Basis, Figures, Reopening, Statement};
use roost_model::Timestamp;

use super::subject::Subject;
use crate::warning::{Document, Warning};

/// Less would show as nothing.
const SLIGHT_KWH: f64 = 0.0005;

pub(super) fn title(statement: &Statement) -> String {
    statement.month.first_date().strftime("%B %Y").to_string()
}

/// The month, and the centre if the statement is for one.
pub(super) fn heading(subject: &Subject) -> String {
    let centre = subject.bill().map(|bill| format!(", {}", bill.centre)).unwrap_or_default();
    format!("{}{centre}", title(subject.statement()))
}

/// What is due, and the month's energy and carbon, in one line.
pub(super) fn totals(statement: &Statement) -> String {
    let due = statement.due();
    let amount = statement.currency.zip(due.total().amount);
    let amount = amount.map(|(currency, sum)| format!("{} {currency}", currency.show(sum)));
    let carbon = due.charges.carbon().map(|kg| format!(" and {} kg CO₂e", kg.to_places(3)));
    format!(
        "Total: {}, for {:.3} kWh{}",
        amount.as_deref().unwrap_or("unknown"),
        due.charges.kwh(),
        carbon.unwrap_or_default()
    )
}

/// The statement's own, or UTC where this machine does not know it.
pub(super) fn zone(statement: &Statement) -> TimeZone {
    TimeZone::get(&statement.zone).unwrap_or(TimeZone::UTC)
}

pub(super) fn time(statement: &Statement, time: Timestamp) -> String {
    jiff::Timestamp::from(time).to_zoned(zone(statement)).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

/// What it covers, and the terms on which it was drawn up.
pub(super) fn terms(subject: &Subject) -> Vec<(&'static str, String)> {
    let statement = subject.statement();
    let at = |moment| time(statement, moment);
    let status = match &statement.closed {
        Some(closed) => format!("closed {} by {}", at(closed.at), closed.by),
        None => "draft, which may change until the month is closed".to_owned(),
    };
    let rates = |all: &[Basis], unit: &str| {
        let each = all.iter().map(|Basis { from, rate, source, node_group }| {
            let from = from.map(|from| format!(" from {}", at(from))).unwrap_or_default();
            let source = source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
            let group = node_group.as_ref().map(|group| format!("for {group}, "));
            format!("{}{rate}{from}{source}", group.unwrap_or_default())
        });
        let each: Vec<String> = each.collect();
        if each.is_empty() { "none".to_owned() } else { format!("in {unit}: {}", each.join("; ")) }
    };
    let currency = statement.currency.map(|currency| currency.to_string()).unwrap_or_default();
    let policy = &statement.policy;
    let carrier = |is_spread: bool| match is_spread {
        true => "shared among users, by the energy of their metered attempts",
        false => "carried by the pool",
    };
    let groups = (policy.spreads_idle_in.iter())
        .map(|(group, &is_spread)| format!("; on the nodes of {group}, {}", carrier(is_spread)));
    let idle = carrier(policy.spreads_idle).to_owned() + &groups.collect::<String>();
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
        ("Idle and sleep energy", idle),
        ("Evicted attempts", evictions.to_owned()),
    ];
    terms.extend(statement.currency.zip(policy.standing_charge).map(|(unit, sum)| {
        ("Standing charge", format!("{} {unit} a month for each cost centre", unit.show(sum)))
    }));
    terms
        .extend(policy.overhead.map(|it| ("Overhead", format!("{it}% of the cost of the energy"))));
    terms.extend(
        subject
            .bill()
            .and_then(|bill| bill.reopened)
            .map(|time| ("Replaces", format!("any bill for this month from before {}", at(time)))),
    );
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
pub(super) fn warnings(subject: &Subject) -> Vec<Warning> {
    let statement = subject.statement();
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
        match subject.bill() {
            None => statement.fault().map(str::to_owned),
            Some(bill) => {
                Some(bill.unbilled_kwh()).filter(|kwh| kwh.abs() >= SLIGHT_KWH).map(|kwh| {
                    format!(
                        "the jobs are listed as they are known today, and differ from the lines by \
                     {kwh:+.3} kWh: a later statement adjusts for that"
                    )
                })
            }
        }
        .map(Warning::Unbalanced),
    ];
    let objections = statement.objections.iter().map(|one| Warning::Objection(one.finding.clone()));
    objections.chain(warnings.into_iter().flatten()).collect()
}
