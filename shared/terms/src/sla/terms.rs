//! What an agreement asks for: traditional terms are constants, and expressive ones formulas.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use roost_model::{InvalidValue, Timestamp};
use serde::{Deserialize, Serialize};

use super::error::excerpt;
use super::{Cpus, Expression, SlaError, Variable};

/// When a job may run, how long it needs and what it is worth. Most terms are formulas.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// `T_S`. `None` is at once.
    pub earliest: Option<Timestamp>,
    /// `T_F`.
    pub deadline: Timestamp,
    /// `N_CPU`. `None` leaves each job its own request.
    pub cpus: Option<Cpus>,
    /// `t_D`.
    pub estimate: Option<Expression>,
    /// `t_max`. With an estimate it makes the terms uncertain.
    pub maximum: Option<Expression>,
    /// `t_UP`, from which the estimate follows if there is none.
    pub uniprocessor: Option<Expression>,
    /// `B_job`.
    pub traffic: Option<Expression>,
    /// `V_pr`.
    pub price: Option<Expression>,
    /// `V_pn`.
    pub penalty: Option<Expression>,
    /// `V_tot`. It is the price unless given.
    pub value: Option<Expression>,
    /// How far a schedule meets the soft terms, from 0 (not acceptable) to 1.
    pub satisfaction: Option<Expression>,
    pub prefer: Prefer,
}

/// What a job's slack is spent on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prefer {
    #[default]
    Cheapest,
    Cleanest,
    Soonest,
}

roost_model::named!(Prefer { Cheapest = "cheapest", Cleanest = "cleanest", Soonest = "soonest" });

impl Terms {
    /// A deadline and nothing else yet.
    pub fn by(deadline: Timestamp) -> Self {
        Self {
            earliest: None,
            deadline,
            cpus: None,
            estimate: None,
            maximum: None,
            uniprocessor: None,
            traffic: None,
            price: None,
            penalty: None,
            value: None,
            satisfaction: None,
            prefer: Prefer::default(),
        }
    }

    /// Traditional terms, with constant run times. It refuses what `check` does.
    pub fn new(
        deadline: Timestamp,
        estimate: Option<Duration>,
        maximum: Option<Duration>,
    ) -> Result<Self, SlaError> {
        let [estimate, maximum] = [estimate, maximum].map(|it| it.map(Expression::duration));
        let terms = Self { estimate, maximum, ..Self::by(deadline) };
        terms.check().map(|()| terms)
    }

    /// Refuses terms that no pool could hold to.
    pub fn check(&self) -> Result<(), SlaError> {
        let refuse = |cause: &str| Err(SlaError::Terms(cause.to_owned()));
        if self.earliest.is_some_and(|earliest| earliest >= self.deadline) {
            return refuse("the earliest start is not before the deadline");
        }
        let lengths = [&self.estimate, &self.maximum, &self.uniprocessor];
        if lengths.iter().all(|length| length.is_none()) {
            return refuse("a deadline needs an estimate of the run time, a maximum, or both");
        }
        if let Some(bare) = lengths.into_iter().flatten().find(|length| !length.has_time()) {
            let fix = "give it a unit, such as 90s, 15m or 2h";
            return Err(InvalidValue::new("a run time", bare, fix).into());
        }
        // What depends on the resource or the time is only known when an offer is made.
        let unknown = [Variable::Earliest, Variable::Start, Variable::Load, Variable::Bandwidth];
        let waits = |(_, formula): (_, &Expression)| unknown.iter().any(|&it| formula.uses(it));
        if self.formulas().any(waits) {
            return Ok(());
        }
        for &cpus in self.cpu_choices() {
            let mut scope = self.under(self.at_rest(cpus));
            scope.lengths()?;
            scope.value()?;
            scope.penalty()?;
            scope.satisfaction()?;
        }
        Ok(())
    }

    /// One processor, where the terms name no number.
    pub fn cpu_choices(&self) -> &[u32] {
        self.cpus.as_ref().map_or(&[1], Cpus::choices)
    }

    /// The choice nearest the geometric middle of them all.
    pub fn usual_cpus(&self) -> u32 {
        let choices = self.cpu_choices();
        let square = u64::from(choices[0]) * u64::from(choices[choices.len() - 1]);
        choices.iter().copied().min_by_key(|&it| square.abs_diff(u64::from(it).pow(2))).unwrap_or(1)
    }

    /// Each formula that is set, with the name of its term, such as `t_D`.
    pub fn formulas(&self) -> impl Iterator<Item = (&'static str, &Expression)> {
        let all = [
            ("t_UP", &self.uniprocessor),
            ("t_D", &self.estimate),
            ("t_max", &self.maximum),
            ("B_job", &self.traffic),
            ("V_pr", &self.price),
            ("V_pn", &self.penalty),
            ("V_tot", &self.value),
            ("satisfaction", &self.satisfaction),
        ];
        all.into_iter().filter_map(|(name, formula)| Some((name, formula.as_ref()?)))
    }

    /// Each term that is set, by its name in a terms file.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let mut entries = Vec::from_iter(self.earliest.map(|time| ("T_S", time.to_string())));
        entries.push(("T_F", self.deadline.to_string()));
        entries.extend(self.cpus.as_ref().map(|cpus| ("N_CPU", cpus.to_string())));
        entries.extend(self.formulas().map(|(name, formula)| (name, formula.to_string())));
        if self.prefer != Prefer::default() {
            entries.push(("prefer", self.prefer.to_string()));
        }
        entries
    }
}

/// As a terms file.
impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries().iter().try_for_each(|(name, value)| writeln!(f, "{name} = {value}"))
    }
}

impl FromStr for Prefer {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give cheapest, cleanest or soonest";
        (Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(text.trim())))
            .ok_or_else(|| InvalidValue::new("a preference", excerpt(text), fix))
    }
}
