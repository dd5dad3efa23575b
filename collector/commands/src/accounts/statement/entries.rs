//! What a statement lists, in the order in which its tables and its page show it.

use roost_core::accounts::Payer;
use roost_core::accounts::statement::{Figures, Item, Line, Statement};
use roost_terms::{Money, Month};

/// A charge, an adjustment or a credit.
pub(super) struct Entry<'a> {
    pub payer: &'a Payer,
    pub user: Option<&'a str>,
    pub kind: &'static str,
    /// What the energy went on, and when. A credit has none.
    pub energy: Option<(Item, Month)>,
    pub figures: Figures,
    pub reason: Option<&'a str>,
}

impl Entry<'_> {
    pub(super) fn has_energy(&self) -> bool {
        self.energy.is_some_and(|(item, _)| item.is_energy())
    }
}

/// By payer, and for each its charges, then adjustments, then credits.
pub(super) fn entries(statement: &Statement) -> Vec<Entry<'_>> {
    fn of<'a>(kind: &'static str, lines: &'a [Line]) -> impl Iterator<Item = Entry<'a>> {
        lines.iter().map(move |Line { month, payer, user, item, figures, reason }| {
            let (user, energy) = (user.as_deref(), Some((*item, *month)));
            Entry { payer, user, kind, energy, figures: *figures, reason: reason.as_deref() }
        })
    }
    let credits = statement.credits.iter().map(|credit| Entry {
        payer: &credit.payer,
        user: credit.user.as_deref(),
        kind: "credit",
        energy: None,
        figures: Figures::money(-credit.amount),
        reason: Some(&credit.reason),
    });
    let lines = of("charge", &statement.charges).chain(of("adjustment", &statement.adjustments));
    let mut entries: Vec<_> = lines.chain(credits).collect();
    entries.sort_by_key(|entry| entry.payer);
    entries
}

/// Each step's name, its figures, and whether it has energy.
pub(super) fn reconciliation(statement: &Statement) -> Vec<(&'static str, Figures, bool)> {
    let due = statement.due();
    let parts = statement.pool.iter().map(|&(item, figures)| (item.name(), figures, true));
    let adjustments = match statement.adjustments.is_empty() {
        true => ("adjustments", Figures::money(Money(0)), false),
        false => ("adjustments", due.adjustments, true),
    };
    let steps = [
        Some(("pool", statement.pool_total(), true)),
        Some(("rounding", Figures::money(statement.rounding()), false)),
        statement.settled().map(|settled| ("deadlines", Figures::money(settled), false)),
        statement.fees().map(|fees| ("fees", Figures::money(fees), false)),
        Some(adjustments),
        Some(("credits", Figures::money(due.credits), false)),
        Some(("total", due.total(), true)),
    ];
    parts.chain(steps.into_iter().flatten()).collect()
}
