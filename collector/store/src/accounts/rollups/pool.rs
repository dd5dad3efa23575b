//! The whole pool's energy by date, and the daily sums from which a year of it is read at once.
//!
//! A day's sum is passed over once its terms are not the ledger's, and deleted when a node's
//! energy in that day changes.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::Date;
use roost_core::accounts::{Audit, Filter, Grouping, Key, NodeAudit, Totals};
use roost_model::{Period, Timestamp};
use roost_terms::Calendar;
use serde::de::DeserializeOwned;

use super::stored::{HORIZON, SETTLING, pack, unpack};
use crate::Check;
use crate::accounts::Snapshot;
use crate::accounts::reader::NodeReader;
use crate::columns::Int;
use crate::error::Result;
use crate::{Ledger, params};

/// What each node's samples give for some time, by the node's id.
type ByNode = Vec<(i64, NodeAudit)>;

fn of_all(nodes: &ByNode) -> Audit {
    nodes.iter().map(|(_, node)| node.audit).sum()
}

impl Ledger {
    /// Sums the latest day that has ended by `now` and has no sum. Says whether there was one.
    /// Ingest goes on while it counts.
    pub fn mend_pool_days(&mut self, now: Timestamp) -> Result<bool> {
        let Some(day) = self.snapshot()?.day_to_sum(now)? else { return Ok(false) };
        let (since, until) = (Int(day.since), Int(day.until));
        // Energy that arrives from here on deletes this row, so the count then finds none to fill.
        let sql = "INSERT INTO pool_days (since, until, terms) VALUES (?, ?, 0)
                   ON CONFLICT (until, since) DO UPDATE SET packed = NULL";
        self.run_alone(sql, params![since, until])?;
        let snapshot = self.snapshot()?;
        let (terms, nodes) = (snapshot.terms(day), snapshot.metered_by_node(day)?);
        drop(snapshot);
        let sql =
            "UPDATE pool_days SET terms = ?, packed = ?, nodes = ? WHERE since = ? AND until = ?";
        self.run_alone(
            sql,
            params![Int(terms), pack(&of_all(&nodes)), pack(&nodes), since, until],
        )?;
        Ok(true)
    }
}

