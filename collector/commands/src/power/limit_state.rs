//! A limit's state, as the list, the doctor and the metrics show it.

use roost_core::power::{Limit, LimitStage, Standing};
use roost_model::Timestamp;
use roost_store::{Ledger, LedgerError};

/// A limit with the planner's word on it.
#[derive(Debug, Clone, PartialEq)]
pub struct LimitState {
    pub limit: Limit,
    /// `None` if no planner has it in hand.
    pub standing: Option<Standing>,
}

impl LimitState {
    /// Those that have not ended, oldest first.
    pub fn all(
        ledger: &Ledger,
        collector_runs: bool,
        now: Timestamp,
    ) -> Result<Vec<Self>, LedgerError> {
        let report = ledger.limit_report()?.filter(|it| collector_runs && it.is_fresh(now));
        let standings = report.map(|report| report.standings).unwrap_or_default();
        let state = |limit: Limit| {
            let standing = standings.iter().find(|it| it.id == limit.id).cloned();
            Self { limit, standing }
        };
        Ok(ledger.limits(now)?.into_iter().map(state).collect())
    }

    /// Whether its times, hours and rates say that it holds now.
    pub fn is_in_force(&self) -> bool {
        self.standing.as_ref().is_some_and(|it| it.stage == LimitStage::InForce)
    }

    /// By how much the draw stays above it with all done that acts at once. Zero unless in force.
    pub fn shortfall_watts(&self) -> f64 {
        self.standing.as_ref().filter(|_| self.is_in_force()).map_or(0.0, |it| it.shortfall_watts)
    }

    /// `act`, or `observe` for one that only logs.
    pub fn mode(&self) -> &'static str {
        if self.limit.is_observed { "observe" } else { "act" }
    }

    pub(crate) fn name(&self) -> &'static str {
        match self.standing.as_ref().map(|it| it.stage) {
            None => "pending",
            Some(LimitStage::Waiting) => "waiting",
            Some(LimitStage::Ahead) => "preparing",
            Some(LimitStage::InForce) if self.shortfall_watts() > 0.0 => "not-met",
            Some(LimitStage::InForce) => "in-force",
        }
    }

    /// Says by how much it is not met, if it is not.
    pub(crate) fn miss(&self) -> Option<String> {
        let standing = self.standing.as_ref().filter(|_| self.shortfall_watts() > 0.0)?;
        let (id, ceiling) = (self.limit.id.0, self.limit.ceiling);
        let verb = if self.limit.is_observed { "would not be" } else { "cannot be" };
        let outlook = match standing.lasting_shortfall_watts.ceil() {
            0.0 => "until closed nodes have emptied".to_owned(),
            watts => format!("and of {watts} W when closed nodes have emptied"),
        };
        let watts = standing.shortfall_watts.ceil();
        Some(format!("limit {id} of {ceiling} {verb} met: a shortfall of {watts} W, {outlook}"))
    }
}
