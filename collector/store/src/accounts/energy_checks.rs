//! Rechecks each node's quarter-hours: conservation, and the sums against the raw samples.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use roost_core::accounts::{Metered, Quarter};
use roost_model::{Energy, Period, Timestamp};

use super::energy::Sums;
use crate::Check;
use crate::accounts::{Snapshot, samples};
use crate::columns::{Int, int};
use crate::error::Result;
use crate::{LedgerError, NodeId, sql};

impl Snapshot<'_> {
    pub(crate) fn check_energy(&self) -> Result<[Check; 2]> {
        let [mut conserved, mut raw] = ["conservation", "raw-samples"].map(Check::new);
        let fault = |node, start: Timestamp, what: &str| {
            let name = self.node(node).map_or("an unknown node", |node| node.name.as_str());
            format!("{name}, quarter-hour from {start}: {what}")
        };
        let (aged_until, mut sampled) = (samples::aged_until(&self.db)?, self.sampled_quarters()?);
        let sql = "SELECT node, quarter, total, pieces FROM energy";
        self.db.each_row(sql, [], |row| {
            let (node, start) = (NodeId(row.get(0)?), int(row, 1)?);
            let sums = Sums::unpack(start, int(row, 2)?, &row.get::<Vec<u8>>(3)?);
            conserved.note(sums.is_ok_and(|sums| is_conserved(&sums)), || {
                fault(node, start, "its attempts, idle, other and sleep are not the node's energy")
            });
            if start >= aged_until {
                sampled.insert((node, start));
            }
            Ok(())
        })?;
        for (node, start) in sampled {
            let cause = match super::energy::quarter(&self.db, node, start) {
                Ok(quarter) if agrees(&quarter, start < aged_until) => None,
                Ok(_) => Some("the stored sums differ from the raw samples".to_owned()),
                Err(LedgerError::Damaged(cause)) => Some(cause),
                Err(error) => return Err(error),
            };
            raw.note(cause.is_none(), || fault(node, start, cause.as_deref().unwrap_or_default()));
        }
        Ok([conserved, raw])
    }

    fn sampled_quarters(&self) -> Result<BTreeSet<(NodeId, Timestamp)>> {
        let sql = "SELECT node, quarter FROM samples UNION SELECT node, quarter FROM kept_samples
                   UNION SELECT node, open_quarter FROM streams WHERE open_quarter >= ?";
        let key = |row: &sql::Row<'_>| Ok((NodeId(row.get(0)?), int(row, 1)?));
        self.db.query_all(sql, [Int(Timestamp::MIN)], key)
    }
}

fn is_conserved(Sums { total, pieces, .. }: &Sums) -> bool {
    let has_node = |quality| pieces.node.iter().any(|piece| piece.quality == quality);
    energy(pieces) == *total && pieces.attempts.iter().all(|(_, piece)| has_node(piece.quality))
}

fn energy(metered: &Metered) -> Energy {
    metered.node.iter().map(|piece| piece.usage.total()).sum()
}

/// Samples that came after their quarter-hour had aged are only a part of it.
fn agrees(quarter: &Quarter, is_aged: bool) -> bool {
    let raw = quarter.raw(Period::ALL);
    let node = |all: &Metered| sums(all.node.iter().map(|piece| (piece.quality, piece.usage)));
    let attempts = |all: &Metered| {
        sums(all.attempts.iter().map(|(id, piece)| ((*id, piece.quality), piece.usage)))
    };
    is_aged && energy(&raw) < energy(&quarter.sums)
        || node(&raw) == node(&quarter.sums) && attempts(&raw) == attempts(&quarter.sums)
}

fn sums<K: Ord, U: AddAssign + Default>(parts: impl Iterator<Item = (K, U)>) -> BTreeMap<K, U> {
    let mut sums = BTreeMap::<K, U>::new();
    parts.for_each(|(key, usage)| *sums.entry(key).or_default() += usage);
    sums
}