impl Snapshot<'_> {
    /// All that the report by node adds up, for each day, month or year with a part in `period`.
    /// `None` for a caller who may see only some of the attempts.
    pub fn pool_by_date(
        &self,
        calendar: Calendar,
        period: Period,
        now: Timestamp,
    ) -> Result<Option<BTreeMap<Date, Audit>>> {
        if !self.visible.admits_all() {
            return Ok(None);
        }
        let mut pool = self.nodes_by_date(calendar, period, now)?;
        let zone = self.time_zone().clone();
        let mut imported = Totals::new(Grouping::Calendar(calendar), period, zone);
        self.add_up_imported(&mut imported, &Filter::default())?;
        for (key, total) in imported.into_rows() {
            if let Key::Date(date) = key {
                *pool.entry(date).or_default() += total.audit;
            }
        }
        Ok(Some(pool))
    }

    fn nodes_by_date(
        &self,
        calendar: Calendar,
        period: Period,
        now: Timestamp,
    ) -> Result<BTreeMap<Date, Audit>> {
        let nodes = self.accountable(period, now)?;
        let Some(all) = nodes.iter().map(|&(_, extent, _)| extent).reduce(Period::hull) else {
            return Ok(BTreeMap::new());
        };
        let sleepers: Vec<_> = (nodes.iter())
            .filter_map(|&(node, _, asleep)| Some((self.pue.of(&node.name), asleep?)))
            .collect();
        let mut pool = BTreeMap::new();
        for (date, whole) in calendar.covering(all.since, all.until, self.time_zone()) {
            let Some(part) = whole.overlap(period) else { continue };
            let mut estimate = NodeAudit::default();
            for (pue, (asleep, watts)) in &sleepers {
                let Some(asleep) = asleep.overlap(part) else { continue };
                for (steady, factors) in self.pricing.steady_parts(pue, asleep) {
                    estimate.add_sleep(factors, steady, *watts);
                }
            }
            let mut sum = self.metered_by_days(part)?;
            sum += estimate.audit;
            let extents = nodes.iter().filter_map(|(_, extent, _)| extent.overlap(part));
            let due: Duration = extents.map(Period::length).sum();
            pool.insert(date, sum.lasting(due.max(sum.metered)));
        }
        Ok(pool)
    }

    /// The same as [`Self::metered`], from the days' sums where they stand.
    fn metered_by_days(&self, period: Period) -> Result<Audit> {
        let (mut sum, mut since) = (Audit::default(), period.since);
        for day in self.dates(Calendar::Day, Some(period)) {
            if let Some(stored) = self.pool_day(day)?.filter(|_| period.hull(day) == period) {
                sum += self.metered(Period::new(since, day.since))?;
                sum += stored;
                since = day.until;
            }
        }
        sum += self.metered(Period::new(since, period.until))?;
        Ok(sum)
    }

    /// What the nodes' samples give for `period`.
    fn metered(&self, period: Period) -> Result<Audit> {
        Ok(of_all(&self.metered_by_node(period)?))
    }

    fn metered_by_node(&self, period: Period) -> Result<ByNode> {
        let mut all = ByNode::new();
        for node in &self.nodes {
            if node.sampled.is_some_and(|sampled| sampled.overlap(period).is_some()) {
                all.push((
                    node.id.0,
                    NodeReader::new(self, node, period).audit(&[period], None)?[0],
                ));
            }
        }
        all.retain(|(_, audit)| *audit != NodeAudit::default());
        all.sort_unstable_by_key(|&(id, _)| id);
        Ok(all)
    }

    /// Visits the nodes' sums of each day inside `period` that has them, in order.
    pub(crate) fn each_day_by_node(
        &self,
        period: Period,
        mut visit: impl FnMut(Period, ByNode),
    ) -> Result<()> {
        for day in self.dates(Calendar::Day, self.sampled().and_then(|all| all.overlap(period))) {
            if period.hull(day) == period
                && let Some(nodes) = self.day_by_node(day)?
            {
                visit(day, nodes);
            }
        }
        Ok(())
    }

    fn day_by_node(&self, day: Period) -> Result<Option<ByNode>> {
        let sql = "SELECT nodes FROM pool_days
                   WHERE since = ? AND until = ? AND terms = ? AND packed IS NOT NULL";
        self.stored_sum(sql, day)
    }

    fn pool_day(&self, day: Period) -> Result<Option<Audit>> {
        let sql = "SELECT packed FROM pool_days WHERE since = ? AND until = ? AND terms = ?";
        self.stored_sum(sql, day)
    }

    fn stored_sum<T: DeserializeOwned>(&self, sql: &str, day: Period) -> Result<Option<T>> {
        let key = params![Int(day.since), Int(day.until), Int(self.terms(day))];
        let packed = self.db.query_first(sql, key, |row| row.get::<Option<Vec<u8>>>(0))?;
        Ok(packed.flatten().and_then(|packed| unpack(&packed)))
    }

    fn sampled(&self) -> Option<Period> {
        self.nodes.iter().filter_map(|node| node.sampled).reduce(Period::hull)
    }

    fn day_to_sum(&self, now: Timestamp) -> Result<Option<Period>> {
        let past = Period::new(now - HORIZON, now - SETTLING);
        let days = self.dates(Calendar::Day, self.sampled().and_then(|all| all.overlap(past)));
        for day in days.filter(|day| day.until <= past.until).collect::<Vec<_>>().into_iter().rev()
        {
            if self.pool_day(day)?.is_none() {
                return Ok(Some(day));
            }
        }
        Ok(None)
    }

    /// Compares each day's sum that a report would use with the nodes' energy.
    pub(super) fn check_pool_days(&self, check: &mut Check) -> Result<()> {
        for day in self.dates(Calendar::Day, self.sampled()) {
            if let Some(stored) = self.pool_day(day)? {
                let nodes = self.metered_by_node(day)?;
                check.note(
                    stored == of_all(&nodes) && self.day_by_node(day)? == Some(nodes),
                    || {
                        format!(
                            "the pool's sum from {} to {} differs from its nodes'",
                            day.since, day.until
                        )
                    },
                );
            }
        }
        Ok(())
    }
}
