//! Draws up a month's statement, and freezes it. The closed months are one unbroken run.

use roost_core::statement::{Closing, Draft, Policy, Statement, adjustments};
use roost_core::{CostCentres, Month, Period};
use roost_model::Timestamp;

use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::pricing::{log, revision};
use crate::sql::{self, Connection, OptionalExtension, params};
use crate::{Author, Check, Snapshot, Store, StoreError, centres, credits};

impl Snapshot<'_> {
    /// A closed month's as it was closed, and an open month's as it stands.
    pub fn statement(&self, month: Month, now: Timestamp) -> Result<Statement> {
        if let Some(closed) = closed(&self.db, month)? {
            return Ok(closed);
        }
        let months = closed_months(&self.db)?;
        // A change of time zone must leave no hour between two statements, and none in both.
        let mut period = month.period(self.time_zone());
        for &(other, edges) in &months {
            if other.next() == month {
                period.since = edges.until;
            } else if other == month.next() {
                period.until = edges.since;
            }
        }
        let centres = CostCentres::new(centres::assignments(&self.db)?, self.time_zone());
        let mut draft = self.draft((month, period), centres::policy(&self.db)?, &centres, now)?;
        self.each_unmetered(period, |account| draft.list_unmetered(&account))?;

        let is_next = months.last().is_some_and(|(last, _)| last.next() == month);
        let earlier = if is_next { all_closed(&self.db)? } else { Vec::new() };
        let mut due = Vec::new();
        for closed in &earlier {
            let again = self.draft((closed.month, closed.period), closed.policy, &centres, now)?;
            due.extend(again.finish().charges);
        }
        let billed = earlier.iter().flat_map(|one| one.charges.iter().chain(&one.adjustments));
        Ok(draft.finish().with(adjustments(&due, billed), credits::of_month(&self.db, month)?))
    }

    fn draft<'a>(
        &'a self,
        (month, period): (Month, Period),
        policy: Policy,
        centres: &'a CostCentres,
        now: Timestamp,
    ) -> Result<Draft<'a>> {
        let mut draft = Draft::new((month, period), policy, centres, &self.pricing);
        draft.add_agreements(self.surcharges(period)?, self.settlements(period)?);
        self.each_attempt(period, |account| draft.add_attempt(account))?;
        self.node_audits(period, now)?.into_iter().for_each(|(_, node)| draft.add_node(node));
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
                Err(StoreError::Damaged(cause)) => Some(cause),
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
        // Nothing follows the last statement to miss it, but the log remembers.
        let sql = "SELECT count(*) FROM changes WHERE substr(what, 1, 7) = 'closed '
                   AND substr(what, 12, 1) = '-' AND substr(what, 15, 1) = ' '";
        let (logged, kept) = (self.db.query_row(sql, [], |row| row.get::<u64>(0))?, check.checked);
        if logged != kept {
            check.note(false, || {
                format!("of closed months, the log has {logged}, the ledger {kept}")
            });
        }
        Ok(check)
    }
}

impl Store {
    /// Freezes a month that has ended. Unless `partial`, a tariff must cover all of its energy.
    pub fn close_month(&mut self, month: Month, partial: bool, by: &Author) -> Result<Statement> {
        // Drawn up outside the write lock, which ingest needs. What arrives meanwhile is late data.
        let ledger = self.snapshot()?;
        let seen = revision(&ledger.db)?;
        may_close(month, &closed_months(&ledger.db)?)?;
        let mut statement = ledger.statement(month, by.at)?;
        drop(ledger);
        let refuse = |cause: String| StoreError::Refused(format!("cannot close {month}: {cause}"));
        if statement.period.until > by.at {
            return Err(refuse(format!("it does not end until {}", statement.period.until)));
        }
        let currency = statement.currency.ok_or_else(|| refuse("there is no tariff".into()))?;
        let mut lines = statement.charges.iter().chain(&statement.adjustments);
        if let Some(line) = lines.find(|line| !partial && line.figures.no_price_picojoules > 0) {
            return Err(refuse(format!(
                "no tariff covers some of the energy of {}. Set one, or add --partial to bill \
                 that energy as an adjustment once it has a price",
                line.month
            )));
        }
        if let Some(fault) = statement.fault() {
            return Err(StoreError::Damaged(format!("the statement of {month}: {fault}")));
        }
        statement.closed = Some(Closing { at: by.at, by: by.name.clone() });
        let body = serde_json::to_string(&statement).expect("a statement is plain data");

        let tx = self.write()?;
        if revision(&tx)? != seen {
            return Err(refuse("the settings changed while it was drawn up; try again".into()));
        }
        let Period { since, until } = statement.period;
        tx.execute(
            "INSERT INTO statements VALUES (?, ?, ?, ?, ?)",
            params![month.to_string(), Int(since), Int(until), digest(&body), body],
        )?;
        log(&tx, by, &format!("closed {month} at {} {currency}", currency.show(statement.total)))?;
        tx.commit()?;
        Ok(statement)
    }
}

fn may_close(month: Month, closed: &[(Month, Period)]) -> Result<()> {
    let Some((&(first, _), &(last, _))) = closed.first().zip(closed.last()) else { return Ok(()) };
    if month == last.next() || month.next() == first {
        return Ok(());
    }
    Err(StoreError::Refused(match month {
        _ if month > last => format!("cannot close {month}: close {} first", last.next()),
        _ if month < first => format!("cannot close {month}: {} is still open", month.next()),
        _ => format!("{month} is already closed; changes to it show in {}", last.next()),
    }))
}

fn digest(body: &str) -> String {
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

fn closed(db: &Connection, month: Month) -> Result<Option<Statement>> {
    let sql = "SELECT digest, body FROM statements WHERE month = ?";
    let found = db.query_row(sql, [month.to_string()], |row| {
        Ok((row.get::<String>(0)?, row.get::<String>(1)?))
    });
    let Some((kept, body)) = found.optional()? else { return Ok(None) };
    let damaged = |cause: &str| StoreError::Damaged(format!("the statement of {month}: {cause}"));
    if kept != digest(&body) {
        return Err(damaged("it has changed since it was closed"));
    }
    serde_json::from_str(&body).map(Some).map_err(|error| damaged(&error.to_string()))
}
