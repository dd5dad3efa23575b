//! Rechecks the ledger: the file, conservation, the sums against the raw samples, and statements.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use roost_core::{Metered, Period};
use roost_model::{Energy, NodeName, Split, Timestamp};

use crate::columns::{int, text};
use crate::error::Result;
use crate::sql::{self};
use crate::{Node, Snapshot, StoreError, energy};

/// Enough to see the pattern in a ledger that is damaged throughout.
const MAX_FAULTS_KEPT: usize = 100;

/// The result of one kind of check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: &'static str,
    pub checked: u64,
    pub failed: u64,
    /// The first of the failures.
    pub faults: Vec<String>,
}

impl Check {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, checked: 0, failed: 0, faults: Vec::new() }
    }

    pub(crate) fn note(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        self.checked += 1;
        self.failed += u64::from(!holds);
        if !holds && self.faults.len() < MAX_FAULTS_KEPT {
            self.faults.push(fault());
        }
    }
}

/// Records of one node that were passed over for one reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejected {
    pub node: NodeName,
    pub reason: String,
    pub records: u64,
    pub last_at: Timestamp,
}

impl Snapshot<'_> {
    pub fn verify(&self) -> Result<Vec<Check>> {
        let mut sums = ["conservation", "attempt-sums", "raw-samples"].map(Check::new);
        for node in &self.nodes {
            self.check_node(node, &mut sums)?;
        }
        Ok([self.check_file()?].into_iter().chain(sums).chain([self.check_statements()?]).collect())
    }

    pub fn rejected(&self) -> Result<Vec<Rejected>> {
        let mut query = self.db.prepare(
            "SELECT name, reason, records, last_at FROM rejections JOIN nodes ON id = node
             ORDER BY name, reason",
        )?;
        let rejected = query.query_map([], |row| {
            let (node, reason) = (text(row, 0)?, row.get(1)?);
            Ok(Rejected { node, reason, records: row.get(2)?, last_at: int(row, 3)? })
        })?;
        Ok(rejected.collect::<sql::Result<_>>()?)
    }

    fn check_file(&self) -> Result<Check> {
        let mut check = Check::new("file");
        // PostgreSQL looks after its own files, and enforces every reference.
        if self.db.sqlite().is_none() {
            return Ok(check);
        }
        let mut query = self.db.prepare(
            "SELECT integrity_check FROM pragma_integrity_check UNION ALL
             SELECT 'a row of ' || \"table\" || ' refers to a missing row of ' || parent
             FROM pragma_foreign_key_check",
        )?;
        for finding in query.query_map([], |row| row.get::<String>(0))? {
            let finding = finding?;
            check.note(finding == "ok", || finding.clone());
        }
        Ok(check)
    }

    fn check_node(&self, node: &Node, [conserved, summed, raw]: &mut [Check; 3]) -> Result<()> {
        let mut quarters = self.db.prepare(
            "SELECT quarter FROM node_energy WHERE node = ?1
             UNION SELECT quarter FROM attempt_energy WHERE node = ?1
             UNION SELECT started - started % 900000000 FROM spans WHERE node = ?1
             ORDER BY 1",
        )?;
        let mut unbalanced = self.db.prepare(
            "SELECT 1 FROM node_energy
             WHERE node = ? AND quarter = ? AND jobs + idle + other + sleep != total",
        )?;
        for start in quarters.query_map([node.id.0], |row| int::<Timestamp>(row, 0))? {
            let start = start?;
            let fault = |what: &str| format!("{}, quarter-hour from {start}: {what}", node.name);
            conserved.note(!unbalanced.exists([node.id.0, start.micros()])?, || {
                fault("jobs, idle, other and sleep do not add up to the node's energy")
            });
            let quarter = match energy::quarter(&self.db, node.id, start) {
                Err(StoreError::Damaged(cause)) => {
                    raw.note(false, || fault(&cause));
                    continue;
                }
                result => result?,
            };
            let Metered { node: parts, attempts } = &quarter.sums;
            let jobs: Energy = parts.iter().map(|piece| piece.usage.jobs).sum();
            let shares = attempts.iter().map(|(_, piece)| piece.usage.charged(Split::Share));
            summed.note(jobs == shares.sum(), || {
                fault("the attempts do not add up to the node's job energy")
            });
            if !quarter.spans.is_empty() {
                raw.note(same_sums(&quarter.raw(Period::ALL), &quarter.sums), || {
                    fault("the stored sums differ from the raw samples")
                });
            }
        }
        Ok(())
    }
}

fn same_sums(a: &Metered, b: &Metered) -> bool {
    let node = |all: &Metered| sums(all.node.iter().map(|piece| (piece.quality, piece.usage)));
    let attempts = |all: &Metered| {
        sums(all.attempts.iter().map(|(id, piece)| ((*id, piece.quality), piece.usage)))
    };
    node(a) == node(b) && attempts(a) == attempts(b)
}

fn sums<K: Ord, U: AddAssign + Default>(parts: impl Iterator<Item = (K, U)>) -> BTreeMap<K, U> {
    let mut sums = BTreeMap::<K, U>::new();
    parts.for_each(|(key, usage)| *sums.entry(key).or_default() += usage);
    sums
}
