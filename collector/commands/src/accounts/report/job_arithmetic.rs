//! A job's sum, written out so that its owner can check it with a calculator.

use std::time::Duration;

use roost_core::accounts::{AttemptAccount, Audit, Factors, Total};
use roost_model::{FacilityEnergy, Period, Quality, Split};
use roost_program::table::{Cell, Table};
use roost_terms::{Rated, Unit};

use super::columns::{Columns, energy};
use crate::rows::{self, row};

pub(super) fn exact(number: impl ToString) -> Cell {
    Cell::Decimal(number.to_string())
}

pub(super) fn table(attempts: &[AttemptAccount], columns: Columns) -> Table {
    let row = |account: &AttemptAccount, period: Period, factors: Factors, term: &Audit| {
        let figure = |number: f64| exact(precise(number));
        let seconds = if term.quality.is_some() { term.metered } else { term.unknown };
        let mut row = row! {
            "attempt": account.number(),
            "node": account.node.as_str(),
            "from": account.attempt.start.max(period.since),
            "pue": figure(factors.pue.get()),
            "": "×",
            "watts": term.watts().map(|watts| figure(watts.get())),
            "": "×",
            "seconds": exact(seconds.as_micros() as f64 / 1e6),
            "": "=",
            "facility_joules": energy(term, term.facility.joules()).map(figure),
        };
        if columns.currency.is_some() || columns.has_carbon {
            row.extend(row! { "kwh": energy(term, term.facility.kwh()).map(figure) });
        }
        if columns.currency.is_some() {
            let cost = term.cost.amount.map(exact);
            row.extend(row! { "price_per_kwh": factors.price.map(exact), "cost": cost });
        }
        if columns.has_carbon {
            let carbon = term.carbon.amount.map(exact);
            row.extend(row! { "g_per_kwh": factors.intensity.map(exact), "co2e_kg": carbon });
        }
        [row, row! { "quality": term.quality.map_or("unknown", Quality::name) }].concat()
    };
    let mut rows = Vec::new();
    for account in attempts {
        for (period, factors, term) in account.terms() {
            if term.quality.is_some() {
                rows.push(row(account, period, factors, &term));
            }
            if term.unknown > Duration::ZERO || term.quality.is_none() {
                rows.push(row(account, period, factors, &Audit::default().lasting(term.unknown)));
            }
        }
    }
    rows::table(&rows.first().cloned().unwrap_or_default(), rows)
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
    text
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
