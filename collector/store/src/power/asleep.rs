//! Time asleep: its energy until the agent reports it, and what it saved.

use roost_core::accounts::silence_limit;
use roost_core::power::{Saving, Sleep};
use roost_model::{NodeName, Period, Timestamp, Watts};

use crate::accounts::Snapshot;
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Node, params};

pub(super) fn store(db: &Connection, node: &NodeName, sleep: &Sleep) -> Result<()> {
    let (since, until) = (Int(sleep.since), sleep.until.map(Int));
    let (asleep, idle) = (sleep.asleep_watts.get(), sleep.idle_watts.get());
    db.send(
        "INSERT INTO sleeps SELECT id, ?1, ?2, ?3, ?4 FROM nodes WHERE name = ?5
         ON CONFLICT (node, since) DO UPDATE SET until = ?2, asleep_watts = ?3, idle_watts = ?4",
        params![since, until, asleep, idle, node.as_str()],
    )
}

fn read(row: &Row<'_>) -> sql::Result<Sleep> {
    let watts = |column| Watts::new(row.get(column)?).map_err(sql::Error::unreadable);
    let (since, until) = (int(row, 0)?, maybe(row, 1)?);
    Ok(Sleep { since, until, asleep_watts: watts(2)?, idle_watts: watts(3)? })
}

impl Snapshot<'_> {
    /// The part of `period` in which `node` has been asleep and that its agent has yet to report,
    /// with its draw. It never overlaps a sample, so the agent's own record replaces it exactly.
    pub(crate) fn estimated_sleep(
        &self,
        node: &Node,
        period: Period,
        now: Timestamp,
    ) -> Result<Option<(Period, Watts)>> {
        let sql = "SELECT since, until, asleep_watts, idle_watts FROM sleeps
                   WHERE node = ? ORDER BY since DESC LIMIT 1";
        let sleep = self.db.query_first(sql, [node.id.0], read)?;
        let Some((sleep, sampled)) = sleep.zip(node.sampled) else { return Ok(None) };
        if sleep.until == Some(sleep.since) {
            return Ok(None);
        }
        // Samples are labelled by the node's clock.
        let skew = node.skew_micros.unwrap_or(0);
        let label = |time: Timestamp| Timestamp::from_micros(time.micros().saturating_add(skew));
        let (began, ended) = (label(sleep.since), label(sleep.until.unwrap_or(now).min(now)));
        let is_seamless = began.since(sampled.until) <= silence_limit(node.interval());
        let unreported = Period::new(if is_seamless { sampled.until } else { began }, ended);
        Ok(unreported.overlap(period).map(|part| (part, sleep.asleep_watts)))
    }

    /// What each node that slept in `period` saved by it, in order of name.
    pub fn savings(&self, period: Period, now: Timestamp) -> Result<Vec<(&Node, Saving)>> {
        let mut query = self.db.prepare(
            "SELECT since, until, asleep_watts, idle_watts FROM sleeps
             WHERE node = ? AND since < ? AND (until IS NULL OR until > ?)",
        )?;
        let mut savings = Vec::new();
        for node in &self.nodes {
            let (pue, mut saving) = (self.pue.of(&node.name), Saving::default());
            let bounds = params![node.id.0, Int(period.until), Int(period.since)];
            for sleep in query.query_map(bounds, read)? {
                saving.add_sleep(&sleep?, period, &pue, self.pricing(), now);
            }
            savings.extend((!saving.saved.metered.is_zero()).then_some((node, saving)));
        }
        Ok(savings)
    }
}
