//! The services that the collector follows. Each has a series, which grows as figures come.
//!
//! Following and its end are logged as changes. The figures are not, since they come all day.

use roost_core::GroupName;
use roost_core::accounts::feed::{Feed, Polls, Quantity, Source};
use roost_core::accounts::statement::Objection;
use roost_core::accounts::{CHUNK, Firmness, Plan, Pricing, RateRows, RateSetting, Schedule};
use roost_model::{Period, Timestamp};
use roost_terms::{Cash, Co2e, Currency, Unit};

use super::chunks::{self, Packed, Shelf};
use super::write::{add_series, key, name, unit};
use crate::accounts::closed::open_from;
use crate::changes::{Author, log};
use crate::columns::{Int, Text, int, json, maybe, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, params, settings};

const WRITES: &str = "feed_writes";

impl Ledger {
    /// Has the collector follow `source` from `from` on, in place of what it followed for `group`.
    pub fn follow<U: Unit>(
        &mut self,
        (source, from): (&Source, Timestamp),
        group: Option<&GroupName>,
        currency: Option<Currency>,
        by: &Author,
    ) -> Result<()> {
        self.transact(|tx| {
            let (name, unit) = (name::<U>(group), unit::<U>(tx, currency)?);
            stop::<U>(tx, group, by)?;
            let words = source.to_string();
            let series = add_series::<U>(tx, Period::new(from, from), group, Some(&words))?;
            let (source, polls) = (to_json(source), to_json(&Polls::default()));
            let row = params![series, Int(by.at), Int(Timestamp::MAX), source, polls];
            tx.run("INSERT INTO feeds VALUES (?, ?, ?, ?, ?)", row)?;
            log(tx, by, &format!("set the {name} ({unit}) from {from} to follow {words}"))
        })
    }

    /// Stops following. The figures that have come stay.
    pub fn unfollow<U: Unit>(&mut self, group: Option<&GroupName>, by: &Author) -> Result<()> {
        let refusal = || format!("no service is followed for the {}", name::<U>(group));
        self.transact(|tx| match stop::<U>(tx, group, by)? {
            true => Ok(()),
            false => Err(LedgerError::Refused(refusal())),
        })
    }

    /// In the order in which they were made.
    pub fn feeds(&self) -> Result<Vec<Feed>> {
        Ok(all(&self.db)?.into_iter().map(|(_, feed)| feed).collect())
    }

    /// The parts of the open months up to `now` for which `feed` has no settled figure.
    pub fn unsettled<U: Unit>(&self, feed: &Feed, now: Timestamp) -> Result<Vec<Period>> {
        let db = self.db.read()?;
        let open = Period::new(open_from(&db)?, now).overlap(feed.period);
        let Some(((series, _), open)) = find(&db, feed)?.zip(open) else { return Ok(Vec::new()) };
        let (_, rows) = own_rows::<U>(&db, series, open)?;
        let setting = RateSetting { from: rows.span.since, plan: Plan::Series(rows), source: None };
        let parts = Schedule::new(vec![setting]).firmness(open).into_iter();
        Ok(parts.filter(|(_, it)| *it != Firmness::Settled).map(|(part, _)| part).collect())
    }

    /// Gives `feed` the `new` rows that lie in the open months, and names their `source`. Nothing
    /// is kept if it is no longer followed.
    pub fn add_feed_rows<U: Unit>(
        &mut self,
        feed: &Feed,
        new: &RateRows<U>,
        source: &str,
    ) -> Result<()> {
        self.transact(|tx| {
            let Some((mut series, feed)) = find(tx, feed)? else { return Ok(()) };
            let open = Period::new(open_from(tx)?.max(feed.period.since), feed.period.until);
            let new: RateRows<U> = new.rows().filter_map(|row| row.within(open)).collect();
            if new.chunks.is_empty() {
                return Ok(());
            }
            if feed.known_until < open.since {
                series = start_afresh::<U>(tx, (series, &feed), open)?;
            }
            let near = Period::new(new.span.since - CHUNK, new.span.until + CHUNK);
            let (ids, old) = own_rows::<U>(tx, series, near)?;
            let updated = old.updated(&new);
            if updated.chunks == old.chunks {
                return Ok(());
            }
            let sql = "DELETE FROM series_chunks WHERE series = ? AND chunk = ?";
            ids.into_iter().try_for_each(|id| tx.run(sql, [series, id]))?;
            updated.chunks.iter().try_for_each(|chunk| Packed::of(chunk).add_to(tx, series))?;
            chunks::drop_unused(tx)?;
            let sql = "UPDATE rates SET holds_until = max(holds_until, ?), source = ? WHERE id = ?";
            tx.run(sql, params![Int(new.span.until), source, series])?;
            settings::set(tx, WRITES, &(feed_writes(tx)? + 1).to_string())
        })
    }

    /// Records a poll of `feed` that ended `now`, with this `fault` or none.
    pub fn note_poll(&mut self, feed: &Feed, now: Timestamp, fault: Option<String>) -> Result<()> {
        self.transact(|tx| {
            let Some((series, feed)) = find(tx, feed)? else { return Ok(()) };
            let polls = to_json(&feed.polled(now, fault));
            tx.run("UPDATE feeds SET polls = ? WHERE series = ?", params![polls, series])
        })
    }
}

