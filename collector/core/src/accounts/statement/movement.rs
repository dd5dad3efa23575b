//! What a change of settings does to one month's bill.

use std::collections::BTreeMap;

use roost_terms::{Money, Month};

use super::{Figures, Line, Statement, adjustments};
use crate::accounts::Payer;

/// One month's bill, compared without a change of settings and with it.
#[derive(Debug, Clone, PartialEq)]
pub struct Movement {
    pub month: Month,
    pub is_closed: bool,
    /// What each payer owes without the change, and with it.
    pub dues: BTreeMap<Payer, [Figures; 2]>,
    /// The differences between the charges, which for a closed month become adjustments.
    pub lines: Vec<Line>,
}

impl Movement {
    /// From two drafts of one month. `None` if they bill alike.
    pub fn between(before: &Statement, after: &Statement, is_closed: bool) -> Option<Self> {
        let lines = adjustments(&after.charges, &before.charges);
        if lines.is_empty() && before.credits == after.credits {
            return None;
        }
        let mut dues = BTreeMap::<Payer, [Figures; 2]>::new();
        for (side, statement) in [before, after].into_iter().enumerate() {
            for (payer, due) in statement.by_payer() {
                dues.entry(payer.clone()).or_default()[side] = due.total();
            }
        }
        Some(Self { month: after.month, is_closed, dues, lines })
    }

    /// The payers whose money, energy or carbon moves.
    pub fn moved(&self) -> impl Iterator<Item = (&Payer, [Figures; 2])> {
        let dues = self.dues.iter().map(|(payer, &dues)| (payer, dues));
        dues.filter(|&(_, [before, after])| (after - before).matters())
    }

    /// The month's total without the change, and with it.
    pub fn totals(&self) -> [Money; 2] {
        [0, 1].map(|side| self.dues.values().filter_map(|dues| dues[side].amount).sum())
    }
}
