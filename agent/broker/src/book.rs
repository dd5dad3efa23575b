//! Keeps the broker's records in SQLite. A change and its reports are saved together or not at all.

use std::path::Path;

use roost_link::broker::Report;
use roost_model::StreamId;
use roost_terms::agreement::AgreementId;
use rusqlite::{Connection, Transaction, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::records::{Records, Site, Tracked};

const VERSION: u32 = 1;
/// Of the reports in one message, as JSON, which is larger than they are on the wire.
const BATCH_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum BookError {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("a record is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a newer roost-broker wrote it, in format {0}")]
    Newer(u32),
}

pub struct Book {
    db: Connection,
    pub stream: StreamId,
    pub records: Records,
    saved_site: Site,
}

impl Book {
    /// Keeps other processes out of the file for as long as it is open.
    pub fn open(path: &Path) -> Result<Self, BookError> {
        let mut db = Connection::open(path)?;
        db.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
        )?;
        let setup = db.transaction_with_behavior(rusqlite::TransactionBehavior::Exclusive)?;
        match setup.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                setup.execute_batch(include_str!("schema.sql"))?;
                let site = serde_json::to_string(&Site::default())?;
                setup
                    .execute("INSERT INTO site VALUES (?, ?)", params![fastrand::i64(0..), site])?;
            }
            VERSION => {}
            newer => return Err(BookError::Newer(newer)),
        }
        setup.commit()?;
        let (stream, site): (u64, String) =
            db.query_row("SELECT stream, value FROM site", [], |row| row.try_into())?;
        let site: Site = serde_json::from_str(&site)?;
        let records = Records {
            agreements: load(&db, "agreements", AgreementId::from_number)?,
            clusters: load(&db, "clusters", |key| key as u32)?,
            site: site.clone(),
            reports: Vec::new(),
        };
        Ok(Self { db, stream: StreamId(stream), records, saved_site: site })
    }

    /// After a failure the changes are still in memory, and the next call saves them.
    pub fn save(&mut self) -> Result<(), BookError> {
        let Records { agreements, clusters, site, reports } = &mut self.records;
        let saving = self.db.transaction()?;
        store(&saving, "agreements", agreements, AgreementId::number)?;
        store(&saving, "clusters", clusters, i64::from)?;
        if *site != self.saved_site {
            saving.execute("UPDATE site SET value = ?", [serde_json::to_string(site)?])?;
        }
        for report in reports.iter() {
            let mut insert = saving.prepare_cached("INSERT INTO reports (value) VALUES (?)")?;
            insert.execute([serde_json::to_string(report)?])?;
        }
        saving.commit()?;
        agreements.changed.clear();
        clusters.changed.clear();
        reports.clear();
        self.saved_site.clone_from(site);
        Ok(())
    }

    /// The oldest that the collector does not have, as many as fit in a message.
    pub fn reports(&self) -> Result<Vec<(u64, Report)>, BookError> {
        let mut query = self.db.prepare_cached("SELECT key, value FROM reports ORDER BY key")?;
        let (mut rows, mut batch, mut bytes) = (query.query([])?, Vec::new(), 0);
        while let Some(row) = rows.next()? {
            let (number, text): (u64, String) = row.try_into()?;
            bytes += text.len();
            if bytes > BATCH_BYTES && !batch.is_empty() {
                break;
            }
            batch.push((number, serde_json::from_str(&text)?));
        }
        Ok(batch)
    }

    /// Forgets the reports that the collector has.
    pub fn acknowledge(&mut self, stored: u64) -> Result<(), BookError> {
        let saving = self.db.transaction()?;
        saving.execute("DELETE FROM reports WHERE key <= ?", [stored])?;
        // After a restore from backup, a number that was used again would be taken for a repeat.
        saving.execute("UPDATE sqlite_sequence SET seq = ?1 WHERE seq < ?1", [stored])?;
        Ok(saving.commit()?)
    }
}

fn load<K: Ord + Copy, V: DeserializeOwned>(
    db: &Connection,
    table: &str,
    key: fn(i64) -> K,
) -> Result<Tracked<K, V>, BookError> {
    let mut query = db.prepare(&format!("SELECT key, value FROM {table}"))?;
    let (mut rows, mut entries) = (query.query([])?, Tracked::default());
    while let Some(row) = rows.next()? {
        entries.insert(key(row.get(0)?), serde_json::from_str(&row.get::<_, String>(1)?)?);
    }
    entries.changed.clear();
    Ok(entries)
}

fn store<K: Ord + Copy, V: Serialize>(
    saving: &Transaction<'_>,
    table: &str,
    entries: &Tracked<K, V>,
    number: fn(K) -> i64,
) -> Result<(), BookError> {
    let mut replace = saving.prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?)"))?;
    let mut delete = saving.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?;
    for &key in &entries.changed {
        match entries.get(&key) {
            Some(value) => replace.execute(params![number(key), serde_json::to_string(value)?])?,
            None => delete.execute([number(key)])?,
        };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use roost_link::broker::Progress;
    use roost_model::Timestamp;

    use super::*;

    fn add_report(book: &mut Book) {
        book.records.report(AgreementId::from_number(7), Timestamp::MIN, "", Progress::Closed);
        book.save().unwrap();
    }

    #[test]
    fn reports_outlive_the_broker_until_the_collector_has_them() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("broker.sqlite");
        let numbers = |book: &Book| book.reports().unwrap().iter().map(|r| r.0).collect::<Vec<_>>();
        let mut book = Book::open(&path).unwrap();
        add_report(&mut book);
        add_report(&mut book);
        let stream = book.stream;
        drop(book);

        let mut book = Book::open(&path).unwrap();
        assert_eq!((book.stream, numbers(&book)), (stream, vec![1, 2]));
        book.acknowledge(1).unwrap();
        assert_eq!(numbers(&book), [2]);
        book.acknowledge(40).unwrap();
        add_report(&mut book);
        assert_eq!(numbers(&book), [41]);
    }
}
