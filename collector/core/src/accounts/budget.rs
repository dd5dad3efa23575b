//! A month's allowance of money, energy or carbon, and when to tell its holder about it.

use std::fmt;
use std::time::Duration;

use roost_model::{Decimal, InvalidValue, Period, Timestamp};
use roost_terms::{Cost, Currency};

use super::Audit;
use super::statement::Figures;

/// The percentages at which a notice goes, unless others are given.
pub const USUAL_SHARES: [u32; 2] = [80, 100];
/// A shorter stretch, such as a weekend, says too little of the month to raise an alarm.
pub const PACE_KNOWN_AFTER: Duration = Duration::from_secs(3 * 86_400);
const MAX_SHARE: u32 = 1000;
const PLACES: u32 = 9;
const PICOJOULES_PER_BILLIONTH_KWH: i128 = 3_600_000_000;

/// What has a budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Centre,
    /// An accounting group, with its subgroups.
    Group,
    User,
}

roost_model::named!(Holder { Centre = "centre", Group = "group", User = "user" });

/// What a budget counts: the ledger's currency, facility kWh, or kilograms of CO₂e.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Cost,
    Energy,
    Carbon,
}

roost_model::named!(Measure { Cost = "cost", Energy = "energy", Carbon = "carbon" });

impl std::str::FromStr for Holder {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let found = Self::ALL.into_iter().find(|it| it.name() == text);
        found.ok_or_else(|| InvalidValue::new("a holder", text, "give centre, group or user"))
    }
}

impl std::str::FromStr for Measure {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let found = Self::ALL.into_iter().find(|it| it.name() == text);
        found.ok_or_else(|| InvalidValue::new("a measure", text, "give cost, energy or carbon"))
    }
}

/// Billionths of a [`Measure`]'s unit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(pub i128);

impl std::str::FromStr for Quantity {
    type Err = InvalidValue;

    /// Reads the amount of a budget.
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        const MAX: i128 = 10i128.pow(15 + PLACES);
        let fix = "give a number above 0, such as 1500 or 12.50, with no unit";
        let billionths = Decimal::parse(text).and_then(|amount| amount.scaled(PLACES as i32));
        (billionths.filter(|it| (1..=MAX).contains(it)).map(Self))
            .ok_or_else(|| InvalidValue::new("a budget", text, fix))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Decimal::new(self.0, -(PLACES as i32)).fmt(f)
    }
}

impl Quantity {
    /// With two decimals, or as many more as give three significant digits.
    pub fn for_people(self) -> String {
        let exact = Cost::from_billionths(self.0);
        let places = (2..=PLACES).find(|&places| exact.rounded(places).abs() >= 100);
        exact.to_places(places.unwrap_or(2))
    }
}

/// What may be used in each month. Passing it stops nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Budget {
    pub holder: Holder,
    pub name: String,
    pub measure: Measure,
    pub amount: Quantity,
    /// Percentages of `amount`, rising.
    pub shares: Vec<u32>,
    /// Who gets the notices, if not the holder.
    pub notify: Vec<String>,
}

/// What a holder has used so far this month, by one measure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    /// `None` if there was energy, and no tariff or intensity covers any of it.
    pub used: Option<Quantity>,
    /// The part of `used` that does not grow with time, such as a standing charge.
    pub fixed: Quantity,
    /// Whether some of the energy has no rate, so that `used` is too low.
    pub is_partial: bool,
}

impl Measure {
    /// As it is written after a number.
    pub fn unit(self, currency: Option<Currency>) -> String {
        match self {
            Self::Cost => currency.map(|currency| currency.to_string()).unwrap_or_default(),
            Self::Energy => "kWh".to_owned(),
            Self::Carbon => "kg CO₂e".to_owned(),
        }
    }

    /// Of a user's or a group's jobs.
    pub fn of_jobs(self, audit: &Audit) -> Spent {
        let picojoules = audit.facility.picojoules().cast_signed();
        let (used, uncovered) = match self {
            Self::Cost => (audit.cost.amount.map(|it| it.rounded(PLACES)), audit.cost.uncovered),
            Self::Energy => (Some(picojoules / PICOJOULES_PER_BILLIONTH_KWH), Default::default()),
            Self::Carbon => {
                (audit.carbon.amount.map(|it| it.rounded(PLACES)), audit.carbon.uncovered)
            }
        };
        Spent::new(used, uncovered.picojoules() > 0)
    }

    /// Of a centre's lines on the month's statement, of which `fixed` are its standing charges.
    pub fn of_lines(self, all: Figures, fixed: Figures, currency: Option<Currency>) -> Spent {
        let money =
            |figures: Figures| Some(figures.amount?.0 * 10i128.pow(PLACES - currency?.places()));
        match self {
            Self::Cost => Spent {
                fixed: Quantity(money(fixed).unwrap_or(0)),
                ..Spent::new(money(all), all.no_price_picojoules > 0)
            },
            Self::Energy => Spent::new(Some(all.picojoules / PICOJOULES_PER_BILLIONTH_KWH), false),
            Self::Carbon => {
                Spent::new(all.carbon().map(|it| it.rounded(PLACES)), all.no_carbon_picojoules > 0)
            }
        }
    }
}

