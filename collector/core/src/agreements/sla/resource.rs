//! A resource of interchangeable processors, and where it would fit an agreement.

use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::sla::{
    Conditions, Confidence, Expression, Lengths, Number, SlaError, Terms, Variable,
};

use super::Profile;
use super::nearly::keep_least;

/// A site's processors, and when they are free.
#[derive(Debug, Clone, PartialEq)]
pub struct Resource {
    pub cpus: u32,
    /// Less what is booked, and the times when it is closed.
    pub free: Profile,
    /// `B_RES`, which may depend on `R_ld` and `t_curr`.
    pub bandwidth: Option<Expression>,
}

/// The run time for which a job with both an estimate and a maximum is booked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Booking {
    Maximum,
    Estimate(Confidence),
}

/// Where terms fit on a resource, and what they come to there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allocation {
    pub period: Period,
    /// Those under which the terms were worked out, with the number of processors.
    pub conditions: Conditions,
    pub lengths: Lengths,
    pub satisfaction: Number,
    pub value: Option<Number>,
}

impl Booking {
    /// The time to reserve. A job that lacks a maximum is booked by its estimate.
    pub fn length(self, lengths: Lengths) -> Duration {
        match self {
            Self::Maximum => lengths.maximum().unwrap_or(lengths.expected()),
            Self::Estimate(confidence) => confidence.allow(lengths),
        }
    }
}

impl Resource {
    /// All of its processors are free at all times, and it has no bandwidth set.
    pub fn new(cpus: u32) -> Self {
        Self { cpus, free: Profile::constant(cpus.into()), bandwidth: None }
    }

    /// The best earliest fit among the numbers of processors that the terms allow.
    pub fn offer(&self, terms: &Terms, booking: Booking) -> Result<Option<Allocation>, SlaError> {
        Ok(best(self.fits(terms, booking)?, |allocation| allocation))
    }

    /// The earliest fit for each number of processors that has one.
    pub(super) fn fits(
        &self,
        terms: &Terms,
        booking: Booking,
    ) -> Result<Vec<Allocation>, SlaError> {
        let choices = terms.cpu_choices().iter().take_while(|&&cpus| cpus <= self.cpus);
        choices.filter_map(|&cpus| self.fit(terms, cpus, booking).transpose()).collect()
    }

    /// Takes the allocation's processors out of those that are free for its period.
    pub fn book(&mut self, allocation: &Allocation) {
        self.free.take(allocation.period, allocation.conditions.cpus.into());
    }

    /// Whether what the terms come to depends on when the job starts.
    pub fn varies(&self, terms: &Terms) -> bool {
        let varies = |it: &Expression| it.uses(Variable::Start) || it.uses(Variable::Load);
        let needs_bandwidth =
            terms.traffic.is_some() || terms.formulas().any(|(_, it)| it.uses(Variable::Bandwidth));
        terms.formulas().any(|(_, it)| varies(it) || it.uses(Variable::End))
            || (needs_bandwidth && self.bandwidth.as_ref().is_some_and(varies))
    }

    /// For the usual number of processors at `T_S`, were nothing booked.
    pub fn when_empty(&self, terms: &Terms) -> Result<Conditions, SlaError> {
        self.with_bandwidth(terms, terms.at_rest(terms.usual_cpus()))
    }

    pub(super) fn with_bandwidth(
        &self,
        terms: &Terms,
        bare: Conditions,
    ) -> Result<Conditions, SlaError> {
        let Some(formula) = &self.bandwidth else { return Ok(bare) };
        match terms.under(bare).evaluate(formula)? {
            bandwidth if bandwidth > Number::ZERO => {
                Ok(Conditions { bandwidth: Some(bandwidth), ..bare })
            }
            _ => Err(SlaError::Terms(format!("the bandwidth `{formula}` falls to zero"))),
        }
    }

    fn conditions(
        &self,
        terms: &Terms,
        cpus: u32,
        start: Timestamp,
    ) -> Result<Conditions, SlaError> {
        let taken = self.cpus - self.free.free_at(start).min(self.cpus.into()) as u32;
        let load = Number::from(taken).over(self.cpus.into()).unwrap_or(Number::ONE);
        self.with_bandwidth(terms, Conditions { load, start, ..terms.at_rest(cpus) })
    }

    fn fit(
        &self,
        terms: &Terms,
        cpus: u32,
        booking: Booking,
    ) -> Result<Option<Allocation>, SlaError> {
        let varies = self.varies(terms);
        let mut next = Some(terms.earliest.unwrap_or(Timestamp::MIN));
        while let Some(from) = next.filter(|&from| from < terms.deadline) {
            if varies && self.free.free_at(from) < cpus.into() {
                next = self.free.next_change(from);
                continue;
            }
            let conditions = self.conditions(terms, cpus, from)?;
            let mut scope = terms.under(conditions);
            let lengths = scope.lengths()?;
            let length = booking.length(lengths);
            // Terms that vary are worked out anew wherever the free capacity changes.
            let until = if varies { terms.deadline.min(from + length) } else { terms.deadline };
            let start = self.free.earliest_fit(Period::new(from, until), length, cpus.into());
            let satisfaction = scope.satisfaction()?;
            if let Some(start) = start.filter(|_| satisfaction > Number::ZERO) {
                let (period, value) = (Period::new(start, start + length), scope.value()?);
                let conditions = self.conditions(terms, cpus, start)?;
                return Ok(Some(Allocation { period, conditions, lengths, satisfaction, value }));
            }
            next = self.free.next_change(from).filter(|_| varies);
        }
        Ok(None)
    }
}

/// By satisfaction, then value, then the least area, and then the first to end.
pub(super) fn best<T>(mut all: Vec<T>, allocation: impl Fn(&T) -> &Allocation) -> Option<T> {
    if all.len() > 1 {
        let most = all.iter().map(|it| allocation(it).satisfaction).max();
        all.retain(|it| Some(allocation(it).satisfaction) == most);
        keep_least(&mut all, |it| Some(-allocation(it).value?.cost().rounded(6)));
        keep_least(&mut all, |it| {
            let Allocation { period, conditions, .. } = allocation(it);
            Some(period.length().as_micros() as i128 * i128::from(conditions.cpus))
        });
    }
    all.into_iter().min_by_key(|it| allocation(it).period.until)
}
