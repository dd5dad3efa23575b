//! What the highest priority costs: the energy beyond that of the same work on the best worker.

use std::collections::BTreeMap;

use roost_model::{AttemptId, NodeName, apportion};

use super::AttemptAccount;

const MILLION: u32 = 1_000_000;

/// The share of an attempt's energy that the most efficient worker would not have needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Surcharge {
    pub millionths: u32,
}

impl Surcharge {
    /// From the kflops per facility watt of the worker that was `used`, and of the `best`.
    pub fn between(used: f64, best: f64) -> Self {
        let share = if best > used { 1.0 - used / best } else { 0.0 };
        Self { millionths: (share * f64::from(MILLION)).round() as u32 }
    }

    /// Of the rest and of the surcharge.
    pub fn weights(self) -> [u128; 2] {
        [MILLION.saturating_sub(self.millionths), self.millionths].map(u128::from)
    }

    /// The surcharge's part of an amount, rounded so that it and the rest add up to `whole`.
    pub fn of(self, whole: u128) -> u128 {
        apportion(whole, &self.weights()).map_or(0, |parts| parts[1])
    }
}

/// The surcharges of attempts. Each is fixed when its job ends, so new hardware changes no bill.
#[derive(Debug, Clone, Default)]
pub struct Surcharges(pub BTreeMap<AttemptId, BTreeMap<NodeName, Surcharge>>);

impl Surcharges {
    /// `None` if no surcharge was fixed for this attempt on its node.
    pub fn on(&self, account: &AttemptAccount) -> Option<Surcharge> {
        self.0.get(&account.attempt.id)?.get(&account.node).copied()
    }
}
