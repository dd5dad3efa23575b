//! Turns a month's exact sums into its lines.
//!
//! A sum that several centres share is rounded first and then divided, so that their lines add up
//! to just what one centre would have paid.

use std::collections::{BTreeMap, BTreeSet};

use roost_terms::{Money, Month};

use super::{Figures, Item, Line, Policy};
use crate::accounts::{Payer, Shares};

/// Those who pay, and the user whose line it is.
pub(super) type Who = (Shares, Option<String>);

/// A month's lines while they are being made.
#[derive(Debug, Default)]
pub(super) struct Charges(BTreeMap<(Payer, Option<String>, Item), Figures>);

impl Charges {
    pub(super) fn add(&mut self, (payers, user): Who, item: Item, figures: Figures) {
        for ((payer, _), part) in payers.iter().zip(figures.divided(&payers.weights())) {
            *self.0.entry((payer.clone(), user.clone(), item)).or_default() += part;
        }
    }

    /// Where there are lines, one of `nothing` says that none of them lacks a cost centre.
    pub(super) fn show_unassigned(&mut self, nothing: Figures) {
        if !self.0.is_empty() && !self.0.keys().any(|(payer, ..)| *payer == Payer::Unassigned) {
            self.0.insert((Payer::Unassigned, None, Item::Jobs), nothing);
        }
    }

    /// Adds the overhead on the energy so far, and a standing charge for each centre of `listed`.
    pub(super) fn add_fees(&mut self, policy: &Policy, listed: BTreeSet<&Payer>) {
        let mut energy = BTreeMap::<Payer, Money>::new();
        for ((payer, _, item), figures) in &self.0 {
            if item.is_energy() && *payer != Payer::Pool {
                let sum = energy.entry(payer.clone()).or_default();
                *sum = *sum + figures.amount.unwrap_or_default();
            }
        }
        let overheads = (energy.into_iter())
            .filter_map(|(payer, sum)| Some((payer, Item::Overhead, policy.overhead?.on(sum))));
        let centres = listed.into_iter().filter(|payer| matches!(payer, Payer::Centre(_)));
        let standing = centres
            .filter_map(|payer| Some((payer.clone(), Item::Standing, policy.standing_charge?)));
        for (payer, item, amount) in overheads.chain(standing).filter(|fee| fee.2 != Money(0)) {
            self.0.insert((payer, None, item), Figures::money(amount));
        }
    }

    /// By payer, user and item.
    pub(super) fn into_lines(self, month: Month) -> Vec<Line> {
        let line = |((payer, user, item), figures)| Line {
            month,
            payer,
            user,
            item,
            figures,
            reason: None,
        };
        self.0.into_iter().map(line).collect()
    }
}