/// A number that rises whenever a feed's figures change.
pub(crate) fn feed_writes(db: &Connection) -> Result<u64> {
    Ok(settings::get(db, WRITES)?.unwrap_or(0))
}

/// Objects if any rate in `period` is a forecast, or has yet to come from a feed.
pub(crate) fn unsettled(
    db: &Connection,
    pricing: &Pricing,
    period: Period,
) -> Result<Option<Objection>> {
    fn first<U: Unit>(
        (schedule, group): (&Schedule<U>, Option<&GroupName>),
        mut feeds: impl Iterator<Item = Feed>,
        period: Period,
    ) -> Option<(String, Timestamp, Firmness)> {
        let followed = feeds.find(|feed| feed.group.as_ref() == group).map(|feed| feed.period);
        schedule.firmness(period).into_iter().find_map(|(part, firmness)| {
            let part = match firmness {
                Firmness::Settled => None,
                Firmness::Forecast => Some(part),
                Firmness::Missing => part.overlap(followed?),
            };
            Some((name::<U>(group), part?.since, firmness))
        })
    }
    let Some(period) = period.overlap(Period::ALL) else { return Ok(None) };
    let feeds = all(db)?;
    let of = |quantity| {
        feeds.iter().map(|(_, feed)| feed.clone()).filter(move |it| it.source.quantity == quantity)
    };
    let groups = pricing.group_tariffs.iter().map(|(group, tariff)| (tariff, Some(group)));
    let tariffs = [(&pricing.tariff, None)].into_iter().chain(groups);
    let found = tariffs.map(|tariff| first::<Cash>(tariff, of(Quantity::Tariff), period));
    let carbon = first::<Co2e>((&pricing.carbon, None), of(Quantity::Carbon), period);
    Ok(Objection::unsettled(found.chain([carbon]).flatten()))
}

/// Each with the id of its series.
fn all(db: &Connection) -> Result<Vec<(i64, Feed)>> {
    // As `Schedule::takeover_of` has it.
    let sql =
        "SELECT series, made, feeds.source, node_group, holds_from, until, holds_until, polls,
                   (SELECT min(flat.holds_from) FROM rates AS flat
                    WHERE flat.kind = own.kind AND flat.base IS NOT NULL
                        AND coalesce(flat.node_group, '') = coalesce(own.node_group, '')
                        AND flat.id > own.id AND flat.holds_from > own.holds_from)
               FROM feeds JOIN rates AS own ON own.id = series ORDER BY made, series";
    db.query_all(sql, [], |row| {
        let until = maybe(row, 8)?.unwrap_or(Timestamp::MAX).min(int(row, 5)?);
        let feed = Feed {
            made: int(row, 1)?,
            source: json(row, 2)?,
            group: row.get::<Option<Text<GroupName>>>(3)?.map(|group| group.0),
            period: Period::new(int(row, 4)?, until),
            known_until: int(row, 6)?,
            polls: json(row, 7)?,
        };
        Ok((row.get(0)?, feed))
    })
}

/// `feed` as it stands now, if it is still followed.
fn find(db: &Connection, feed: &Feed) -> Result<Option<(i64, Feed)>> {
    Ok(all(db)?.into_iter().find(|(_, other)| other.is(feed)))
}

/// The chunks of `series` that reach into `period`, by their ids and as rows.
fn own_rows<U: Unit>(
    db: &Connection,
    series: i64,
    period: Period,
) -> Result<(Vec<i64>, RateRows<U>)> {
    let shelf = Shelf::<U>::read(db)?;
    let own = shelf.of(series).iter();
    let own = own.filter(|(_, chunk)| chunk.summary.period.overlap(period).is_some());
    chunks::read_rows(db, own.clone())?;
    let rows = own.clone().flat_map(|(_, chunk)| chunk.rows()).copied().collect();
    Ok((own.map(|(id, _)| *id).collect(), rows))
}

/// Moves `feed` to a new series for the `open` months. Its own ended in a month that has been
/// closed since, and would hide the rate at which the rest was billed if it grew across it.
fn start_afresh<U: Unit>(db: &Connection, (old, feed): (i64, &Feed), open: Period) -> Result<i64> {
    let new = add_series::<U>(db, Period::new(open.since, open.since), feed.group.as_ref(), None)?;
    let sql = "UPDATE feeds SET series = ?, until = ? WHERE series = ?";
    db.run(sql, params![new, Int(open.until), old])?;
    drop_if_empty(db, old)?;
    Ok(new)
}

fn drop_if_empty(db: &Connection, series: i64) -> Result<()> {
    db.run("DELETE FROM rates WHERE id = ? AND holds_until = holds_from", [series])
}

/// False if nothing was followed.
fn stop<U: Unit>(db: &Connection, group: Option<&GroupName>, by: &Author) -> Result<bool> {
    let sql = "SELECT series, feeds.source FROM feeds JOIN rates ON id = series
               WHERE kind = ? AND coalesce(node_group, '') = ?";
    let followed: Option<(i64, Source)> =
        db.query_first(sql, [U::NAME, key(group)], |row| Ok((row.get(0)?, json(row, 1)?)))?;
    let Some((series, source)) = followed else { return Ok(false) };
    db.run("DELETE FROM feeds WHERE series = ?", [series])?;
    drop_if_empty(db, series)?;
    log(db, by, &format!("stopped following {source} for the {}", name::<U>(group)))?;
    Ok(true)
}
