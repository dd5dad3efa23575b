//! Tariffs and carbon intensities. Every change is logged.

use roost_core::accounts::{Plan, Pricing, RateRows, RateSetting};
use roost_model::{Period, Timestamp};
use roost_terms::{Cash, Co2e, Currency, Rate, Unit, Week};

use super::{Author, zone};
use crate::changes::{date, log};
use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::sql::{Connection, Row};
use crate::{Ledger, LedgerError, params, settings};

/// A setting to be made.
#[derive(Debug, Clone)]
pub struct NewRate<U> {
    pub plan: Plan<U>,
    /// Without it, a series holds from its first row, the first setting of a kind from the
    /// beginning, and any other from now. A series loses its rows before it.
    pub from: Option<Timestamp>,
    pub source: Option<String>,
}

impl Ledger {
    /// Gives the date from which it holds. The first tariff must name the ledger's one currency.
    pub fn set_tariff(
        &mut self,
        new: NewRate<Cash>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<Timestamp> {
        self.transact(|tx| set_tariff(tx, new, currency, by))
    }

    /// Gives the date from which it holds.
    pub fn set_intensity(&mut self, new: NewRate<Co2e>, by: &Author) -> Result<Timestamp> {
        self.transact(|tx| set_intensity(tx, new, by))
    }

    /// Removes the tariff or intensity that was last set to hold from `from`.
    pub fn remove_rate<U: Unit>(&mut self, from: Timestamp, by: &Author) -> Result<()> {
        let sql = "DELETE FROM rates
                   WHERE id = (SELECT max(id) FROM rates WHERE kind = ? AND holds_from = ?)";
        self.transact(|tx| delete::<U>(tx, sql, from, by))
    }

    /// The tariffs and carbon intensities, with their time zone.
    pub fn pricing(&self) -> Result<Pricing> {
        pricing(&*self.db.read()?)
    }
}

pub(crate) fn set_tariff(
    db: &Connection,
    new: NewRate<Cash>,
    currency: Option<Currency>,
    by: &Author,
) -> Result<Timestamp> {
    let currency = agreed_currency(db, currency)?.ok_or_else(|| {
        LedgerError::Refused("the first tariff needs --currency, such as EUR".into())
    })?;
    settings::set(db, "currency", &currency.to_string())?;
    set(db, new, &format!("{currency}/kWh"), by)
}

pub(crate) fn set_intensity(db: &Connection, new: NewRate<Co2e>, by: &Author) -> Result<Timestamp> {
    set(db, new, "g/kWh", by)
}

/// Removes the weekly plan that holds from `from`, and no series that starts with it.
pub(crate) fn remove<U: Unit>(db: &Connection, from: Timestamp, by: &Author) -> Result<()> {
    let sql = "DELETE FROM rates WHERE kind = ? AND holds_from = ? AND base IS NOT NULL";
    delete::<U>(db, sql, from, by)
}

fn delete<U: Unit>(db: &Connection, sql: &str, from: Timestamp, by: &Author) -> Result<()> {
    let (name, date) = (U::NAME, date(from));
    if db.execute(sql, params![name, Int(from)])? == 0 {
        return Err(LedgerError::Refused(format!(
            "no {name} starts at {date}: give --from as the list shows it"
        )));
    }
    log(db, by, &format!("removed the {name} from {date}"))
}

fn set<U: Unit>(db: &Connection, new: NewRate<U>, unit: &str, by: &Author) -> Result<Timestamp> {
    let NewRate { plan, from, source } = new;
    let is_first = !db.exists("SELECT 1 FROM rates WHERE kind = ?", [U::NAME])?;
    let from = from.or(plan.rows().map(|rows| rows.span.since));
    let from = from.unwrap_or(if is_first { Timestamp::MIN } else { by.at });
    match &plan {
        Plan::Weekly(week) => set_weekly(db, week, from, source.as_deref())?,
        Plan::Series(rows) => set_series(db, rows, from, source.as_deref())?,
    }
    let until = plan.end().map(|end| format!(" until {end}")).unwrap_or_default();
    let source = source.map(|source| format!(", source: {source}")).unwrap_or_default();
    let (name, date) = (U::NAME, date(from));
    log(db, by, &format!("set the {name} to {plan} ({unit}) from {date}{until}{source}"))?;
    Ok(from)
}

fn set_weekly<U: Unit>(
    db: &Connection,
    week: &Week<U>,
    from: Timestamp,
    source: Option<&str>,
) -> Result<()> {
    // A series that ends weekly plans would end this one as it starts.
    db.execute(
        "DELETE FROM rates
         WHERE kind = ? AND holds_from = ? AND base IS NULL AND holds_until IS NULL",
        params![U::NAME, Int(from)],
    )?;
    let bands = week.bands().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    let base = week.base().billionths();
    // A correction keeps its place in the order, so it cuts short no series that was loaded since.
    let correct = "UPDATE rates SET base = ?, bands = ?, source = ?
                   WHERE kind = ? AND holds_from = ? AND base IS NOT NULL";
    let add = "INSERT INTO rates (base, bands, source, kind, holds_from) VALUES (?, ?, ?, ?, ?)";
    if db.execute(correct, params![base, bands, source, U::NAME, Int(from)])? == 0 {
        db.execute(add, params![base, bands, source, U::NAME, Int(from)])?;
    }
    Ok(())
}

fn set_series<U: Unit>(
    db: &Connection,
    rows: &RateRows<U>,
    from: Timestamp,
    source: Option<&str>,
) -> Result<()> {
    let span = Period::new(from, rows.span.until);
    if span.length().is_zero() {
        let name = U::NAME;
        return Err(LedgerError::Refused(format!("the table has no {name} from {from} on")));
    }
    // It replaces a series that starts with it, except a longer one, of which it corrects a part.
    db.execute(
        "DELETE FROM rates WHERE kind = ? AND holds_from = ? AND base IS NULL
             AND NOT EXISTS (SELECT 1 FROM rate_rows WHERE series = id AND until > ?)",
        params![U::NAME, Int(from), Int(span.until)],
    )?;
    let sql =
        "INSERT INTO rates (kind, holds_from, holds_until, bands, source) VALUES (?, ?, ?, '', ?)";
    let id = db.insert(sql, params![U::NAME, Int(from), Int(span.until), source])?;
    let mut insert = db.prepare("INSERT INTO rate_rows VALUES (?, ?, ?, ?)")?;
    for (period, rate) in &rows.rates {
        if let Some(period) = period.overlap(span) {
            insert.send(params![id, Int(period.since), Int(period.until), rate.billionths()])?;
        }
    }
    Ok(())
}

/// `None` while the ledger holds no price and no money.
pub(crate) fn currency(db: &Connection) -> Result<Option<Currency>> {
    let sql = "SELECT value FROM settings WHERE name = 'currency'
               AND (EXISTS (SELECT 1 FROM rates WHERE kind = 'tariff')
                   OR EXISTS (SELECT 1 FROM statements) OR EXISTS (SELECT 1 FROM credits))";
    db.query_first(sql, [], |row| text(row, 0))
}

/// The ledger's currency, or else `given`. They must not differ.
pub(crate) fn agreed_currency(
    db: &Connection,
    given: Option<Currency>,
) -> Result<Option<Currency>> {
    match (currency(db)?, given) {
        (Some(kept), Some(other)) if kept != other => Err(LedgerError::Refused(format!(
            "this ledger is kept in {kept}, and holds one currency: convert the {other} prices first"
        ))),
        (kept, given) => Ok(kept.or(given)),
    }
}

pub(crate) fn pricing(db: &Connection) -> Result<Pricing> {
    Ok(Pricing::new(zone::time_zone(db)?, currency(db)?, settings(db)?, settings(db)?))
}

pub(crate) fn settings<U: Unit>(db: &Connection) -> Result<Vec<RateSetting<U>>> {
    let damaged = |cause: &dyn ToString| LedgerError::Damaged(cause.to_string());
    let rate = |billionths| {
        Rate::<U>::from_billionths(billionths).ok_or_else(|| damaged(&"a rate is out of range"))
    };
    let series_row = |row: &Row<'_>| -> Result<_> {
        Ok((Period::new(int(row, 0)?, int(row, 1)?), rate(row.get(2)?)?))
    };
    let mut rows =
        db.prepare("SELECT since, until, rate FROM rate_rows WHERE series = ? ORDER BY since")?;
    let mut query = db.prepare(
        "SELECT id, holds_from, base, bands, source, holds_until FROM rates
         WHERE kind = ? ORDER BY id",
    )?;
    let settings = query.query_and_then([U::NAME], |row| {
        let plan = match row.get::<Option<i64>>(2)? {
            Some(base) => {
                let (base, bands) = (rate(base)?, row.get::<String>(3)?);
                let bands = bands.lines().map(str::parse).collect::<std::result::Result<_, _>>();
                let week = bands.and_then(|bands| Week::new(base, bands));
                Plan::Weekly(week.map_err(|error| damaged(&error))?)
            }
            None => {
                let id: i64 = row.get(0)?;
                let rows: RateRows<U> =
                    rows.query_and_then([id], series_row)?.collect::<Result<_>>()?;
                Plan::Series(match row.get::<Option<i64>>(5)? {
                    Some(_) => RateRows { span: Period::new(int(row, 1)?, int(row, 5)?), ..rows },
                    None => RateRows { ends_weekly: true, ..rows },
                })
            }
        };
        Ok(RateSetting { from: int(row, 1)?, plan, source: row.get(4)? })
    })?;
    settings.collect()
}
