//! Where agreements meet power limits: what quotes allow for, and which nodes are slowed last.

use std::collections::{BTreeMap, BTreeSet};

use roost_core::power::Limit;
use roost_model::{NodeName, Timestamp};
use roost_terms::agreement::{AgreementId, Priority};

use super::AgreementBook;
use crate::columns::text;
use crate::error::Result;
use crate::power::{ModelCurve, curves, limits};

impl AgreementBook<'_> {
    /// Those that have neither ended by `now` nor been removed.
    pub fn limits(&self, now: Timestamp) -> Result<Vec<Limit>> {
        limits::current(&self.db, now)
    }

    /// By hardware model.
    pub fn clock_curves(&self) -> Result<BTreeMap<String, ModelCurve>> {
        curves::all(&self.db)
    }

    /// The nodes that run a job whose agreement has the `highest` priority.
    pub(crate) fn urgent_nodes(&self) -> Result<BTreeSet<NodeName>> {
        // A schedd may have used a cluster's number before, and the latest use is the one running.
        let sql = "SELECT DISTINCT clusters.agreement, nodes.name
                   FROM attempts JOIN nodes ON nodes.id = attempts.node
                       JOIN clusters ON clusters.cluster = attempts.cluster
                           AND clusters.schedd = attempts.schedd
                   WHERE rolled = 0 AND ended IS NULL AND NOT EXISTS (
                       SELECT 1 FROM clusters AS later
                       WHERE later.cluster = clusters.cluster AND later.schedd = clusters.schedd
                           AND later.submitted > clusters.submitted)";
        let mut running = BTreeMap::<AgreementId, Vec<NodeName>>::new();
        self.db.each_row(sql, [], |row| {
            running.entry(AgreementId::from_number(row.get(0)?)).or_default().push(text(row, 1)?);
            Ok(())
        })?;
        let mut urgent = BTreeSet::new();
        for (id, nodes) in running {
            if self
                .agreement(id)?
                .is_some_and(|it| it.submission.terms.priority == Priority::Highest)
            {
                urgent.extend(nodes);
            }
        }
        Ok(urgent)
    }
}
