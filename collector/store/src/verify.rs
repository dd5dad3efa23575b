//! Rechecks the ledger: its file, its sums, its statements and its logs of events.

use roost_model::{NodeName, Timestamp};
use roost_terms::agreement::AgreementId;

use crate::accounts::Snapshot;
use crate::columns::{int, text};
use crate::error::Result;
use crate::sql;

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
        let [conserved, raw] = self.check_energy()?;
        Ok(vec![
            self.check_file()?,
            conserved,
            raw,
            self.check_rollups()?,
            self.check_statements()?,
            self.check_agreements()?,
            self.check_events()?,
            self.check_imports()?,
        ])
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

    /// Rows of these logs are only ever added, and numbered as they are, so a hole shows a loss.
    fn check_events(&self) -> Result<Check> {
        let mut check = Check::new("events");
        let mut query = self.db.prepare(
            "SELECT submissions.agreement, count(id), count(place), coalesce(max(place) + 1, 0)
             FROM submissions
                 LEFT JOIN agreement_events ON agreement_events.agreement = submissions.agreement
             GROUP BY submissions.agreement, negotiation",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let agreement = AgreementId::from_number(row.get(0)?);
            let is_whole = row.get::<i64>(1)? > 0 && row.get::<i64>(2)? == row.get::<i64>(3)?;
            check.note(is_whole, || format!("events of agreement {agreement} are missing"));
        }
        let mut query = self.db.prepare(
            "SELECT name, count(*), max(version) FROM relationships GROUP BY name ORDER BY name",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (name, is_whole) =
                (row.get::<String>(0)?, row.get::<i64>(1)? == row.get::<i64>(2)?);
            check.note(is_whole, || format!("versions of relationship {name} are missing"));
        }
        Ok(check)
    }

    fn check_file(&self) -> Result<Check> {
        let mut check = Check::new("file");
        // PostgreSQL looks after its own files, and enforces every reference.
        if self.db.sqlite().is_none() {
            return Ok(check);
        }
        let faults = self.db.file_faults()?;
        check.note(faults.is_empty(), || faults.join("; "));
        Ok(check)
    }
}

impl sql::Connection {
    /// What SQLite finds wrong with its file.
    pub(crate) fn file_faults(&self) -> Result<Vec<String>> {
        let mut query = self.prepare(
            "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
             UNION ALL SELECT 'a row of ' || \"table\" || ' refers to a missing row of ' || parent
             FROM pragma_foreign_key_check LIMIT ?",
        )?;
        let faults = query.query_map([MAX_FAULTS_KEPT as i64], |row| row.get::<String>(0))?;
        Ok(faults.collect::<sql::Result<_>>()?)
    }
}
