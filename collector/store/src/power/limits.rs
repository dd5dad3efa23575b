//! The admin's power limits. Every change is logged.

use std::fmt::Write;

use roost_core::power::{Ceiling, Limit, LimitId};
use roost_core::{GroupName, Groups};
use roost_model::{Period, Timestamp};

use super::controls;
use crate::accounts::{Snapshot, groups};
use crate::changes::{Author, give_reason, log, revision};
use crate::columns::{Int, Text, int, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Ledger, LedgerError, nodes, params};

/// The planner weighs each against every node.
const MAX_LIMITS: usize = 200;

macro_rules! select_limits {
    ($rest:literal) => {
        concat!(
            "SELECT number, watts, node_group, since, until, hours, above_price, above_carbon,
                 is_observed, made, removed
             FROM limits ",
            $rest
        )
    };
}

fn read(row: &Row<'_>) -> sql::Result<Limit> {
    Ok(Limit {
        id: LimitId(row.get(0)?),
        ceiling: Ceiling::new(row.get(1)?).map_err(sql::Error::unreadable)?,
        group: row.get::<Option<Text<_>>>(2)?.map(|text| text.0),
        period: Period::new(int(row, 3)?, int(row, 4)?),
        hours: row.get::<Option<Text<_>>>(5)?.map(|text| text.0),
        above_price: row.get::<Option<Text<_>>>(6)?.map(|text| text.0),
        above_carbon: row.get::<Option<Text<_>>>(7)?.map(|text| text.0),
        is_observed: row.get(8)?,
    })
}

/// Those that have neither ended by `now` nor been removed, oldest first.
pub(crate) fn current(db: &Connection, now: Timestamp) -> Result<Vec<Limit>> {
    let sql = select_limits!("WHERE removed IS NULL AND until > ? ORDER BY number");
    db.query_all(sql, [Int(now)], read)
}

impl Ledger {
    /// Those that have neither ended by `now` nor been removed, oldest first.
    pub fn limits(&self, now: Timestamp) -> Result<Vec<Limit>> {
        current(&self.db, now)
    }

    /// Stores `limit` under a new id, whatever its own, and gives that id.
    pub fn add_limit(
        &mut self,
        limit: &Limit,
        by: &Author,
        reason: Option<&str>,
    ) -> Result<LimitId> {
        self.transact(|tx| with_reason(tx, by, reason, || add(tx, limit, by)))
    }

    /// Removes the limit with this id, or without one every limit. Gives those that it removed.
    pub fn remove_limits(
        &mut self,
        id: Option<LimitId>,
        by: &Author,
        reason: Option<&str>,
    ) -> Result<Vec<Limit>> {
        self.transact(|tx| {
            let mut limits = current(tx, by.at)?;
            limits.retain(|limit| id.is_none_or(|id| id == limit.id));
            with_reason(tx, by, reason, || limits.iter().try_for_each(|it| remove(tx, it, by)))?;
            Ok(limits)
        })
    }
}

impl Snapshot<'_> {
    /// The limits that stood in `period`, each cut to the time from its making to its removal.
    pub fn limits_during(&self, period: Period) -> Result<Vec<Limit>> {
        let sql = select_limits!("WHERE made < ? AND min(until, coalesce(removed, until)) > ?");
        let bounds = [Int(period.until), Int(period.since)];
        let limits: Vec<Option<Limit>> = self.db.query_all(sql, bounds, |row| {
            let stood = Period::new(int(row, 9)?, maybe(row, 10)?.unwrap_or(Timestamp::MAX));
            let limit = read(row)?;
            Ok(limit.period.overlap(stood).map(|period| Limit { period, ..limit }))
        })?;
        Ok(limits.into_iter().flatten().collect())
    }
}

/// Makes the limits those of `wanted`, whose ids do not count. One that has ended is passed over.
pub(crate) fn declare(db: &Connection, wanted: &[Limit], by: &Author) -> Result<()> {
    let is_like = |a: &Limit, b: &Limit| *a == Limit { id: a.id, ..b.clone() };
    let mut present = current(db, by.at)?;
    for old in present.iter().filter(|old| !wanted.iter().any(|new| is_like(old, new))) {
        remove(db, old, by)?;
    }
    for new in wanted.iter().filter(|new| new.period.until > by.at) {
        if !present.iter().any(|old| is_like(old, new)) {
            add(db, new, by)?;
            present.push(new.clone());
        }
    }
    Ok(())
}

