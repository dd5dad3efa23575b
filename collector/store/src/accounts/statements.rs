//! Draws up a month's statement, and reads the closed ones, which are one unbroken run.

use jiff::tz::TimeZone;
use roost_core::accounts::CostCentres;
use roost_core::accounts::statement::{Draft, Objection, Policy, Statement, adjustments, explain};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use super::{Snapshot, centres, closing, credits, past, proposal};
use crate::backup::final_months;
use crate::columns::{int, text};
use crate::error::Result;
use crate::sql::{self, Connection, OptionalExtension};
use crate::{Check, LedgerError};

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
        explain(&mut adjustments, &proposal::corrections(&self.db, month)?);
        let mut statement = draft.finish().with(adjustments, credits::of_month(&self.db, month)?);
        if !past::unfinished(&self.db)?.is_empty() {
            statement.objections.push(Objection::unfinished_import());
        }
        Ok(Statement { reopenings: closing::reopenings(&self.db, month)?, ..statement })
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
        for month in closing::lost_months(&self.db)? {
            check.note(false, || format!("{month} was closed, and its statement is missing"));
        }
        Ok(check)
    }
}

/// A change of time zone must leave no hour between two statements, and none in both.
pub(crate) fn open_period(month: Month, zone: &TimeZone, closed: &[(Month, Period)]) -> Period {
    let mut period = month.period(zone);
    for &(other, edges) in closed {
        if other.next() == month {
            period.since = edges.until;
        } else if other == month.next() {
            period.until = edges.since;
        }
    }
    period
}

pub(crate) fn digest(body: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, body.as_bytes());
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Oldest first.
pub(crate) fn closed_months(db: &Connection) -> Result<Vec<(Month, Period)>> {
    let mut query = db.prepare("SELECT month, since, until FROM statements ORDER BY month")?;
    let months =
        query.query_map([], |row| Ok((text(row, 0)?, Period::new(int(row, 1)?, int(row, 2)?))))?;
    Ok(months.collect::<sql::Result<_>>()?)
}

pub(crate) fn all_closed(db: &Connection) -> Result<Vec<Statement>> {
    closed_months(db)?.into_iter().filter_map(|(month, _)| closed(db, month).transpose()).collect()
}

pub(crate) fn closed(db: &Connection, month: Month) -> Result<Option<Statement>> {
    let sql = "SELECT digest, body FROM statements WHERE month = ?";
    let found = db.query_row(sql, [month.to_string()], |row| {
        Ok((row.get::<String>(0)?, row.get::<String>(1)?))
    });
    let Some((kept, body)) = found.optional()? else { return Ok(None) };
    let damaged = |cause: &str| LedgerError::Damaged(format!("the statement of {month}: {cause}"));
    if kept != digest(&body) {
        return Err(damaged("it has changed since it was closed"));
    }
    serde_json::from_str(&body).map(Some).map_err(|error| damaged(&error.to_string()))
}
