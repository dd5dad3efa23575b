//! Rechecks the ledger: its file, its sums, its statements and its logs of events.

use roost_model::{NodeName, Timestamp};
use roost_program::progress;
use roost_terms::agreement::AgreementId;

use crate::accounts::Snapshot;
use crate::check::{Check, MAX_FAULTS_KEPT};
use crate::columns::{int, text};
use crate::error::Result;
use crate::schema::MIGRATIONS;
use crate::sql::Connection;

/// Records of one node that were passed over for one reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejected {
    pub node: NodeName,
    pub reason: String,
    pub records: u64,
    pub last_at: Timestamp,
}

impl Snapshot<'_> {
    /// Runs every check, which reads the whole ledger.
    pub fn verify(&self) -> Result<Vec<Check>> {
        type Part<'a> = &'a dyn Fn() -> Result<Vec<Check>>;
        let parts: [(&str, Part); _] = [
            ("the file", &|| Ok(vec![self.check_file()?])),
            ("energy", &|| Ok(self.check_energy()?.into())),
            ("roll-ups", &|| Ok(vec![self.check_rollups()?])),
            ("statements", &|| Ok(vec![self.check_statements()?])),
            ("agreements", &|| Ok(vec![self.check_agreements()?, self.check_events()?])),
            ("imports", &|| Ok(vec![self.check_imports()?])),
        ];
        let (bar, mut checks) = (progress::steps("verifying", parts.len()), Vec::new());
        for (name, part) in bar.wrap_iter(parts.into_iter()) {
            bar.set_message(name);
            checks.extend(part()?);
        }
        Ok(checks)
    }

    /// In order of node and reason.
    pub fn rejected(&self) -> Result<Vec<Rejected>> {
        let sql = "SELECT name, reason, records, last_at FROM rejections JOIN nodes ON id = node
                   ORDER BY name, reason";
        self.db.query_all(sql, [], |row| {
            let (node, reason) = (text(row, 0)?, row.get(1)?);
            Ok(Rejected { node, reason, records: row.get(2)?, last_at: int(row, 3)? })
        })
    }

    /// Rows of these logs are only ever added, and numbered as they are, so a hole shows a loss.
    fn check_events(&self) -> Result<Check> {
        let mut check = Check::new("events");
        let sql =
            "SELECT submissions.agreement, count(id), count(place), coalesce(max(place) + 1, 0)
             FROM submissions
                 LEFT JOIN agreement_events ON agreement_events.agreement = submissions.agreement
             GROUP BY submissions.agreement, negotiation";
        self.db.each_row(sql, [], |row| {
            let agreement = AgreementId::from_number(row.get(0)?);
            let is_whole = row.get::<i64>(1)? > 0 && row.get::<i64>(2)? == row.get::<i64>(3)?;
            check.note(is_whole, || format!("events of agreement {agreement} are missing"));
            Ok(())
        })?;
        let sql =
            "SELECT name, count(*), max(version) FROM relationships GROUP BY name ORDER BY name";
        self.db.each_row(sql, [], |row| {
            let (name, is_whole) =
                (row.get::<String>(0)?, row.get::<i64>(1)? == row.get::<i64>(2)?);
            check.note(is_whole, || format!("versions of relationship {name} are missing"));
            Ok(())
        })?;
        Ok(check)
    }

    fn check_file(&self) -> Result<Check> {
        let mut check = Check::new("file");
        let faults = match self.db.sqlite() {
            Some(_) => self.db.file_faults()?,
            None => broken_references(&self.db)?,
        };
        check.note(faults.is_empty(), || faults.join("; "));
        Ok(check)
    }
}

impl Connection {
    /// What SQLite finds wrong with its file.
    pub(crate) fn file_faults(&self) -> Result<Vec<String>> {
        let sql = "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
                   UNION ALL SELECT 'a row of ' || \"table\" || ' refers to a missing row of ' || parent
             FROM pragma_foreign_key_check LIMIT ?";
        self.query_all(sql, [MAX_FAULTS_KEPT as i64], |row| row.get::<String>(0))
    }
}

/// A partial restore can cost PostgreSQL the constraints themselves, so the references to check
/// are read from an empty ledger.
fn broken_references(db: &Connection) -> Result<Vec<String>> {
    let empty = Connection::from_sqlite(rusqlite::Connection::open_in_memory()?);
    empty.execute_batch(&MIGRATIONS.concat())?;
    // A reference may have several columns, in the order of its parent's key.
    let sql = "SELECT child.name, link.[table],
                   group_concat('child.' || link.[from] || ' IS NOT NULL', ' AND '),
                   group_concat('parent.' || key.name || ' = child.' || link.[from], ' AND ')
               FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) AS link,
                   pragma_table_info(link.[table]) AS key
               WHERE child.type = 'table' AND key.pk = link.seq + 1
               GROUP BY child.name, link.id";
    let references: Vec<[String; 4]> =
        empty.query_all(sql, [], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?]))?;
    let mut faults = Vec::new();
    for [child, parent, refers, matches] in references {
        let sql = format!(
            "SELECT count(*) FROM {child} AS child
             WHERE {refers} AND NOT EXISTS (SELECT 1 FROM {parent} AS parent WHERE {matches})"
        );
        if db.query_value::<u64>(&sql, [])? > 0 {
            faults.push(format!("a row of {child} refers to a missing row of {parent}"));
        }
    }
    Ok(faults)
}
