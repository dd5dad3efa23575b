//! Reads tariffs and carbon intensities.

use std::collections::BTreeMap;

use roost_core::GroupName;
use roost_core::accounts::{Plan, Pricing, RateRows, RateSetting, Schedule};
use roost_model::Period;
use roost_terms::{Currency, Unit, Week};

use super::chunks::{Shelf, rate};
use crate::accounts::zone;
use crate::columns::{Text, int, maybe, text};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError};

impl Ledger {
    /// The tariffs and carbon intensities, with their time zone.
    pub fn pricing(&self) -> Result<Pricing> {
        self.pricing_during(Period::ALL)
    }

    /// Reads no more of any series than `period` needs, so its rates at other times may be unknown.
    pub fn pricing_during(&self, period: Period) -> Result<Pricing> {
        pricing_during(&*self.db.read()?, period)
    }

    /// The ledger's currency, or `None` while it holds no price and no money.
    pub fn currency(&self) -> Result<Option<Currency>> {
        currency(&self.db)
    }

    /// The settings of one kind for `group`, or else for the pool.
    pub fn schedule<U: Unit>(&self, group: Option<&GroupName>) -> Result<Schedule<U>> {
        Ok(schedules(&*self.db.read()?, Period::ALL)?.remove(&group.cloned()).unwrap_or_default())
    }

    /// The settings of one kind, of the pool and of each group, with no rows of their series.
    pub fn rate_settings<U: Unit>(&self) -> Result<BTreeMap<Option<GroupName>, Schedule<U>>> {
        schedules(&*self.db.read()?, Period::NONE)
    }
}

/// `None` while the ledger holds no price and no money.
pub(crate) fn currency(db: &Connection) -> Result<Option<Currency>> {
    let sql = "SELECT value FROM settings WHERE name = 'currency'
               AND (EXISTS (SELECT 1 FROM rates WHERE kind = 'tariff')
                   OR EXISTS (SELECT 1 FROM statements) OR EXISTS (SELECT 1 FROM credits))";
    db.query_first(sql, [], |row| text(row, 0))
}

pub(crate) fn pricing(db: &Connection) -> Result<Pricing> {
    pricing_during(db, Period::ALL)
}

pub(crate) fn pricing_during(db: &Connection, period: Period) -> Result<Pricing> {
    let mut tariffs = schedules(db, period)?;
    let tariff = tariffs.remove(&None).unwrap_or_default();
    Ok(Pricing {
        zone: zone::time_zone(db)?,
        currency: currency(db)?,
        tariff,
        group_tariffs: tariffs.into_iter().filter_map(|(group, own)| Some((group?, own))).collect(),
        carbon: schedules(db, period)?.remove(&None).unwrap_or_default(),
    })
}

/// Those of `group`, or else the pool's, in the order in which they were made. Their series' rows
/// are not read.
pub(crate) fn settings<U: Unit>(
    db: &Connection,
    group: Option<&GroupName>,
) -> Result<Vec<RateSetting<U>>> {
    Ok(stored(db, &Shelf::read(db)?)?.remove(&group.cloned()).unwrap_or_default().1)
}

fn schedules<U: Unit>(
    db: &Connection,
    period: Period,
) -> Result<BTreeMap<Option<GroupName>, Schedule<U>>> {
    let (shelf, mut schedules) = (Shelf::read(db)?, BTreeMap::new());
    for (group, (ids, settings)) in stored(db, &shelf)? {
        let schedule = Schedule::new(settings);
        shelf.read_rows(db, (&schedule, &ids), period)?;
        schedules.insert(group, schedule);
    }
    Ok(schedules)
}

/// Settings in the order in which they were made, and their ids.
type Stored<U> = (Vec<i64>, Vec<RateSetting<U>>);

fn stored<U: Unit>(
    db: &Connection,
    shelf: &Shelf<U>,
) -> Result<BTreeMap<Option<GroupName>, Stored<U>>> {
    let sql = "SELECT id, holds_from, base, bands, source, holds_until, node_group FROM rates
               WHERE kind = ? ORDER BY id";
    let mut all = BTreeMap::<_, Stored<U>>::new();
    db.each_row(sql, [U::NAME], |row| {
        let (id, from) = (row.get(0)?, int(row, 1)?);
        let plan = match row.get::<Option<i64>>(2)? {
            Some(base) => {
                let (base, bands) = (rate(base)?, row.get::<String>(3)?);
                let bands = bands.lines().map(str::parse).collect::<std::result::Result<_, _>>();
                let week = bands.and_then(|bands| Week::new(base, bands));
                Plan::Weekly(week.map_err(|error| LedgerError::Damaged(error.to_string()))?)
            }
            None => {
                let chunks: Vec<_> = shelf.of(id).iter().map(|(_, chunk)| chunk.clone()).collect();
                let filled = chunks.iter().map(|chunk| chunk.summary.period).reduce(Period::hull);
                let span = maybe(row, 5)?.map(|until| Period::new(from, until));
                let (span, ends_weekly) = (span.or(filled).unwrap_or(Period::NONE), span.is_none());
                Plan::Series(RateRows { span, chunks, ends_weekly })
            }
        };
        let group = row.get::<Option<Text<GroupName>>>(6)?.map(|group| group.0);
        let (ids, settings) = all.entry(group).or_default();
        ids.push(id);
        settings.push(RateSetting { from, plan, source: row.get(4)? });
        Ok(())
    })?;
    Ok(all)
}
