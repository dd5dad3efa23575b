//! Sets and removes tariffs and carbon intensities. Every change is logged.

use roost_core::GroupName;
use roost_core::accounts::{Chunk, Plan, RateRows};
use roost_model::{Period, Timestamp};
use roost_terms::{Cash, Co2e, Currency, Unit, Week};

use super::chunks::{self, Packed};
use super::read::currency;
use crate::changes::{Author, date, log};
use crate::columns::Int;
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params, settings};

/// The rows of `rates` of the kind `?1`, the group `?2` and the date `?3`.
const DATED: &str = "kind = ?1 AND coalesce(node_group, '') = ?2 AND holds_from = ?3";

/// A setting to be made.
#[derive(Debug, Clone)]
pub struct NewRate<U: Unit> {
    pub plan: Plan<U>,
    /// Without it, a series holds from its first row, the first setting of a kind from the
    /// beginning, and any other from now. A series loses its rows before it.
    pub from: Option<Timestamp>,
    pub source: Option<String>,
}

impl Ledger {
    /// Sets a rate of the pool, or a tariff of `group`, and gives the date from which it holds. The
    /// first tariff must name the ledger's one currency.
    pub fn set_rate<U: Unit>(
        &mut self,
        new: NewRate<U>,
        group: Option<&GroupName>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<Timestamp> {
        self.transact(|tx| set_rate(tx, new, group, currency, by))
    }

    /// As [`Self::set_rate`], for a series from a service. One that starts with it stays beneath
    /// it, unless it has a settled row for all of its time: an answer with holes loses nothing.
    pub fn add_fetched<U: Unit>(
        &mut self,
        new: NewRate<U>,
        group: Option<&GroupName>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<Timestamp> {
        let is_whole = new.plan.rows().is_none_or(|all| {
            all.gaps().next().is_none() && all.chunks.iter().all(|chunk| chunk.summary.is_whole)
        });
        self.transact(|tx| set(tx, new, (group, currency), is_whole, by))
    }

    /// Sets the pool's tariff. See [`Self::set_rate`].
    pub fn set_tariff(
        &mut self,
        new: NewRate<Cash>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<Timestamp> {
        self.set_rate(new, None, currency, by)
    }

    /// Gives the date from which it holds.
    pub fn set_intensity(&mut self, new: NewRate<Co2e>, by: &Author) -> Result<Timestamp> {
        self.set_rate(new, None, None, by)
    }

    /// Removes the tariff or intensity that was last set to hold from `from`.
    pub fn remove_rate<U: Unit>(
        &mut self,
        from: Timestamp,
        group: Option<&GroupName>,
        by: &Author,
    ) -> Result<()> {
        let which = format!("id = (SELECT max(id) FROM rates WHERE {DATED})");
        self.transact(|tx| delete::<U>(tx, &which, from, group, by))
    }
}

pub(crate) fn set_rate<U: Unit>(
    db: &Connection,
    new: NewRate<U>,
    group: Option<&GroupName>,
    currency: Option<Currency>,
    by: &Author,
) -> Result<Timestamp> {
    set(db, new, (group, currency), true, by)
}

/// Removes the weekly plan that holds from `from`, and no series that starts with it.
pub(crate) fn remove<U: Unit>(
    db: &Connection,
    from: Timestamp,
    group: Option<&GroupName>,
    by: &Author,
) -> Result<()> {
    delete::<U>(db, &format!("{DATED} AND base IS NOT NULL"), from, group, by)
}

fn delete<U: Unit>(
    db: &Connection,
    which: &str,
    from: Timestamp,
    group: Option<&GroupName>,
    by: &Author,
) -> Result<()> {
    let (name, date) = (name::<U>(group), date(from));
    let sql = format!("DELETE FROM rates WHERE {which}");
    if db.execute(&sql, params![U::NAME, key(group), Int(from)])? == 0 {
        return Err(LedgerError::Refused(format!(
            "no {name} starts at {date}: give --from as the list shows it"
        )));
    }
    chunks::drop_unused(db)?;
    log(db, by, &format!("removed the {name} from {date}"))
}

/// What messages call the rates of `group`.
pub(super) fn name<U: Unit>(group: Option<&GroupName>) -> String {
    group.map_or(U::NAME.to_owned(), |group| format!("{} of group {group}", U::NAME))
}

/// What `coalesce(node_group, '')` is for `group`.
pub(super) fn key(group: Option<&GroupName>) -> &str {
    group.map_or("", GroupName::as_str)
}

/// The unit of such rates. For a tariff, it fixes the ledger's currency.
pub(super) fn unit<U: Unit>(db: &Connection, currency: Option<Currency>) -> Result<String> {
    if U::NAME != Cash::NAME {
        return Ok("g/kWh".to_owned());
    }
    let currency = agreed_currency(db, currency)?.ok_or_else(|| {
        LedgerError::Refused("the first tariff needs --currency, such as EUR".into())
    })?;
    settings::set(db, "currency", &currency.to_string())?;
    Ok(format!("{currency}/kWh"))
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

/// A series `replaces` one that starts with it, except a longer one, of which it corrects a part.
fn set<U: Unit>(
    db: &Connection,
    NewRate { plan, from, source }: NewRate<U>,
    (group, currency): (Option<&GroupName>, Option<Currency>),
    replaces: bool,
    by: &Author,
) -> Result<Timestamp> {
    let (name, unit) = (name::<U>(group), unit::<U>(db, currency)?);
    let sql = "SELECT 1 FROM rates WHERE kind = ? AND coalesce(node_group, '') = ?";
    let is_first = !db.exists(sql, [U::NAME, key(group)])?;
    let from = from.or(plan.rows().map(|rows| rows.span.since));
    let from = from.unwrap_or(if is_first { Timestamp::MIN } else { by.at });
    match &plan {
        Plan::Weekly(week) => set_weekly(db, week, (from, group), source.as_deref())?,
        Plan::Series(rows) if rows.span.until <= from => {
            return Err(LedgerError::Refused(format!("the table has no {name} from {from} on")));
        }
        Plan::Series(rows) => {
            if replaces {
                drop_shorter::<U>(db, Period::new(from, rows.span.until), group)?;
            }
            set_series(db, rows, (from, group), source.as_deref())?;
        }
    }
    chunks::drop_unused(db)?;
    let until = plan.end().map(|end| format!(" until {end}")).unwrap_or_default();
    let source = source.map(|source| format!(", source: {source}")).unwrap_or_default();
    let date = date(from);
    log(db, by, &format!("set the {name} to {plan} ({unit}) from {date}{until}{source}"))?;
    Ok(from)
}

fn set_weekly<U: Unit>(
    db: &Connection,
    week: &Week<U>,
    (from, group): (Timestamp, Option<&GroupName>),
    source: Option<&str>,
) -> Result<()> {
    // A series that ends weekly plans would end this one as it starts.
    let sql = format!("DELETE FROM rates WHERE {DATED} AND base IS NULL AND holds_until IS NULL");
    db.execute(&sql, params![U::NAME, key(group), Int(from)])?;
    let bands = week.bands().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    let base = week.base().billionths();
    // A correction keeps its place in the order, so it cuts short no series that was loaded since.
    let correct = format!(
        "UPDATE rates SET base = ?4, bands = ?5, source = ?6 WHERE {DATED} AND base IS NOT NULL"
    );
    let add = "INSERT INTO rates (kind, node_group, holds_from, base, bands, source)
               VALUES (?1, nullif(?2, ''), ?3, ?4, ?5, ?6)";
    for sql in [&correct, add] {
        if db.execute(sql, params![U::NAME, key(group), Int(from), base, bands, source])? > 0 {
            break;
        }
    }
    Ok(())
}

/// Deletes the series that start with `span` and have no row beyond it. A feed's stays.
fn drop_shorter<U: Unit>(db: &Connection, span: Period, group: Option<&GroupName>) -> Result<()> {
    let sql = format!(
        "DELETE FROM rates WHERE {DATED} AND base IS NULL
             AND NOT EXISTS (SELECT 1 FROM feeds WHERE series = rates.id)
             AND NOT EXISTS (SELECT 1 FROM series_chunks JOIN rate_chunks ON rate_chunks.id = chunk
                             WHERE series = rates.id AND until > ?4)"
    );
    db.run(&sql, params![U::NAME, key(group), Int(span.since), Int(span.until)])
}

fn set_series<U: Unit>(
    db: &Connection,
    rows: &RateRows<U>,
    (from, group): (Timestamp, Option<&GroupName>),
    source: Option<&str>,
) -> Result<()> {
    let span = Period::new(from, rows.span.until);
    let id = add_series::<U>(db, span, group, source)?;
    let inside = |chunk: &Chunk<U>| {
        Chunk::of(chunk.rows().iter().filter_map(|row| row.within(span)).collect())
    };
    rows.chunks.iter().filter_map(inside).try_for_each(|chunk| Packed::of(&chunk).add_to(db, id))
}

/// Adds a series with no rows, and gives its id.
pub(super) fn add_series<U: Unit>(
    db: &Connection,
    span: Period,
    group: Option<&GroupName>,
    source: Option<&str>,
) -> Result<i64> {
    let sql = "INSERT INTO rates (kind, node_group, holds_from, holds_until, bands, source)
               VALUES (?, ?, ?, ?, '', ?)";
    let group = group.map(GroupName::as_str);
    db.insert(sql, params![U::NAME, group, Int(span.since), Int(span.until), source])
}
