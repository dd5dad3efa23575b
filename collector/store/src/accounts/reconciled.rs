//! Notes which closed months need not be read again to find a draft's adjustments.
//!
//! Closing a month works every closed month out again and bills the differences, so that nothing
//! is then due for any of them. That stays so for a month until its records or its terms change.
//! Whatever writes a record calls [`forget`], which deletes the notes of the months that it touches.
//! The terms are hashed into the note, and compared when it is read.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use ring::rand::{SystemRandom, generate};
use roost_core::accounts::{CostCentres, Rollup};
use roost_model::{Period, Split, Timestamp};
use roost_terms::Month;

use super::closed::open_period;
use super::{Snapshot, groups};
use crate::columns::{Int, maybe};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params, settings};

/// Tells one closing's notes from another's.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

/// Call it before the months are read. A record that arrives from here on deletes its month's row,
/// so that [`finish`] then finds none to fill.
pub(super) fn begin(
    ledger: &mut Ledger,
    month: Month,
    closed: &[(Month, Period)],
) -> Result<Ticket> {
    let random = generate(&SystemRandom::new()).expect("the system has random numbers");
    let ticket = u64::from_ne_bytes(random.expose());
    let new = open_period(month, &ledger.time_zone()?, closed);
    ledger.transact(|tx| {
        for &(month, period) in closed.iter().chain([&(month, new)]) {
            // A sample from any moment of an imported attempt takes the place of all of it.
            let Period { since, until } = imported(tx, period)?.map_or(period, |it| it.hull(period));
            let sql = "INSERT INTO reconciled_months (month, since, until, ticket)
                       VALUES (?, ?, ?, ?) ON CONFLICT (month) DO UPDATE SET
                           since = excluded.since, until = excluded.until, ticket = excluded.ticket";
            tx.send(sql, params![month.to_string(), Int(since), Int(until), Int(ticket)])?;
        }
        Ok(Ticket(ticket))
    })
}

/// Call it with the new statement, and each month's [`Snapshot::terms_of`] as they were read.
pub(super) fn finish(
    db: &Connection,
    Ticket(ticket): Ticket,
    months: impl Iterator<Item = (Month, u64)>,
) -> Result<()> {
    let last = last_digest(db)?;
    for (month, terms) in months {
        let sql = "UPDATE reconciled_months SET terms = ? WHERE month = ? AND ticket = ?";
        db.send(sql, params![Int(sealed(terms, &last)), month.to_string(), Int(ticket)])?;
    }
    Ok(())
}

/// From the first start to the last end of the imported attempts that have a part in `period`.
fn imported(db: &Connection, period: Period) -> Result<Option<Period>> {
    let sql = "SELECT min(started), max(coalesce(ended, started))
               FROM recorded_attempts INDEXED BY imported_attempts
               WHERE coalesce(ended, started) >= ? AND started < ? AND is_imported = 1";
    let edges = db.query_row(sql, [Int(period.since), Int(period.until)], |row| {
        Ok(maybe(row, 0)?.zip(maybe(row, 1)?))
    })?;
    Ok(edges.map(|(since, until)| Period::new(since, until)))
}

fn last_digest(db: &Connection) -> Result<Option<String>> {
    db.query_first("SELECT digest FROM statements ORDER BY month DESC LIMIT 1", [], |row| {
        row.get(0)
    })
}

/// A note holds only while the statement that billed the differences is the last closed one.
fn sealed(terms: u64, last_digest: &Option<String>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (terms, last_digest, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    hasher.finish()
}

impl Snapshot<'_> {
    /// Those of the `closed` months for which nothing is due.
    pub(super) fn reconciled(
        &self,
        closed: &[(Month, Period)],
        centres: &CostCentres,
        now: Timestamp,
    ) -> Result<BTreeSet<Month>> {
        let (last, mut months) = (last_digest(&self.db)?, BTreeSet::new());
        for (&(month, _), terms) in closed.iter().zip(self.terms_of(closed, centres, now)?) {
            let sql = "SELECT 1 FROM reconciled_months WHERE month = ? AND terms = ?";
            let key = params![month.to_string(), Int(sealed(terms, &last))];
            months.extend(self.db.exists(sql, key)?.then_some(month));
        }
        Ok(months)
    }

    /// For each month, a hash of all but its records that decides its charges.
    pub(super) fn terms_of(
        &self,
        months: &[(Month, Period)],
        centres: &CostCentres,
        now: Timestamp,
    ) -> Result<Vec<u64>> {
        let Some(all) = months.iter().map(|&(_, period)| period).reduce(Period::hull) else {
            return Ok(Vec::new());
        };
        let mut asleep = Vec::new();
        for node in &self.nodes {
            if node.sampled.is_some_and(|sampled| sampled.until < all.until) {
                asleep.extend(self.estimated_sleep(node, all, now)?.map(|one| (&node.name, one)));
            }
        }
        let members = match settings::get::<String>(&self.db, super::groups::IDLE_BY_GROUP)? {
            Some(_) => groups::memberships(&self.db)?,
            None => Vec::new(),
        };
        let mut directory = DefaultHasher::new();
        for node in &self.nodes {
            let machine = node.facts.as_ref().and_then(|facts| facts.machine.as_deref());
            (node.name.as_str(), machine).hash(&mut directory);
            let interfaces = node.facts.iter().flat_map(|facts| &facts.interfaces);
            interfaces.flat_map(|one| &one.networks).for_each(|(at, _)| at.hash(&mut directory));
        }
        let terms = |&(_, period): &(Month, Period)| {
            let mut hasher = DefaultHasher::new();
            Rollup::terms(period, &self.pricing, &self.pue, Split::Share).hash(&mut hasher);
            let currency = self.pricing.currency.map(|currency| currency.to_string());
            (period.since, period.until, currency).hash(&mut hasher);
            centres.hash_during(period, &mut hasher);
            for node in &self.nodes {
                if node.sampled.is_some_and(|sampled| sampled.since < period.until) {
                    (node.id.0, node.name.as_str()).hash(&mut hasher);
                }
            }
            for (name, (extent, watts)) in &asleep {
                if let Some(Period { since, until }) = extent.overlap(period) {
                    (name.as_str(), since, until, watts.get().to_bits()).hash(&mut hasher);
                }
            }
            for stay in
                members.iter().filter(|stay| stay.period.since.quarter_hour() < period.until)
            {
                let edges = (stay.period.since, stay.period.until.min(period.until));
                (stay.group.as_str(), stay.member.as_str(), edges).hash(&mut hasher);
            }
            // An imported attempt takes the PUE of the enrolled node that its machine is found to be.
            let sql = "SELECT 1 FROM recorded_attempts INDEXED BY imported_attempts
                       WHERE coalesce(ended, started) >= ? AND started < ? AND is_imported = 1
                       LIMIT 1";
            if self.db.exists(sql, [Int(period.since), Int(period.until)])? {
                directory.finish().hash(&mut hasher);
            }
            Ok(hasher.finish())
        };
        months.iter().map(terms).collect()
    }
}