impl Spent {
    /// No energy costs nothing, whatever its rate would have been.
    fn new(used: Option<i128>, is_partial: bool) -> Self {
        let used = used.or((!is_partial).then_some(0)).map(Quantity);
        Self { used, fixed: Quantity(0), is_partial }
    }
}

/// A budget, with where it stands in the month.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub budget: Budget,
    pub spent: Spent,
    /// What the month comes to if the rest goes as it has so far.
    pub projected: Option<Quantity>,
    /// Whether that rests on [`PACE_KNOWN_AFTER`] or more.
    pub is_pace_known: bool,
}

impl Budget {
    /// Sorts percentages as an admin gave them. With none, it gives [`USUAL_SHARES`].
    pub fn shares(mut given: Vec<u32>) -> Result<Vec<u32>, InvalidValue> {
        if let Some(wrong) = given.iter().find(|share| !(1..=MAX_SHARE).contains(share)) {
            let fix = "give whole percentages from 1 to 1000, such as 50,80,100";
            return Err(InvalidValue::new("a share of a budget", wrong, fix));
        }
        given.sort_unstable();
        given.dedup();
        Ok(if given.is_empty() { USUAL_SHARES.into() } else { given })
    }

    /// The same for two budgets of which one replaces the other.
    pub fn key(&self) -> (Holder, String, Measure) {
        let name = match self.holder {
            Holder::User => self.name.clone(),
            _ => self.name.to_lowercase(),
        };
        (self.holder, name, self.measure)
    }

    /// `metered` is the month, from the pool's first record if that is later than its start.
    pub fn standing(self, spent: Spent, metered: Period, now: Timestamp) -> Standing {
        let elapsed = now.min(metered.until).since(metered.since);
        let [so_far, whole] = [elapsed, metered.length()].map(|time| i128::from(time.as_secs()));
        let project = |used: Quantity| {
            let growing = ((used.0 - spent.fixed.0) * whole).checked_div(so_far)?;
            Some(Quantity(spent.fixed.0 + growing))
        };
        let (projected, is_pace_known) =
            (spent.used.and_then(project), elapsed >= PACE_KNOWN_AFTER);
        Standing { budget: self, spent, projected, is_pace_known }
    }
}

impl Standing {
    /// `quantity` over the budget.
    pub fn ratio(&self, quantity: Option<Quantity>) -> Option<f64> {
        Some(quantity?.0 as f64 / self.budget.amount.0 as f64)
    }

    /// Whether `percent` of the budget has been used.
    pub fn has_reached(&self, percent: u32) -> bool {
        let Quantity(amount) = self.budget.amount;
        self.spent.used.is_some_and(|used| used.0 * 100 >= amount * i128::from(percent))
    }

    /// The highest of its shares that has been reached.
    pub fn share_reached(&self) -> Option<u32> {
        self.budget.shares.iter().copied().rfind(|&share| self.has_reached(share))
    }

    /// Whether some of it is left, and the month's pace will use more than that.
    pub fn will_pass(&self) -> bool {
        self.is_pace_known && !self.has_reached(100) && self.projected > Some(self.budget.amount)
    }
}

#[cfg(test)]
mod tests {
    use roost_terms::Money;

    use super::*;

    const DAY: i64 = 86_400;

    /// A budget of 100, on `day` of a month of 30.
    fn on(day: i64, spent: Spent) -> Standing {
        let budget = Budget {
            holder: Holder::Centre,
            name: "Physics".into(),
            measure: Measure::Cost,
            amount: "100".parse().unwrap(),
            shares: vec![50, 80, 100],
            notify: Vec::new(),
        };
        let at = |day| Timestamp::from_seconds(day * DAY);
        budget.standing(spent, Period::new(at(0), at(30)), at(day))
    }

    fn used(amount: &str) -> Spent {
        Spent { used: amount.parse().ok(), ..Spent::default() }
    }

    #[test]
    fn a_share_is_reached_at_its_exact_amount() {
        let reached =
            ["49.999999999", "50", "99.99", "250"].map(|it| on(9, used(it)).share_reached());
        assert_eq!(reached, [None, Some(50), Some(80), Some(100)]);
    }

    #[test]
    fn the_pace_is_an_alarm_only_after_three_days_and_before_the_budget_is_used_up() {
        assert_eq!(on(2, used("20")).projected, "300".parse().ok());
        let cases = [(2, "20"), (3, "20"), (3, "10"), (9, "100"), (0, "1")];
        assert_eq!(
            cases.map(|(day, it)| on(day, used(it)).will_pass()),
            [false, true, false, false, false]
        );
    }

    #[test]
    fn a_standing_charge_is_not_projected() {
        let [all, fixed] = [6500, 6000].map(|cents| Figures::money(Money(cents)));
        let standing = on(10, Measure::Cost.of_lines(all, fixed, "EUR".parse().ok()));
        assert_eq!(
            (standing.spent.used, standing.projected),
            ("65".parse().ok(), "75".parse().ok())
        );
    }

    #[test]
    fn energy_with_no_tariff_has_an_unknown_cost_and_no_energy_has_none() {
        let unpriced = Figures { picojoules: 5, no_price_picojoules: 5, ..Figures::default() };
        let cost = |all| Measure::Cost.of_lines(all, Figures::default(), None).used;
        assert_eq!([cost(unpriced), cost(Figures::default())], [None, Some(Quantity(0))]);
    }
}
