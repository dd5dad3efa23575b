//! A collector's place among those that share a ledger, which lasts as long as one connection.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::running::{CollectorId, Introduction, LEAD_LOCK, Term, held_locks};
use crate::columns::Int;
use crate::error::Result;
use crate::open::server;
use crate::sql::postgres::LOCK_CLASS;
use crate::sql::{self, Connection};
use crate::{Database, LedgerError, params};

/// A collector that has been without its lock for this long has gone. After a restart of the
/// database, all of them are without theirs for a moment.
const GRACE: Duration = Duration::from_secs(5);

/// A collector's hold on a shared ledger, which it must keep renewing.
#[derive(Debug)]
pub struct Registration {
    database: Database,
    about: Introduction,
    id: CollectorId,
    /// It holds the locks. `None` after a failure, until the next renewal.
    db: Option<Connection>,
    returns: u64,
    term: Option<Term>,
    absent_since: HashMap<i64, Instant>,
}

/// How things stood at a renewal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct View {
    pub term: Term,
    /// Whether that term is this collector's.
    pub leads: bool,
    /// Rises when it comes back, after which the others may have forgotten it.
    pub returns: u64,
}

impl Registration {
    /// A collector that renews no sooner, because it is frozen or cut off, loses its locks.
    pub const LEASE: Duration = Duration::from_secs(15);

    /// Registers a new run of a collector. It leads only after [`Self::renew`].
    pub fn take(database: &Database, about: Introduction) -> Result<Self> {
        let db = pinned(database)?;
        let tx = db.write()?;
        let add = "INSERT INTO collectors (host, listen, started) VALUES (?, ?, ?)";
        let id = tx.insert(add, params![about.host, about.listen, Int(about.started)])?;
        lock_registration(&tx, id)?;
        tx.commit()?;
        let (database, id, absent_since) = (database.clone(), CollectorId(id), HashMap::new());
        Ok(Self { database, about, id, db: Some(db), returns: 0, term: None, absent_since })
    }

    /// It stays the same when the connection is lost and made again.
    pub fn id(&self) -> CollectorId {
        self.id
    }

    /// Keeps the registration, or takes it again, and takes the lead if it is free. After an error this
    /// collector does not lead.
    pub fn renew(&mut self) -> Result<View> {
        let db = self.db.take().map_or_else(|| self.come_back(), Ok)?;
        if self.term.is_none() && try_lock(&db, LEAD_LOCK.into())? {
            self.term = Some(begin_term(&db, self.id)?);
        }
        let term = Term(db.query_value("SELECT term FROM leadership", [])?);
        match self.term {
            // As after a restore: the lock is held, but the ledger has forgotten why.
            Some(own) if own != term => return Err(LedgerError::Superseded),
            Some(_) => self.forget_the_departed(&db)?,
            None => {}
        }
        self.db = Some(db);
        Ok(View { term, leads: self.term.is_some(), returns: self.returns })
    }

    /// Lets another collector take over at once.
    pub fn leave(self) -> Result<()> {
        let Some(db) = self.db else { return Ok(()) };
        let tx = db.write()?;
        forget(&tx, self.id.0)?;
        tx.commit()?;
        Ok(db.execute_batch("SELECT pg_advisory_unlock_all()")?)
    }

    fn come_back(&mut self) -> Result<Connection> {
        self.term = None;
        self.absent_since.clear();
        let db = pinned(&self.database)?;
        lock_registration(&db, self.id.0)?;
        let (tx, Introduction { host, listen, started }) = (db.write()?, &self.about);
        let add = "INSERT INTO collectors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        tx.execute(add, params![self.id.0, host, listen, Int(*started)])?;
        tx.commit()?;
        self.returns += 1;
        Ok(db)
    }

    fn forget_the_departed(&mut self, db: &Connection) -> Result<()> {
        let absent = absent(db)?;
        self.absent_since.retain(|id, _| absent.contains(id));
        for id in absent {
            if self.absent_since.entry(id).or_insert_with(Instant::now).elapsed() >= GRACE {
                // One that comes back takes its lock before it writes, so it is either seen here,
                // or writes after this.
                let tx = db.write()?;
                if self::absent(&tx)?.contains(&id) {
                    forget(&tx, id)?;
                }
                tx.commit()?;
            }
        }
        Ok(())
    }
}

fn pinned(database: &Database) -> Result<Connection> {
    let db = server::connect(database)?;
    db.postgres().into_iter().for_each(|mut session| session.pin());
    // Waiting for the write lock is no reason to give up the lead.
    let lease = Registration::LEASE.as_millis();
    db.execute_batch(&format!("SET idle_session_timeout = {lease}; SET lock_timeout = 0"))?;
    Ok(db)
}

fn try_lock(db: &Connection, number: i64) -> Result<bool> {
    let sql = format!("SELECT pg_try_advisory_lock({LOCK_CLASS}, CAST(? AS int4))");
    db.query_value(&sql, [number])
}

/// The server may have yet to end the last session, or a restore may have set the ids back.
fn lock_registration(db: &Connection, id: i64) -> Result<()> {
    let taken = || sql::Error::Unreachable("another session holds this collector's lock".into());
    Ok(try_lock(db, id)?.then_some(()).ok_or_else(taken)?)
}

fn begin_term(db: &Connection, leader: CollectorId) -> Result<Term> {
    let tx = db.write()?;
    let sql = "UPDATE leadership SET term = term + 1, collector = ? RETURNING term";
    let term = Term(tx.query_value(sql, [leader.0])?);
    // Every collector tells a new planner all that it knows.
    tx.execute("DELETE FROM mail", [])?;
    disconnect_orphans(&tx)?;
    tx.commit()?;
    Ok(term)
}

fn absent(db: &Connection) -> Result<Vec<i64>> {
    let sql = format!("SELECT id FROM collectors WHERE id NOT IN ({})", held_locks());
    db.query_all(&sql, [], |row| row.get(0))
}

fn forget(tx: &Connection, collector: i64) -> Result<()> {
    tx.execute("DELETE FROM collectors WHERE id = ?", [collector])?;
    tx.execute("DELETE FROM mail WHERE recipient = ?", [collector])?;
    tx.execute("INSERT INTO mail (recipient, sender) VALUES (0, ?)", [collector])?;
    disconnect_orphans(tx)
}

fn disconnect_orphans(tx: &Connection) -> Result<()> {
    let sql = "UPDATE node_status SET connected = 0
               WHERE connected != 0 AND connected NOT IN (SELECT id FROM collectors)";
    tx.run(sql, [])
}
