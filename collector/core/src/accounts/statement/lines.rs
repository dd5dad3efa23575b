//! A statement's lines, and the differences that correct earlier ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{Add, AddAssign, Neg, Sub};

use roost_model::apportion;
use roost_terms::{Carbon, Currency, Money, Month};
use serde::{Deserialize, Serialize};

use crate::accounts::{Audit, Payer};

/// What energy went on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    Jobs,
    /// What jobs at the highest priority drew beyond the same work on the most efficient worker.
    Surcharge,
    /// What evicted attempts drew since their last checkpoint.
    Evicted,
    /// Attempts that no agent metered, at their machines' declared draw.
    Imported,
    ImportedEvicted,
    Idle,
    Sleep,
    /// Processes outside HTCondor.
    Other,
    /// No energy: the price of deadlines, and the pool's penalties for those that it missed.
    Deadlines,
    Penalties,
    /// No energy either: a centre's fixed sum, and a percentage of what its energy cost.
    Standing,
    Overhead,
}

roost_model::named!(Item {
    Jobs = "jobs",
    Surcharge = "surcharge",
    Evicted = "evicted",
    Imported = "imported",
    ImportedEvicted = "imported-evicted",
    Idle = "idle",
    Sleep = "sleep",
    Other = "other",
    Deadlines = "deadlines",
    Penalties = "penalties",
    Standing = "standing",
    Overhead = "overhead",
});

impl Item {
    /// False for those that are money alone.
    pub const fn is_energy(self) -> bool {
        !matches!(self, Self::Deadlines | Self::Penalties | Self::Standing | Self::Overhead)
    }

    /// Whether it is energy that attempts drew.
    pub const fn is_of_jobs(self) -> bool {
        self.is_energy() && !matches!(self, Self::Idle | Self::Sleep | Self::Other)
    }
}

/// Facility energy with its rounded cost and its carbon. An adjustment's may be negative.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub picojoules: i128,
    /// `None` if no tariff covers any of the energy.
    pub amount: Option<Money>,
    pub co2e_micrograms: Option<i128>,
    /// The energy that is not in `amount`, and that which is not in the carbon.
    pub no_price_picojoules: i128,
    pub no_carbon_picojoules: i128,
}

const PICOJOULES_PER_KWH: f64 = 3.6e18;

impl Figures {
    /// This is the one place where money is rounded.
    pub(super) fn of(audit: &Audit, currency: Option<Currency>) -> Self {
        Self {
            picojoules: audit.facility.picojoules().cast_signed(),
            amount: currency.zip(audit.cost.amount).map(|(currency, cost)| currency.round(cost)),
            co2e_micrograms: audit.carbon.amount.map(|carbon| carbon.rounded(Carbon::PLACES)),
            no_price_picojoules: audit.cost.uncovered.picojoules().cast_signed(),
            no_carbon_picojoules: audit.carbon.uncovered.picojoules().cast_signed(),
        }
    }

    /// A sum with no energy behind it.
    pub fn money(amount: Money) -> Self {
        Self { amount: Some(amount), ..Self::default() }
    }

    /// No energy costs nothing, whatever its price would have been.
    pub(super) fn nothing(currency: Option<Currency>, has_carbon: bool) -> Self {
        let (amount, co2e_micrograms) = (currency.map(|_| Money(0)), has_carbon.then_some(0));
        Self { amount, co2e_micrograms, ..Self::default() }
    }

    /// Parts in proportion to `weights`, which add up to it exactly. Some weight must be above 0.
    pub(super) fn divided(self, weights: &[u128]) -> Vec<Self> {
        let parts = |whole: i128| -> Vec<i128> {
            let parts = apportion(whole.unsigned_abs(), weights).expect("there is a weight");
            parts.into_iter().map(|part| whole.signum() * part.cast_signed()).collect()
        };
        let [energy, no_price, no_carbon] =
            [self.picojoules, self.no_price_picojoules, self.no_carbon_picojoules].map(parts);
        let amount = self.amount.map(|sum| nearest_parts(sum, weights));
        let carbon = self.co2e_micrograms.map(parts);
        let part = |at: usize| Self {
            picojoules: energy[at],
            amount: amount.as_ref().map(|parts| parts[at]),
            co2e_micrograms: carbon.as_ref().map(|parts| parts[at]),
            no_price_picojoules: no_price[at],
            no_carbon_picojoules: no_carbon[at],
        };
        (0..weights.len()).map(part).collect()
    }

    /// Its energy as a float, for display. Sums are exact only in picojoules.
    pub fn kwh(&self) -> f64 {
        self.picojoules as f64 / PICOJOULES_PER_KWH
    }

    /// The part of its energy that no tariff covers.
    pub fn no_price_kwh(&self) -> f64 {
        self.no_price_picojoules as f64 / PICOJOULES_PER_KWH
    }

    /// The part of its energy that no carbon intensity covers.
    pub fn no_carbon_kwh(&self) -> f64 {
        self.no_carbon_picojoules as f64 / PICOJOULES_PER_KWH
    }

