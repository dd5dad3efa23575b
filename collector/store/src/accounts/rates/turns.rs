//! Shares each service's rate limit among all the programs that use the ledger.

use std::time::Duration;

use roost_core::accounts::feed::RateLimit;
use roost_model::Timestamp;

use crate::columns::{Int, int};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

/// A longer wait comes of a clock that was wrong, or of a service that asks too much.
const LONGEST_WAIT: Duration = Duration::from_secs(6 * 3600);

/// How far ahead of now the end of the rest may lie while a request is still allowed.
fn slack(limit: &RateLimit) -> Duration {
    limit.spacing * limit.burst.saturating_sub(1)
}

fn rested_at(db: &Connection, limit: &RateLimit, now: Timestamp) -> Result<Timestamp> {
    let sql = "SELECT rested_at FROM service_turns WHERE service = ? AND address = ?";
    let stored: Option<Timestamp> =
        db.query_first(sql, [limit.service.name(), &limit.address], |row| int(row, 0))?;
    let is_sound = |time: &Timestamp| *time <= now + LONGEST_WAIT + slack(limit);
    Ok(stored.filter(is_sound).unwrap_or(now).max(now))
}

fn set(db: &Connection, limit: &RateLimit, rested_at: Timestamp) -> Result<()> {
    let sql = "INSERT INTO service_turns VALUES (?, ?, ?)
               ON CONFLICT (service, address) DO UPDATE SET rested_at = excluded.rested_at";
    db.run(sql, params![limit.service.name(), limit.address, Int(rested_at)])
}

impl Ledger {
    /// Counts a request to the service, or gives the time that must pass before it may be made.
    pub fn take_turn(&mut self, limit: &RateLimit, now: Timestamp) -> Result<Option<Duration>> {
        self.transact(|tx| {
            let rested_at = rested_at(tx, limit, now)?;
            match rested_at.since(now + slack(limit)) {
                Duration::ZERO => set(tx, limit, rested_at + limit.spacing).map(|()| None),
                wait => Ok(Some(wait)),
            }
        })
    }

    /// Gives nobody a turn until `pause` has passed, as the service has asked.
    pub fn pause_turns(
        &mut self,
        limit: &RateLimit,
        now: Timestamp,
        pause: Duration,
    ) -> Result<()> {
        let asked = now + pause.min(LONGEST_WAIT) + slack(limit);
        self.transact(|tx| set(tx, limit, rested_at(tx, limit, now)?.max(asked)))
    }
}
