//! Draws up a month's statement, and checks the closed ones.

use roost_core::accounts::CostCentres;
use roost_core::accounts::statement::{Draft, Objection, Policy, Statement, adjustments, explain};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use super::closed::{
    all_closed, closed, closed_months, corrections, final_months, lost_months, open_period,
    reopenings,
};
use super::{Snapshot, centres, credits, past};
use crate::error::Result;
use crate::{Check, LedgerError, settings};

impl Snapshot<'_> {
    /// A closed month's as it was closed, and an open month's as it stands.
    pub fn statement(&self, month: Month, now: Timestamp) -> Result<Statement> {
        if let Some(closed) = closed(&self.db, month)? {
            return Ok(closed);
        }
        let months = closed_months(&self.db)?;
        let period = open_period(month, self.time_zone(), &months);
        let centres = CostCentres::new(centres::assignments(&self.db)?, self.time_zone());
        let mut draft = self.draft((month, period), centres::policy(&self.db)?, &centres, now)?;
        self.each_unmetered(period, |account| draft.list_unmetered(&account))?;

        let is_next = months.last().is_some_and(|(last, _)| last.next() == month);
        let earlier = if is_next { all_closed(&self.db)? } else { Vec::new() };
        let (finals, mut due) = (final_months(&self.db, &earlier)?, Vec::new());
        for closed in earlier.iter().filter(|closed| !finals.contains(&closed.month)) {
            let again = self.draft((closed.month, closed.period), closed.policy, &centres, now)?;
            due.extend(again.finish().charges);
        }
        let billed = earlier.iter().flat_map(|one| one.charges.iter().chain(&one.adjustments));
        let mut adjustments =
            adjustments(&due, billed.filter(|line| !finals.contains(&line.month)));
        explain(&mut adjustments, &corrections(&self.db, month)?);
        let mut statement = draft.finish().with(adjustments, credits::of_month(&self.db, month)?);
        if !past::unfinished(&self.db)?.is_empty() {
            statement.objections.push(Objection::unfinished_import());
        }
        let undone = settings::get(&self.db, settings::UNDONE_SINCE_CLOSING)?.unwrap_or(0);
        statement.objections.extend(Objection::undone_changes(undone));
        Ok(Statement { reopenings: reopenings(&self.db, month)?, ..statement })
    }

    pub(crate) fn draft<'a>(
        &'a self,
        (month, period): (Month, Period),
        policy: Policy,
        centres: &'a CostCentres,
        now: Timestamp,
    ) -> Result<Draft<'a>> {
        let mut draft = Draft::new((month, period), policy, centres, &self.pricing);
        draft.add_agreements(self.surcharges(period)?, self.settlements(period)?);
        self.each_attempt(period, |account| draft.add_attempt(account))?;
        for sampled in self.nodes.iter().filter_map(|node| node.sampled) {
            draft.add_first_sample(sampled.since);
        }
        for (node, audit) in self.node_audits(period, now)? {
            let since = node.sampled.map_or(period.since, |sampled| sampled.since);
            draft.add_node(&node.name, since, &self.pue.of(&node.name), audit);
        }
        Ok(draft)
    }

    /// Oldest first.
    pub fn closed_statements(&self) -> Result<Vec<Statement>> {
        all_closed(&self.db)
    }

    pub(crate) fn check_statements(&self) -> Result<Check> {
        let mut check = Check::new("statements");
        let mut before: Option<(Month, Period)> = None;
        for (month, period) in closed_months(&self.db)? {
            let meets = before
                .is_none_or(|(last, edges)| (last.next(), edges.until) == (month, period.since));
            before = Some((month, period));
            let fault = match closed(&self.db, month) {
                Err(LedgerError::Damaged(cause)) => Some(cause),
                result => {
                    let credits = credits::of_month(&self.db, month)?;
                    let fault = result?.and_then(|closed| match closed {
                        _ if !meets => Some("it does not start where the one before it ends"),
                        _ if (closed.month, closed.period) != (month, period) => {
                            Some("it is filed under other dates than its own")
                        }
                        _ if closed.credits != credits => Some("its credits are not the ledger's"),
                        _ => closed.fault(),
                    });
                    fault.map(|fault| format!("the statement of {month}: {fault}"))
                }
            };
            check.note(fault.is_none(), || fault.unwrap_or_default());
        }
        // Nothing follows the last statement to miss it, but its closing is on record.
        for month in lost_months(&self.db)? {
            check.note(false, || format!("{month} was closed, and its statement is missing"));
        }
        Ok(check)
    }
}
