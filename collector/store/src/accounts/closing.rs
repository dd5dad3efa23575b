//! Freezes a month's statement, and reopens the last one.

use roost_core::accounts::statement::{Closing, Ground, Objection, Statement};
use roost_model::{Period, Timestamp};
use roost_terms::Month;

use super::billing::bills_key;
use super::closed::{closed, closed_months, digest, open_from};
use super::statements::Reread;
use super::{Snapshot, directory, reconciled};
use crate::changes::{Author, give_reason, log, revision};
use crate::columns::Int;
use crate::error::Result;
use crate::{Ledger, LedgerError, outbox, params, settings};

const NO_TARIFF: &str = "there is no tariff";

impl Ledger {
    /// Freezes a month that has ended. Unless `partial`, a tariff must cover all of its energy,
    /// and each objection to it must be on one of the `accepted` grounds.
    pub fn close_month(
        &mut self,
        month: Month,
        partial: bool,
        accepted: &[Ground],
        by: &Author,
    ) -> Result<Statement> {
        let closed = closed_months(&self.db)?;
        may_close(month, &closed)?;
        let ticket = reconciled::begin(self, month, &closed)?;
        // Drawn up outside the write lock, which ingest needs. What arrives meanwhile is late data.
        let snapshot = self.snapshot()?;
        let seen = (revision(&snapshot.db)?, super::rates::feed_writes(&snapshot.db)?);
        let mut months = closed_months(&snapshot.db)?;
        may_close(month, &months)?;
        // What is billed for good rests on no note of what has changed.
        let mut statement = snapshot.open_statement(month, Reread::All, by.at)?;
        // A month before the first closed one carries no adjustments.
        months.retain(|&(other, _)| other < month);
        months.push((month, statement.period));
        let terms = snapshot.terms_of(&months, &snapshot.cost_centres()?, by.at)?;
        drop(snapshot);
        let refuse = |cause: String| LedgerError::Refused(format!("cannot close {month}: {cause}"));
        if statement.period.until > by.at {
            return Err(refuse(format!("it does not end until {}", statement.period.until)));
        }
        let currency = statement.currency.ok_or_else(|| refuse(NO_TARIFF.into()))?;
        let obstacles = obstacles(&statement, partial, accepted);
        if !obstacles.is_empty() {
            return Err(refuse(obstacles.join(". Also, ")));
        }
        if let Some(fault) = statement.fault() {
            return Err(LedgerError::Damaged(format!("the statement of {month}: {fault}")));
        }
        statement.closed = Some(Closing { at: by.at, by: by.name.clone() });
        let body = serde_json::to_string(&statement).expect("a statement is plain data");

        let tx = self.write()?;
        if (revision(&tx)?, super::rates::feed_writes(&tx)?) != seen {
            return Err(refuse("the settings changed while it was drawn up; try again".into()));
        }
        let Period { since, until } = statement.period;
        tx.execute(
            "INSERT INTO statements VALUES (?, ?, ?, ?, ?)",
            params![month.to_string(), Int(since), Int(until), digest(&body), body],
        )?;
        tx.execute("INSERT INTO closings (month) VALUES (?)", [month.to_string()])?;
        directory::keep_names(&tx, &statement)?;
        reconciled::finish(&tx, ticket, months.iter().map(|&(month, _)| month).zip(terms))?;
        settings::set(&tx, settings::UNDONE_SINCE_CLOSING, "0")?;
        let grounds = statement.objections.iter().map(|one| one.ground.name());
        let grounds: String = grounds.flat_map(|name| [", accepting ", name]).collect();
        let total = currency.show(statement.total);
        log(&tx, by, &format!("closed {month} at {total} {currency}{grounds}"))?;
        tx.commit()?;
        Ok(statement)
    }

    /// Makes the last closed month a draft again, and gives the statement that is withdrawn.
    pub fn reopen_month(&mut self, month: Month, reason: &str, by: &Author) -> Result<Statement> {
        let refuse =
            |cause: String| LedgerError::Refused(format!("cannot reopen {month}: {cause}"));
        let tx = self.write()?;
        let (seen, name) = (revision(&tx)?, month.to_string());
        let statement = closed(&tx, month)?.ok_or_else(|| refuse("it is not closed".into()))?;
        if let Some((last, _)) = closed_months(&tx)?.pop().filter(|&(last, _)| last != month) {
            return Err(refuse(format!("only the last closed month, {last}, can be reopened")));
        }
        tx.execute(
            "UPDATE closings SET reopened = ?1, reopened_by = ?2, reason = ?3,
                 body = (SELECT body FROM statements WHERE month = ?4)
             WHERE month = ?4 AND reopened IS NULL",
            params![Int(by.at), by.name, reason, name],
        )?;
        tx.execute("DELETE FROM statements WHERE month = ?", [&name])?;
        outbox::withdraw(&tx, &bills_key(month))?;
        // It takes over the adjustments that the next month would have carried.
        tx.execute("UPDATE corrections SET month = ?1 WHERE month > ?1", [&name])?;
        let total = statement.currency.map(|unit| format!("{} {unit}", unit.show(statement.total)));
        log(
            &tx,
            by,
            &format!("reopened {month}, which was closed at {}", total.unwrap_or_default()),
        )?;
        give_reason(&tx, seen, by, reason)?;
        tx.commit()?;
        Ok(statement)
    }

    /// Where the closed months end, or the beginning if there are none.
    pub fn open_from(&self) -> Result<Timestamp> {
        open_from(&self.db)
    }
}

impl Snapshot<'_> {
    /// All that stops the month of `draft` from being closed once it has ended, with the ways on.
    pub fn obstacles_to_closing(&self, draft: &Statement) -> Result<Vec<String>> {
        let out_of_turn = may_close(draft.month, &closed_months(&self.db)?).err();
        let no_tariff = draft.currency.is_none().then(|| NO_TARIFF.to_owned());
        let first = out_of_turn.map(|refusal| refusal.to_string()).into_iter().chain(no_tariff);
        Ok(first.chain(obstacles(draft, draft.currency.is_none(), &[])).collect())
    }
}

fn obstacles(draft: &Statement, partial: bool, accepted: &[Ground]) -> Vec<String> {
    let mut lines = draft.charges.iter().chain(&draft.adjustments);
    let unpriced =
        lines.find(|line| !partial && line.figures.no_price_picojoules > 0).map(|line| {
            format!(
                "no tariff covers some of the energy of {}. Set one, or add --partial to bill that \
             energy as an adjustment once it has a price",
                line.month
            )
        });
    let standing = draft.objections.iter().filter(|one| !accepted.contains(&one.ground));
    unpriced.into_iter().chain(standing.map(way_on)).collect()
}

fn way_on(Objection { ground, finding }: &Objection) -> String {
    let (remedy, name) = (ground.remedy(), ground.name());
    format!("{finding}: {remedy}, or add --accept {name} for a statement that says so")
}

fn may_close(month: Month, closed: &[(Month, Period)]) -> Result<()> {
    let Some((&(first, _), &(last, _))) = closed.first().zip(closed.last()) else { return Ok(()) };
    if month == last.next() || month.next() == first {
        return Ok(());
    }
    Err(LedgerError::Refused(match month {
        _ if month > last => format!("cannot close {month}: close {} first", last.next()),
        _ if month < first => format!("cannot close {month}: {} is still open", month.next()),
        _ => format!("{month} is already closed; changes to it show in {}", last.next()),
    }))
}
