//! What a change moves, in words and as a table.

use std::collections::BTreeMap;

use roost_core::accounts::Payer;
use roost_core::accounts::statement::{Figures, Movement};
use roost_program::table::{Cell, Table};
use roost_store::accounts::Impact;
use roost_terms::{Carbon, Currency, Money};

use crate::Context;
use crate::rows::table_of;
use crate::text::shortlist;
use crate::warning::Warning;

/// How many cost centres, or entries of the log, a note names.
pub(super) const NAMED: usize = 5;

pub(super) fn tell(context: &Context, impact: &Impact, verb: &str) {
    if impact.months.is_empty() {
        context.note(format_args!("this {verb} no bill so far"));
    }
    for summary in [true, false].into_iter().filter_map(|is_closed| summary(impact, is_closed)) {
        context.note(format_args!("this {verb} {summary}"));
    }
    context.warn(shortlist(&impact.finals, NAMED).map(Warning::FinalMonths));
}

/// Of the closed months or of the open ones, if any of them moves.
pub(super) fn summary(impact: &Impact, is_closed: bool) -> Option<String> {
    let months: Vec<&Movement> =
        impact.months.iter().filter(|month| month.is_closed == is_closed).collect();
    let (first, last) = (months.first()?.month, months.last()?.month);
    let mut text = match months.len() {
        1 => format!("the {} month {first}", status(is_closed)),
        count => format!("{count} {} months, {first} to {last},", status(is_closed)),
    };
    let mut payers = BTreeMap::<&Payer, Figures>::new();
    for (payer, [before, after]) in months.iter().flat_map(|month| month.moved()) {
        *payers.entry(payer).or_default() += after - before;
    }
    let all: Figures = payers.values().copied().sum();
    let money = impact.currency.map(|currency| {
        let [before, after] =
            [0, 1].map(|side| months.iter().map(|m| m.totals()[side]).sum::<Money>());
        let change = signed(currency.show(after - before));
        format!("{change} {currency} (from {} to {})", currency.show(before), currency.show(after))
    });
    let energy = (all.picojoules != 0 || money.is_none())
        .then(|| format!("{} kWh", signed(Cell::from(all.kwh()).for_people())));
    let carbon = carbon(&all).filter(|_| all.co2e_micrograms != Some(0));
    let carbon = carbon.map(|carbon| format!("{} kg CO₂e", signed(carbon.to_places(3))));
    text += &format!(
        " by {}",
        Vec::from_iter([money, energy, carbon].into_iter().flatten()).join(", ")
    );
    if let Some(largest) = impact.currency.and_then(|currency| largest(&payers, currency)) {
        text += &format!(": {largest}");
    }
    Some(text)
}

fn largest(payers: &BTreeMap<&Payer, Figures>, currency: Currency) -> Option<String> {
    let amounts = payers.iter().filter_map(|(payer, change)| Some((payer, change.amount?)));
    let mut amounts: Vec<_> = amounts.filter(|&(_, amount)| amount != Money(0)).collect();
    amounts.sort_by_key(|(_, amount)| -amount.0.abs());
    let each =
        amounts.iter().map(|(payer, sum)| format!("{payer} {}", signed(currency.show(*sum))));
    shortlist(each, NAMED)
}

/// A row for each month and cost centre that moves.
pub(super) fn table(impact: &Impact) -> Table {
    let money = |figures: Figures| {
        let amount = impact.currency.zip(figures.amount);
        Cell::from(amount.map(|(currency, amount)| Cell::Decimal(currency.show(amount))))
    };
    let moved = impact.months.iter().flat_map(|month| month.moved().map(move |one| (month, one)));
    table_of! {
        for (month, (payer, [before, after])) in moved;
        let change = after - before;
        "month": Cell::text(month.month),
        "status": status(month.is_closed),
        "cost_centre": Cell::text(payer),
        "before": money(before),
        "after": money(after),
        "change": money(change),
        "currency": impact.currency.map(Cell::text),
        "change_facility_kwh": change.kwh(),
        "change_co2e_kg": carbon(&change).map(|carbon| Cell::Decimal(carbon.to_string())),
    }
}

fn carbon(change: &Figures) -> Option<Carbon> {
    change.co2e_micrograms.map(Carbon::from_billionths)
}

fn status(is_closed: bool) -> &'static str {
    if is_closed { "closed" } else { "open" }
}

fn signed(number: String) -> String {
    if number.starts_with('-') { number } else { format!("+{number}") }
}
