//! One request of a workload: its terms, and what the job will really do.

use std::time::Duration;

use roost_model::Timestamp;
use roost_terms::sla::{Conditions, Expression, Lengths, SlaError, Terms, Variable};

/// A simulated job: the terms that its user asks for, and how long it really runs.
#[derive(Debug, Clone, PartialEq)]
pub struct Agreement {
    /// Its times count from the workload's zero, which is a midnight.
    pub terms: Terms,
    pub user: String,
    /// The true run time, which the scheduler never sees. `None` is exactly `t_D`.
    pub run: Option<Expression>,
}

impl Agreement {
    /// When it may start, which is the workload's zero if its terms do not say.
    pub fn earliest(&self) -> Timestamp {
        self.terms.earliest.unwrap_or(Timestamp::MIN)
    }

    /// A job is killed at its maximum.
    pub(crate) fn run_under(&self, conditions: Conditions) -> Result<Duration, SlaError> {
        let mut scope = self.terms.under(conditions);
        let lengths = scope.lengths()?;
        let Some(run) = &self.run else { return Ok(lengths.expected()) };
        let run = scope.evaluate(run)?.duration().unwrap_or_default();
        Ok(Lengths::new(Some(run.min(lengths.maximum().unwrap_or(run))), None)?.expected())
    }

    /// Whether the scheduler can be surprised by it.
    pub fn is_uncertain(&self) -> bool {
        self.run.is_some()
    }

    /// On its usual number of processors and an empty resource.
    pub fn tightness(&self) -> Option<f64> {
        let mut scope = self.terms.under(self.terms.at_rest(self.terms.usual_cpus()));
        scope.get(Variable::Tightness).ok().map(|tightness| tightness.to_f64())
    }
}
