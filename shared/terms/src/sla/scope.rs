//! Works out terms for one number of processors and one start on one resource.

use std::time::Duration;

use roost_model::{Timestamp, duration};
use serde::{Deserialize, Serialize};

use super::{Expression, HORIZON, Number, SlaError, Terms, Variable};

/// What a formula may depend on that the terms do not fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conditions {
    /// Stands for `T_S` where the terms give none.
    pub now: Timestamp,
    pub start: Timestamp,
    pub cpus: u32,
    /// The share of the resource that is taken at `start`.
    pub load: Number,
    pub bandwidth: Option<Number>,
}

/// How long a job says that it runs. It has at least one of the two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lengths {
    estimate: Option<Duration>,
    maximum: Option<Duration>,
}

impl Lengths {
    /// Needs at least one. Refuses zero, over a year, and an estimate above the maximum.
    pub fn new(estimate: Option<Duration>, maximum: Option<Duration>) -> Result<Self, SlaError> {
        let cause = match (estimate, maximum) {
            (None, None) => "a job has neither an estimate nor a maximum".to_owned(),
            (Some(estimate), Some(maximum)) if estimate > maximum => format!(
                "the estimate, {}, is above the maximum, {}",
                duration::show(estimate),
                duration::show(maximum)
            ),
            _ if estimate.or(maximum) == Some(Duration::ZERO) => "a run time is zero".to_owned(),
            _ if estimate.max(maximum) > Some(HORIZON) => "a run time is over a year".to_owned(),
            _ => return Ok(Self { estimate, maximum }),
        };
        Err(SlaError::Terms(cause))
    }

    /// The run time that the user expects, or `None` if only a maximum was given.
    pub fn estimate(self) -> Option<Duration> {
        self.estimate
    }

    /// The longest that the job may run, or `None` if only an estimate was given.
    pub fn maximum(self) -> Option<Duration> {
        self.maximum
    }

    /// The estimate, or else the maximum.
    pub fn expected(self) -> Duration {
        self.estimate.or(self.maximum).unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy)]
enum Slot {
    Unasked,
    Asked,
    Known(Number),
}

/// Each term is worked out once, so terms that use each other cannot multiply the work.
#[derive(Debug)]
pub struct Scope<'a> {
    terms: &'a Terms,
    conditions: Conditions,
    slots: [Slot; Variable::ALL.len()],
}

impl Terms {
    /// A start at `T_S` on an empty resource.
    pub fn at_rest(&self, cpus: u32) -> Conditions {
        let start = self.earliest.unwrap_or(Timestamp::MIN);
        Conditions { now: start, start, cpus, load: Number::ZERO, bandwidth: None }
    }

    /// A scope in which each variable is worked out when first asked for, and then remembered.
    pub fn under(&self, conditions: Conditions) -> Scope<'_> {
        Scope { terms: self, conditions, slots: [Slot::Unasked; Variable::ALL.len()] }
    }
}