    /// Unknown if no intensity covers any of the energy, though a sum may hold empty lines' zeros.
    pub fn carbon(&self) -> Option<Carbon> {
        let is_uncovered = self.picojoules != 0 && self.no_carbon_picojoules == self.picojoules;
        let known = self.co2e_micrograms.filter(|&micrograms| micrograms != 0 || !is_uncovered);
        known.map(Carbon::from_billionths)
    }

    /// Whether a difference is worth a line: any money, a joule, or a milligram. Less is what
    /// sharing out idle energy in another order leaves.
    pub(crate) fn matters(&self) -> bool {
        let energies = [self.picojoules, self.no_price_picojoules, self.no_carbon_picojoules];
        self.amount.is_some_and(|amount| amount != Money(0))
            || energies.iter().any(|picojoules| picojoules.abs() >= 1_000_000_000_000)
            || self.co2e_micrograms.is_some_and(|micrograms| micrograms.abs() >= 1000)
    }
}

/// The odd cents go to the parts that come nearest to them, wherever those stand in the order.
fn nearest_parts(Money(sum): Money, weights: &[u128]) -> Vec<Money> {
    let (whole, total) = (sum.unsigned_abs(), weights.iter().sum::<u128>());
    let mut parts: Vec<u128> = weights.iter().map(|weight| whole * weight / total).collect();
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by_key(|&at| Reverse(whole * weights[at] % total));
    let odd = whole - parts.iter().sum::<u128>();
    for (at, _) in order.into_iter().zip(0..odd) {
        parts[at] += 1;
    }
    parts.into_iter().map(|part| Money(sum.signum() * part.cast_signed())).collect()
}

impl Add for Figures {
    type Output = Self;
    fn add(self, more: Self) -> Self {
        fn known<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).reduce(Add::add)
        }
        Self {
            picojoules: self.picojoules + more.picojoules,
            amount: known(self.amount, more.amount),
            co2e_micrograms: known(self.co2e_micrograms, more.co2e_micrograms),
            no_price_picojoules: self.no_price_picojoules + more.no_price_picojoules,
            no_carbon_picojoules: self.no_carbon_picojoules + more.no_carbon_picojoules,
        }
    }
}

impl Neg for Figures {
    type Output = Self;
    fn neg(self) -> Self {
        Self {
            picojoules: -self.picojoules,
            amount: self.amount.map(Neg::neg),
            co2e_micrograms: self.co2e_micrograms.map(Neg::neg),
            no_price_picojoules: -self.no_price_picojoules,
            no_carbon_picojoules: -self.no_carbon_picojoules,
        }
    }
}

impl Sub for Figures {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, more: Self) {
        *self = *self + more;
    }
}

impl std::iter::Sum for Figures {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// One payer's figures for one item in one month.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// When the energy was drawn.
    pub month: Month,
    pub payer: Payer,
    pub user: Option<String>,
    pub item: Item,
    pub figures: Figures,
    /// Why an adjustment is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Line {
    fn key(&self) -> (Payer, Month, Option<String>, Item) {
        (self.payer.clone(), self.month, self.user.clone(), self.item)
    }
}

/// What is `due` for closed months by today's ledger, less every line `billed` for them so far,
/// adjustments included. So a change is billed once, and a change undone is paid back.
pub fn adjustments<'a>(
    due: impl IntoIterator<Item = &'a Line>,
    billed: impl IntoIterator<Item = &'a Line>,
) -> Vec<Line> {
    let mut differences = BTreeMap::<_, Figures>::new();
    let due = due.into_iter().map(|line| (line, line.figures));
    for (line, figures) in due.chain(billed.into_iter().map(|line| (line, -line.figures))) {
        *differences.entry(line.key()).or_default() += figures;
    }
    (differences.into_iter().filter(|(_, figures)| figures.matters()))
        .map(|((payer, month, user, item), figures)| Line {
            month,
            payer,
            user,
            item,
            figures,
            reason: None,
        })
        .collect()
}

/// Gives each of `adjustments` the reasons of the `corrections` that moved it. What those leave
/// unexplained came from records that arrived or changed.
pub fn explain(adjustments: &mut [Line], corrections: &[Line]) {
    const RECORDS: &str = "the month's records changed after it was closed";
    let mut causes = BTreeMap::<_, (Vec<&str>, Figures)>::new();
    for line in corrections {
        let (reasons, explained) = causes.entry(line.key()).or_default();
        let reason = line.reason.as_deref().filter(|reason| !reasons.contains(reason));
        reasons.extend(reason);
        *explained += line.figures;
    }
    for line in adjustments {
        let cause = causes.get(&line.key()).filter(|(_, explained)| explained.matters());
        let (mut reasons, explained) = cause.cloned().unwrap_or_default();
        reasons.extend((line.figures - explained).matters().then_some(RECORDS));
        let reason = reasons.join("; ");
        line.reason = Some(reason);
    }
}
