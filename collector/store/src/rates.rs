//! Tariffs and carbon intensities. Every change is logged.

use roost_core::{Cash, Co2e, Currency, Period, Plan, Pricing, Rate, RateSetting, Unit, Week};
use roost_model::Timestamp;

use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::pricing::{date, log};
use crate::settings;
use crate::sql::{Connection, OptionalExtension, Row, params};
use crate::{Author, Store, StoreError, zone};

/// A setting to be made.
#[derive(Debug, Clone)]
pub struct NewRate<U> {
    pub plan: Plan<U>,
    /// Without it, a series holds from its first row, the first setting of a kind from the
    /// beginning, and any other from now.
    pub from: Option<Timestamp>,
    pub source: Option<String>,
}

impl Store {
    /// Gives the date from which it holds. The first tariff must name the ledger's one currency.
    pub fn set_tariff(
        &mut self,
        new: NewRate<Cash>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<Timestamp> {
        let tx = self.write()?;
        let from = set_tariff(&tx, new, currency, by)?;
        tx.commit()?;
        Ok(from)
    }

    /// Gives the date from which it holds.
    pub fn set_intensity(&mut self, new: NewRate<Co2e>, by: &Author) -> Result<Timestamp> {
        let tx = self.write()?;
        let from = set_intensity(&tx, new, by)?;
        tx.commit()?;
        Ok(from)
    }

    /// Removes the tariff or intensity that was last set to hold from `from`.
    pub fn remove_rate<U: Unit>(&mut self, from: Timestamp, by: &Author) -> Result<()> {
        let tx = self.write()?;
        remove::<U>(&tx, from, by)?;
        Ok(tx.commit()?)
    }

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
        StoreError::Refused("the first tariff needs --currency, such as EUR".into())
    })?;
    settings::set(db, "currency", &currency.to_string())?;
    set(db, new, &format!("{currency}/kWh"), by)
}

pub(crate) fn set_intensity(db: &Connection, new: NewRate<Co2e>, by: &Author) -> Result<Timestamp> {
    set(db, new, "g/kWh", by)
}

pub(crate) fn remove<U: Unit>(db: &Connection, from: Timestamp, by: &Author) -> Result<()> {
    let sql = "DELETE FROM rates
                   WHERE id = (SELECT max(id) FROM rates WHERE kind = ? AND holds_from = ?)";
    let (name, date) = (U::NAME, date(from));
    if db.execute(sql, params![name, Int(from)])? == 0 {
        return Err(StoreError::Refused(format!(
            "no {name} starts at {date}: give --from as the list shows it"
        )));
    }
    log(db, by, &format!("removed the {name} from {date}"))
}

fn set<U: Unit>(db: &Connection, new: NewRate<U>, unit: &str, by: &Author) -> Result<Timestamp> {
    let NewRate { plan, from, source } = new;
    let (week, rows) = match &plan {
        Plan::Weekly(week) => (Some(week), &[][..]),
        Plan::Series(rows) => (None, &rows[..]),
    };
    let is_first = !db.prepare("SELECT 1 FROM rates WHERE kind = ?")?.exists([U::NAME])?;
    let from = (from.or(rows.first().map(|(period, _)| period.since))).unwrap_or(if is_first {
        Timestamp::MIN
    } else {
        by.at
    });
    // It replaces what starts with it, except a longer series, of which it corrects a part.
    db.execute(
        "DELETE FROM rates WHERE kind = ? AND holds_from = ?
             AND NOT EXISTS (SELECT 1 FROM rate_rows WHERE series = id AND until > ?)",
        params![U::NAME, Int(from), Int(plan.end().unwrap_or(Timestamp::MAX))],
    )?;
    let bands: Vec<_> = week.iter().flat_map(|week| week.bands()).map(|b| b.to_string()).collect();
    let base = week.map(|week| week.base().billionths());
    let sql = "INSERT INTO rates (kind, holds_from, base, bands, source) VALUES (?, ?, ?, ?, ?)";
    let id =
        db.prepare(sql)?.insert(params![U::NAME, Int(from), base, bands.join("\n"), source])?;
    let mut insert = db.prepare("INSERT INTO rate_rows VALUES (?, ?, ?, ?)")?;
    for (period, rate) in rows {
        insert.send(params![id, Int(period.since), Int(period.until), rate.billionths()])?;
    }
    let until = plan.end().map(|end| format!(" until {end}")).unwrap_or_default();
    let source = source.map(|source| format!(", source: {source}")).unwrap_or_default();
    let (name, date) = (U::NAME, date(from));
    log(db, by, &format!("set the {name} to {plan} ({unit}) from {date}{until}{source}"))?;
    Ok(from)
}

/// `None` while the ledger holds no price and no money.
pub(crate) fn currency(db: &Connection) -> Result<Option<Currency>> {
    let sql = "SELECT value FROM settings WHERE name = 'currency'
               AND (EXISTS (SELECT 1 FROM rates WHERE kind = 'tariff')
                   OR EXISTS (SELECT 1 FROM statements) OR EXISTS (SELECT 1 FROM credits))";
    Ok(db.query_row(sql, [], |row| text(row, 0)).optional()?)
}

/// The ledger's currency, or else `given`. They must not differ.
pub(crate) fn agreed_currency(
    db: &Connection,
    given: Option<Currency>,
) -> Result<Option<Currency>> {
    match (currency(db)?, given) {
        (Some(kept), Some(other)) if kept != other => Err(StoreError::Refused(format!(
            "this ledger is kept in {kept}, and holds one currency: convert the {other} prices first"
        ))),
        (kept, given) => Ok(kept.or(given)),
    }
}

pub(crate) fn pricing(db: &Connection) -> Result<Pricing> {
    Ok(Pricing::new(zone::time_zone(db)?, currency(db)?, settings(db)?, settings(db)?))
}

pub(crate) fn settings<U: Unit>(db: &Connection) -> Result<Vec<RateSetting<U>>> {
    let damaged = |cause: &dyn ToString| StoreError::Damaged(cause.to_string());
    let rate = |billionths| {
        Rate::<U>::from_billionths(billionths).ok_or_else(|| damaged(&"a rate is out of range"))
    };
    let series_row = |row: &Row<'_>| -> Result<_> {
        Ok((Period::new(int(row, 0)?, int(row, 1)?), rate(row.get(2)?)?))
    };
    let mut rows =
        db.prepare("SELECT since, until, rate FROM rate_rows WHERE series = ? ORDER BY since")?;
    let mut query = db.prepare(
        "SELECT id, holds_from, base, bands, source FROM rates WHERE kind = ? ORDER BY id",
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
                Plan::Series(rows.query_and_then([id], series_row)?.collect::<Result<_>>()?)
            }
        };
        Ok(RateSetting { from: int(row, 1)?, plan, source: row.get(4)? })
    })?;
    settings.collect()
}