impl Scope<'_> {
    /// Works out any formula, with its variables taken from these terms and conditions.
    pub fn evaluate(&mut self, formula: &Expression) -> Result<Number, SlaError> {
        formula.evaluate(&mut |variable| self.get(variable))
    }

    /// Works out the estimate and the maximum. A run time that is not above zero is an error.
    pub fn lengths(&mut self) -> Result<Lengths, SlaError> {
        let Terms { estimate, uniprocessor, maximum, .. } = self.terms;
        let mut length = |variable: Variable| {
            let name = variable.name();
            let length = self.get(variable)?.duration();
            length.ok_or_else(|| SlaError::Terms(format!("the run time {name} is not above zero")))
        };
        let has_estimate = estimate.is_some() || uniprocessor.is_some();
        let estimate = has_estimate.then(|| length(Variable::Duration)).transpose()?;
        Lengths::new(estimate, maximum.as_ref().map(|_| length(Variable::Maximum)).transpose()?)
    }

    /// `V_tot`, or else `V_pr`.
    pub fn value(&mut self) -> Result<Option<Number>, SlaError> {
        let is_given = self.terms.value.is_some() || self.terms.price.is_some();
        is_given.then(|| self.get(Variable::Value)).transpose()
    }

    /// The value of `V_pn`, or `None` if the terms name no penalty.
    pub fn penalty(&mut self) -> Result<Option<Number>, SlaError> {
        self.terms.penalty.as_ref().map(|_| self.get(Variable::Penalty)).transpose()
    }

    /// Held between 0 and 1. Terms with no formula for it are fully satisfied.
    pub fn satisfaction(&mut self) -> Result<Number, SlaError> {
        let Some(formula) = &self.terms.satisfaction else { return Ok(Number::ONE) };
        Ok(self.evaluate(formula)?.clamp(Number::ZERO, Number::ONE))
    }

    /// Works a variable out once and remembers it. One that depends on itself is an error.
    pub fn get(&mut self, variable: Variable) -> Result<Number, SlaError> {
        match self.slots[variable as usize] {
            Slot::Known(number) => return Ok(number),
            Slot::Asked => return Err(SlaError::Circular(variable.name())),
            Slot::Unasked => self.slots[variable as usize] = Slot::Asked,
        }
        let result = self.work_out(variable);
        self.slots[variable as usize] = result.as_ref().map_or(Slot::Unasked, |&n| Slot::Known(n));
        result
    }

    fn work_out(&mut self, variable: Variable) -> Result<Number, SlaError> {
        use Variable as V;
        let (terms, Conditions { now, start, cpus, load, bandwidth }) =
            (self.terms, self.conditions);
        let earliest = terms.earliest.unwrap_or(now);
        let window = Number::from(terms.deadline.since(earliest));
        let mut given = |formula: &Option<Expression>| match formula {
            Some(formula) => self.evaluate(formula),
            None => Err(SlaError::Unset(variable.name())),
        };
        let derived = match variable {
            V::Earliest => Some(earliest.into()),
            V::Deadline => Some(terms.deadline.into()),
            V::Cpus => Some(cpus.into()),
            V::Start => Some(start.into()),
            V::Load => Some(load),
            V::Bandwidth => return bandwidth.ok_or(SlaError::Unset(variable.name())),
            V::Maximum => return given(&terms.maximum),
            V::Uniprocessor => return given(&terms.uniprocessor),
            V::Traffic => return given(&terms.traffic),
            V::Price => return given(&terms.price),
            V::Penalty => return given(&terms.penalty),
            V::Value if terms.value.is_some() => return given(&terms.value),
            V::Value => return self.get(V::Price),
            V::Duration if terms.estimate.is_some() => return given(&terms.estimate),
            V::Duration if terms.uniprocessor.is_none() => return self.get(V::Maximum),
            V::Duration => self.shared_duration()?,
            V::Area => self.get(V::Duration)?.times(cpus.into()),
            V::Laxity => window.minus(self.get(V::Duration)?),
            V::Tightness => self.get(V::Duration)?.over(window),
            V::End => self.get(V::Duration)?.plus(start.into()),
        };
        let cause = "gives no number, or one beyond 10^18";
        derived.ok_or_else(|| SlaError::Arithmetic { text: variable.name().to_owned(), cause })
    }

    /// `t_UP / N_CPU · max(1, B_job / B_RES)`: a job is slowed once its traffic fills the network.
    fn shared_duration(&mut self) -> Result<Option<Number>, SlaError> {
        let slowing = match (&self.terms.traffic, self.conditions.bandwidth) {
            (Some(_), Some(bandwidth)) => self.get(Variable::Traffic)?.over(bandwidth),
            _ => Some(Number::ONE),
        };
        let (alone, cpus) = (self.get(Variable::Uniprocessor)?, self.conditions.cpus);
        Ok(slowing.and_then(|slowing| alone.times(slowing.max(Number::ONE))?.over(cpus.into())))
    }
}
