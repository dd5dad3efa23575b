//! Sums that an admin takes off a bill, each on one month's statement. Every change is logged.

use roost_core::accounts::Payer;
use roost_core::accounts::statement::Credit;
use roost_terms::{Currency, Money, Month};

use super::{Author, closed, directory, rates, zone};
use crate::changes::log;
use crate::columns::text;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params, settings};

/// A credit as an admin asks for it, before it has an id.
#[derive(Debug, Clone)]
pub struct NewCredit {
    /// Without it, the month after the last closed one. If none is closed, the first that was
    /// reopened, or else the present one.
    pub month: Option<Month>,
    pub payer: Payer,
    pub user: Option<String>,
    /// A decimal in the ledger's currency.
    pub amount: String,
    pub reason: String,
}

impl Ledger {
    /// Stores and logs it, and gives it its id.
    pub fn add_credit(&mut self, new: NewCredit, by: &Author) -> Result<Credit> {
        let NewCredit { month, payer, user, amount, reason } = new;
        let tx = self.write()?;
        let currency = currency(&tx)?;
        let amount = currency.parse(&amount).map_err(refused)?;
        if amount == Money(0) {
            return Err(refused("a credit of nothing changes no bill"));
        }
        let (_, payer) = directory::known(&tx, payer)?;
        let closed = closed::closed_months(&tx)?;
        let next = closed.last().map(|(last, _)| last.next());
        let month = month
            .or(next)
            .or(first_ever_closed(&tx)?)
            .unwrap_or(Month::of(by.at, &zone::time_zone(&tx)?));
        if let Some(next) = next.filter(|_| closed.iter().any(|&(closed, _)| closed == month)) {
            return Err(refused(format_args!("{month} is closed; the next open month is {next}")));
        }
        // The log names a credit by its id, so none is used again.
        let highest = all(&tx)?.last().map(|credit| credit.id);
        let id = highest.max(settings::get(&tx, "last_credit")?).unwrap_or(0) + 1;
        settings::set(&tx, "last_credit", &id.to_string())?;
        let sql = "INSERT INTO credits (id, month, centre, user_name, amount, reason)
                   VALUES (?, ?, ?, ?, ?, ?)";
        tx.execute(
            sql,
            params![
                id,
                month.to_string(),
                payer.to_string(),
                user,
                i64::try_from(amount.0).map_err(refused)?,
                reason
            ],
        )?;
        let credit = Credit { id, month, payer, user, amount, reason };
        log(&tx, by, &format!("gave {}", describe(&credit, currency)))?;
        tx.commit()?;
        Ok(credit)
    }

    /// Only while its month is open.
    pub fn remove_credit(&mut self, id: u64, by: &Author) -> Result<()> {
        let tx = self.write()?;
        let Some(credit) = all(&tx)?.into_iter().find(|credit| credit.id == id) else {
            return Err(refused(format_args!("there is no credit {id}: see `roost credit list`")));
        };
        if closed::closed_months(&tx)?.iter().any(|&(month, _)| month == credit.month) {
            return Err(refused(format_args!(
                "credit {id} is on the closed statement of {}: add a negative credit to take it back",
                credit.month
            )));
        }
        log(&tx, by, &format!("removed {}", describe(&credit, currency(&tx)?)))?;
        tx.execute("DELETE FROM credits WHERE id = ?", [id])?;
        Ok(tx.commit()?)
    }

    /// Oldest first.
    pub fn credits(&self) -> Result<Vec<Credit>> {
        all(&self.db)
    }
}

fn refused(cause: impl ToString) -> LedgerError {
    LedgerError::Refused(cause.to_string())
}

fn first_ever_closed(db: &Connection) -> Result<Option<Month>> {
    let sql = "SELECT month FROM closings ORDER BY month LIMIT 1";
    db.query_first(sql, [], |row| text(row, 0))
}

fn currency(db: &Connection) -> Result<Currency> {
    rates::currency(db)?.ok_or_else(|| refused("a credit needs a currency: set a tariff first"))
}

fn describe(
    Credit { id, month, payer, amount, reason, .. }: &Credit,
    currency: Currency,
) -> String {
    format!("credit {id} of {} {currency} to {payer} in {month}: {reason}", currency.show(*amount))
}

pub(crate) fn all(db: &Connection) -> Result<Vec<Credit>> {
    let sql = "SELECT id, month, centre, user_name, amount, reason FROM credits ORDER BY id";
    db.query_all(sql, [], |row| {
        let (month, payer) = (text(row, 1)?, text(row, 2)?);
        let amount = Money(row.get::<i64>(4)?.into());
        Ok(Credit { id: row.get(0)?, month, payer, user: row.get(3)?, amount, reason: row.get(5)? })
    })
}

pub(crate) fn of_month(db: &Connection, month: Month) -> Result<Vec<Credit>> {
    Ok(all(db)?.into_iter().filter(|credit| credit.month == month).collect())
}