fn with_reason<T>(
    db: &Connection,
    by: &Author,
    reason: Option<&str>,
    change: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let before = revision(db)?;
    let value = change()?;
    reason.map_or(Ok(()), |reason| give_reason(db, before, by, reason))?;
    Ok(value)
}

fn add(db: &Connection, limit: &Limit, by: &Author) -> Result<LimitId> {
    check(db, limit, by.at)?;
    let Limit { ceiling, group, period, hours, above_price, above_carbon, is_observed, .. } = limit;
    // Not by a sequence, which in PostgreSQL would count the rehearsal of a site file too.
    let id: u64 = db.query_value("SELECT coalesce(max(number), 0) + 1 FROM limits", [])?;
    db.run(
        "INSERT INTO limits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        params![
            id,
            ceiling.watts(),
            group.as_ref().map(ToString::to_string),
            Int(period.since),
            Int(period.until),
            hours.as_ref().map(ToString::to_string),
            above_price.as_ref().map(ToString::to_string),
            above_carbon.as_ref().map(ToString::to_string),
            *is_observed,
            Int(by.at),
        ],
    )?;
    log(db, by, &format!("set limit {id}: {}", in_words(limit)))?;
    Ok(LimitId(id))
}

fn remove(db: &Connection, limit: &Limit, by: &Author) -> Result<()> {
    db.run("UPDATE limits SET removed = ? WHERE number = ?", params![Int(by.at), limit.id.0])?;
    log(db, by, &format!("removed limit {}: {}", limit.id.0, in_words(limit)))
}

fn check(db: &Connection, limit: &Limit, now: Timestamp) -> Result<()> {
    let refuse = |cause: String| Err(LedgerError::Refused(cause));
    let Period { since, until } = limit.period;
    if since >= until {
        return refuse(format!("a limit from {since} cannot end at {until}: give a later end"));
    }
    if current(db, now)?.len() >= MAX_LIMITS {
        return refuse(format!("there are {MAX_LIMITS} limits, which is the most: remove some"));
    }
    let stays = groups::memberships(db)?;
    if let Some(group) = &limit.group
        && !stays.iter().any(|stay| stay.is_current() && stay.group == *group)
    {
        return refuse(format!("there is no group {group}: see `roost group list`"));
    }
    let (groups, controls) = (Groups::from_iter(stays), controls::all(db)?);
    let mut covered = nodes::in_service(db)?;
    covered.retain(|node| limit.group.iter().all(|it| groups.of(&node.name).contains(it)));
    let asleep = covered.iter().filter_map(|node| controls.get(&node.name)?.asleep_watts);
    let asleep: f64 = asleep.map(|watts| watts.get()).sum();
    if limit.ceiling.watts() < asleep {
        let (ceiling, scope) = (limit.ceiling, scope(limit.group.as_ref()));
        return refuse(format!(
            "{ceiling} is below the {} W that {scope} draws with every node asleep: give a \
             higher limit, in watts or as in 90kW",
            asleep.ceil()
        ));
    }
    Ok(())
}

fn scope(group: Option<&GroupName>) -> String {
    group.map_or("the pool".to_owned(), |group| format!("group {group}"))
}

fn in_words(limit: &Limit) -> String {
    let mut words = format!("{} for {}", limit.ceiling, scope(limit.group.as_ref()));
    let Period { since, until } = limit.period;
    let parts = [
        (since != Timestamp::MIN).then(|| format!("from {since}")),
        (until != Timestamp::MAX).then(|| format!("until {until}")),
        limit.hours.as_ref().map(ToString::to_string),
        limit.above_price.map(|price| format!("while a kWh costs over {price}")),
        limit.above_carbon.map(|grams| format!("while a kWh emits over {grams} g")),
        limit.is_observed.then(|| "only observed".to_owned()),
    ];
    for part in parts.into_iter().flatten() {
        let _ = write!(words, ", {part}");
    }
    words
}
