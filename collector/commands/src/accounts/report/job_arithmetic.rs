//! A job's sum, written out so that its owner can check it with a calculator.

use std::time::Duration;

use roost_core::accounts::{AttemptAccount, Audit, Factors, Total};
use roost_model::{FacilityEnergy, Period, Quality, Split};
use roost_program::table::{Cell, Table, paragraph};
use roost_terms::{Rated, Unit};

use super::columns::{Columns, energy};
use crate::rows::{self, Row, row};

pub(super) fn exact(number: impl ToString) -> Cell {
    Cell::Decimal(number.to_string())
}

fn figure(number: f64) -> Cell {
    exact(precise(number))
}

/// The energy of each term.
pub(super) fn table(attempts: &[AttemptAccount]) -> Table {
    by_term(attempts, |factors, term| {
        let seconds = if term.quality.is_some() { term.metered } else { term.unknown };
        Some(row! {
            "pue": figure(factors.pue.get()),
            "": "×",
            "watts": term.watts().map(|watts| figure(watts.get())),
            "": "×",
            "seconds": exact(seconds.as_micros() as f64 / 1e6),
            "": "=",
            "joules": energy(term, term.facility.joules()).map(figure),
            "quality": term.quality.map_or("unknown", Quality::name),
        })
    })
}

/// The cost and carbon of each metered term, where the site has rates.
pub(super) fn charges(attempts: &[AttemptAccount], columns: Columns) -> Option<Table> {
    let table = by_term(attempts, |factors, term| {
        let mut row = row! { "kwh": figure(energy(term, term.facility.kwh())?) };
        if columns.currency.is_some() {
            let cost = term.cost.amount.map(exact);
            row.extend(row! { "price_per_kwh": factors.price.map(exact), "cost": cost });
        }
        if columns.has_carbon {
            let carbon = term.carbon.amount.map(exact);
            row.extend(row! { "g_per_kwh": factors.intensity.map(exact), "co2e_kg": carbon });
        }
        Some(row).filter(|row| row.len() > 1)
    });
    Some(table).filter(|table| !table.rows().is_empty())
}

fn by_term(attempts: &[AttemptAccount], figures: impl Fn(Factors, &Audit) -> Option<Row>) -> Table {
    let mut rows = Vec::new();
    for account in attempts {
        for (period, factors, term) in account.terms() {
            let from = account.attempt.start.max(period.since);
            let mut add = |term: &Audit| {
                let start = row! { "attempt": account.number(), "from": from };
                rows.extend(figures(factors, term).map(|figures| [start, figures].concat()));
            };
            if term.quality.is_some() {
                add(&term);
            }
            if term.unknown > Duration::ZERO || term.quality.is_none() {
                add(&Audit::default().lasting(term.unknown));
            }
        }
    }
    let table = rows::table(&rows.first().cloned().unwrap_or_default(), rows);
    table.exact().in_zone(attempts[0].pricing.zone.clone())
}

pub(super) fn conclusion(attempts: &[AttemptAccount]) -> String {
    let mut total = Total::default();
    attempts.iter().filter_map(|one| Total::of(one, Period::ALL)).for_each(|one| total += one);
    let audit = total.audit;
    let Some(quality) = audit.quality else {
        return "Total: unknown, since none of its time was metered.".to_owned();
    };
    let split = match attempts[0].split {
        Split::Share => "its share of each node",
        Split::WholeNode => "each node's whole draw",
    };
    let [joules, kwh, it] =
        [audit.facility.joules(), audit.facility.kwh(), audit.it.joules()].map(precise);
    let wasted = match total.wasted_energy().map(|energy| precise(energy.joules())) {
        None => "and what it wasted went unmetered".to_owned(),
        Some(joules) if total.wasted.unknown.as_secs() == 0 => {
            format!("of which {joules} J wasted")
        }
        Some(joules) => format!("of which {joules} J wasted, and more in time that went unmetered"),
    };
    let mut text = format!(
        "Total: {joules} J = {kwh} kWh ({quality}), {wasted}.\n\
         Before PUE: {it} J, {split}."
    );
    let pricing = &attempts[0].pricing;
    if let Some(currency) = pricing.currency {
        text += &format!("\nCost: {}.", charge(audit.cost, &currency.to_string()));
    }
    if !pricing.carbon.settings().is_empty() {
        let life = attempts.iter().map(AttemptAccount::extent).reduce(Period::hull);
        let used = pricing.carbon.in_force(life.unwrap_or(Period::ALL));
        let mut sources: Vec<_> = used.iter().filter_map(|one| one.source.as_deref()).collect();
        sources.dedup();
        text += &format!("\nCarbon: {}.", charge(audit.carbon, "kg CO₂e"));
        if !sources.is_empty() {
            text += &format!(" Source: {}.", Cell::from(sources.join("; ")).for_people());
        }
    }
    paragraph(&text)
}

fn charge<U: Unit>(Rated { amount, uncovered }: Rated<U>, unit: &str) -> String {
    let (name, kwh) = (U::NAME, precise(uncovered.kwh()));
    match amount {
        None => format!("unknown, since no {name} covers its time"),
        Some(amount) if uncovered == FacilityEnergy::ZERO => format!("{amount} {unit}"),
        Some(amount) => format!("{amount} {unit}, without {kwh} kWh that no {name} covers"),
    }
}

/// Ten significant digits, so that a calculator's product agrees with the one printed.
fn precise(number: f64) -> String {
    let decimals = (9.0 - number.log10().floor()).clamp(1.0, 18.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
