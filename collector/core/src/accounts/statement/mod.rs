//! A month's statement: who pays what, and how that adds up to the pool's energy.
//!
//! A closed statement is stored as this type's JSON, so its fields may be added to but not renamed.

mod bill;
mod charges;
mod draft;
mod idle;
mod lines;
mod movement;
mod objections;
mod policy;

use std::collections::BTreeMap;

use roost_model::{JobId, Outcome, Period, Timestamp};
use roost_terms::{Cost, Currency, Money, Month};
use serde::{Deserialize, Serialize};

use super::Payer;

pub use bill::{Bill, Bills, JobCharge};
pub use draft::Draft;
pub use lines::{Figures, Item, Line, adjustments, explain};
pub use movement::Movement;
pub use objections::{Ground, Objection};
pub use policy::{Overhead, Policy};

/// A sum that the admin takes off a payer's bill.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credit {
    pub id: u64,
    /// Of the statement that shows it.
    pub month: Month,
    pub payer: Payer,
    pub user: Option<String>,
    /// Taken off the bill. A negative one adds to it.
    pub amount: Money,
    pub reason: String,
}

/// What a job with a deadline came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settled {
    pub job: JobId,
    /// When it ended.
    pub at: Timestamp,
    pub user: String,
    pub group: Option<String>,
    /// A penalty is negative.
    pub amount: Cost,
}

/// An attempt that HTCondor knows and no agent metered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unmetered {
    pub schedd: Option<String>,
    pub job: JobId,
    pub user: Option<String>,
    pub node: Option<String>,
    /// These three are unknown where the records give only the sum of several runs.
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    /// Within the month.
    pub seconds: f64,
    /// What an `imported` line charges for it.
    pub imported_kwh: Option<f64>,
    pub note: Option<String>,
}

/// How the month's energy is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Knowledge {
    /// Before PUE, in the order of [`roost_model::Quality::ALL`].
    pub it_kwh: [f64; 4],
    pub node_seconds: f64,
    /// The part of `node_seconds` for which no energy is known.
    pub unknown_seconds: f64,
    /// What imported attempts that shared a machine are each charged in full, before PUE.
    pub double_charged_kwh: f64,
}

/// A tariff or intensity that was applied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// `None` if it held when the month began.
    pub from: Option<Timestamp>,
    pub rate: String,
    pub source: Option<String>,
    /// `None` for the pool's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_group: Option<String>,
}

/// Who closed a month, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    pub at: Timestamp,
    pub by: String,
}

/// An earlier statement of the same month, which was withdrawn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reopening {
    pub at: Timestamp,
    pub by: String,
    pub reason: String,
    /// What it had been closed at.
    pub total: Money,
}

/// One month's bill for every payer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub month: Month,
    pub period: Period,
    pub zone: String,
    /// `None` if there is no tariff.
    pub currency: Option<Currency>,
    pub policy: Policy,
    pub closed: Option<Closing>,
    /// This month's energy and deadlines.
    pub charges: Vec<Line>,
    /// What earlier months come to now, less what has been billed for them.
    pub adjustments: Vec<Line>,
    pub credits: Vec<Credit>,
    pub total: Money,
    /// The same energy as `charges`, from the nodes' own sums and the imported attempts.
    pub pool: Vec<(Item, Figures)>,
    pub knowledge: Knowledge,
    pub tariffs: Vec<Basis>,
    pub intensities: Vec<Basis>,
    pub unmetered: Vec<Unmetered>,
    /// On a closed statement, those that the admin accepted.
    #[serde(default)]
    pub objections: Vec<Objection>,
    #[serde(default)]
    pub reopenings: Vec<Reopening>,
    /// How many sums were rounded. Shares can make that more than there are `charges`.
    #[serde(default)]
    pub roundings: usize,
}

/// What one payer owes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Due {
    pub charges: Figures,
    pub adjustments: Figures,
    /// As it adds to the bill, so usually negative.
    pub credits: Money,
}

impl Due {
    /// The charges and adjustments, with the credits in their amount.
    pub fn total(&self) -> Figures {
        let amount = Some(self.credits).filter(|&credits| credits != Money(0));
        self.charges + self.adjustments + Figures { amount, ..Figures::default() }
    }
}

impl Statement {
    /// Completes a draft with what earlier months and the admin add to it.
    pub fn with(mut self, adjustments: Vec<Line>, credits: Vec<Credit>) -> Self {
        (self.adjustments, self.credits) = (adjustments, credits);
        self.total = self.due().total().amount.unwrap_or_default();
        self
    }

    /// In order of name, then `unassigned`, then the pool.
    pub fn by_payer(&self) -> BTreeMap<&Payer, Due> {
        let mut dues = BTreeMap::<_, Due>::new();
        for line in &self.charges {
            dues.entry(&line.payer).or_default().charges += line.figures;
        }
        for line in &self.adjustments {
            dues.entry(&line.payer).or_default().adjustments += line.figures;
        }
        for credit in &self.credits {
            let due = dues.entry(&credit.payer).or_default();
            due.credits = due.credits - credit.amount;
        }
        dues
    }

    /// What all owe together.
    pub fn due(&self) -> Due {
        let sum = |lines: &[Line]| lines.iter().map(|line| line.figures).sum();
        let credits = self.credits.iter().map(|credit| -credit.amount).sum();
        let charges = match self.charges.is_empty() {
            true => Figures::nothing(self.currency, !self.intensities.is_empty()),
            false => sum(&self.charges),
        };
        Due { charges, adjustments: sum(&self.adjustments), credits }
    }

    /// The sum of the pool's own figures, to which the charges are compared.
    pub fn pool_total(&self) -> Figures {
        self.pool.iter().map(|&(_, figures)| figures).sum()
    }

    /// What the month's deadlines come to, less the penalties, if any was settled.
    pub fn settled(&self) -> Option<Money> {
        self.amount_of([Item::Deadlines, Item::Penalties])
    }

    /// What the month's standing charges and overhead come to, if it has any.
    pub fn fees(&self) -> Option<Money> {
        self.amount_of([Item::Standing, Item::Overhead])
    }

    fn amount_of(&self, items: [Item; 2]) -> Option<Money> {
        let lines = self.charges.iter().filter(|line| items.contains(&line.item));
        lines.filter_map(|line| line.figures.amount).reduce(|sum, more| sum + more)
    }

    /// What rounding each line adds to the cost of the pool's energy.
    pub fn rounding(&self) -> Money {
        let beyond = (self.due().charges - self.pool_total()).amount.unwrap_or_default();
        beyond - self.settled().unwrap_or_default() - self.fees().unwrap_or_default()
    }

    /// Whether some of its energy has no PUE, so that its cooling is not in it.
    pub fn lacks_pue(&self) -> bool {
        self.objections.iter().any(|one| one.ground == Ground::NoPue)
    }

    /// The first way in which it does not add up.
    pub fn fault(&self) -> Option<&'static str> {
        let (due, roundings) =
            (self.due(), self.charges.len().max(self.roundings) + self.pool.len());
        if due.total().amount.unwrap_or_default() != self.total {
            Some("its lines do not add up to its total")
        } else if due.charges.picojoules != self.pool_total().picojoules {
            Some("its lines do not add up to the pool's energy")
        } else if self.rounding().0.unsigned_abs() > roundings.div_ceil(2) as u128 {
            Some("its lines differ from the cost of the pool's energy by more than rounding")
        } else {
            None
        }
    }
}
