//! Draws up a month's statement, and checks the closed ones.

use roost_core::accounts::statement::{
    Bill, Bills, Draft, Line, Objection, Policy, Statement, adjustments, explain,
};
use roost_core::accounts::{Centre, CostCentres, Filter, Rollup};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use super::closed::{
    all_closed, closed, closed_months, corrections, final_months, lost_months, open_period,
    reopenings,
};
use super::snapshot::Detail;
use super::{Snapshot, billing, credits, past};
use crate::error::Result;
use crate::{Check, LedgerError, settings};

/// Which closed months are worked out again to find the adjustments.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reread {
    All,
    /// Those whose records or terms have changed since the last closing.
    Changed,
}

impl Snapshot<'_> {
    /// A closed month's as it was closed, and an open month's as it stands.
    pub fn statement(&self, month: Month, now: Timestamp) -> Result<Statement> {
        match closed(&self.db, month)? {
            Some(closed) => Ok(closed),
            None => self.open_statement(month, Reread::Changed, now),
        }
    }

    /// The parts of a month's `statement` that are for `centres`, each with its jobs.
    pub fn bills(&self, statement: &Statement, centres: Vec<Centre>) -> Result<Vec<Bill>> {
        let (table, directory) = (self.cost_centres()?, self.centre_directory()?);
        let mut bills = Bills::new(statement, centres, (&table, &directory));
        self.each_attempt(statement.period, |account| bills.add_attempt(account))?;
        Ok(bills.finish())
    }

    pub(super) fn open_statement(
        &self,
        month: Month,
        reread: Reread,
        now: Timestamp,
    ) -> Result<Statement> {
        let months = closed_months(&self.db)?;
        let period = open_period(month, self.time_zone(), &months);
        let (centres, policy) = (self.cost_centres()?, billing::policy(&self.db)?);
        let mut draft = self.draft((month, period), &policy, &centres, now)?;
        self.each_unmetered(period, |account| draft.list_unmetered(&account))?;

        let is_next = months.last().is_some_and(|(last, _)| last.next() == month);
        let adjustments =
            if is_next { self.adjustments(&centres, reread, now)? } else { Vec::new() };
        let mut statement = draft.finish().with(adjustments, credits::of_month(&self.db, month)?);
        if !past::unfinished(&self.db)?.is_empty() {
            statement.objections.push(Objection::unfinished_import());
        }
        let past = Period::new(period.since, period.until.min(now));
        statement.objections.extend(super::rates::unsettled(&self.db, &self.pricing, past)?);
        let undone = settings::get(&self.db, settings::UNDONE_SINCE_CLOSING)?.unwrap_or(0);
        statement.objections.extend(Objection::undone_changes(undone));
        Ok(Statement { reopenings: reopenings(&self.db, month)?, ..statement })
    }

    /// What the closed months come to now, less what has been billed for them.
    pub(super) fn adjustments(
        &self,
        centres: &CostCentres,
        reread: Reread,
        now: Timestamp,
    ) -> Result<Vec<Line>> {
        let (months, mut settled) = (closed_months(&self.db)?, final_months(&self.db)?);
        let Some(next) = months.last().map(|(last, _)| last.next()) else { return Ok(Vec::new()) };
        if reread == Reread::Changed {
            settled.extend(self.reconciled(&months, centres, now)?);
        }
        let (mut due, mut billed) = (Vec::new(), Vec::new());
        // Any later statement may have adjusted a month that is read again.
        for &(month, _) in months.iter().skip_while(|(month, _)| settled.contains(month)) {
            let Some(closed) = closed(&self.db, month)? else { continue };
            if !settled.contains(&month) {
                let again = self.draft((month, closed.period), &closed.policy, centres, now)?;
                due.extend(again.finish().charges);
            }
            let lines = closed.charges.into_iter().chain(closed.adjustments);
            billed.extend(lines.filter(|line| !settled.contains(&line.month)));
        }
        let mut adjustments = adjustments(&due, &billed);
        explain(&mut adjustments, &corrections(&self.db, next)?);
        Ok(adjustments)
    }

    pub(crate) fn draft<'a>(
        &'a self,
        (month, period): (Month, Period),
        policy: &'a Policy,
        centres: &'a CostCentres,
        now: Timestamp,
    ) -> Result<Draft<'a>> {
        self.draft_with(None, (month, period), policy, centres, now)
    }

    /// The same with the month's roll-up of `imported` attempts. Only its charges are complete.
    pub(super) fn draft_with<'a>(
        &'a self,
        imported: Option<Rollup>,
        (month, period): (Month, Period),
        policy: &'a Policy,
        centres: &'a CostCentres,
        now: Timestamp,
    ) -> Result<Draft<'a>> {
        let mut draft =
            Draft::new((month, period), policy, centres, (&self.pricing, self.pue.groups()));
        draft.add_agreements(self.surcharges(period)?, self.settlements(period)?);
        let has_imports = imported.is_some_and(|imported| draft.add_imported(&imported));
        let (all, add) = (&Filter::default(), &mut |account| draft.add_attempt(account));
        self.each_rolled(period, period, all, Detail::Totals, add)?;
        self.each_not_rolled(period, all, Detail::Totals, add)?;
        if !has_imports {
            self.each_admitted_import(period, all, add)?;
        }
        for sampled in self.nodes.iter().filter_map(|node| node.sampled) {
            draft.add_first_sample(sampled.since);
        }
        for step in draft.steps() {
            for (node, audit) in self.node_audits(step, now)? {
                let since = node.sampled.map_or(period.since, |sampled| sampled.since);
                draft.add_node((&node.name, since), &self.pue.of(&node.name), (step, audit));
            }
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
