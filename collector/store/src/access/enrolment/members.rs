//! Whose each key is, and what else is kept of a node so that it outlasts a reinstall.

use roost_model::{NodeName, Timestamp};

use crate::columns::{Int, int, maybe, text};
use crate::error::Result;
use crate::sql::{self, Connection, Row};
use crate::{Ledger, NodeId, params};

/// Whom a key lets in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeyHolder {
    Node(NodeId, NodeName),
    Broker(NodeName),
    Revoked,
    Unknown,
}

/// A node or a broker, as far as its enrolment goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub name: NodeName,
    pub fingerprint: [u8; 32],
    pub enrolled: Timestamp,
    /// When its latest certificate was issued.
    pub certified: Timestamp,
    pub is_revoked: bool,
    pub retired: Option<Timestamp>,
    /// Until then, a new key may take its name.
    pub reenrol_until: Option<Timestamp>,
}

pub(super) fn holder_of(db: &Connection, key: [u8; 32]) -> Result<KeyHolder> {
    if is_revoked(db, key)? {
        return Ok(KeyHolder::Revoked);
    }
    let node = |row: &Row<'_>| Ok(KeyHolder::Node(NodeId(row.get(0)?), text(row, 1)?));
    let sql = "SELECT id, name FROM nodes WHERE fingerprint = ?";
    if let Some(node) = db.query_first(sql, [key], node)? {
        return Ok(node);
    }
    let sql = "SELECT name FROM brokers WHERE fingerprint = ?";
    let broker = db.query_first(sql, [key], |row| text(row, 0))?;
    Ok(broker.map_or(KeyHolder::Unknown, KeyHolder::Broker))
}

pub(super) fn note_renewal(
    db: &Connection,
    key: [u8; 32],
    certificate: &[u8],
    now: Timestamp,
) -> Result<()> {
    let sql = "UPDATE nodes SET certificate = ?, renewed = ? WHERE fingerprint = ?";
    db.execute(sql, params![certificate, Int(now), key])?;
    db.run("UPDATE brokers SET renewed = ? WHERE fingerprint = ?", params![Int(now), key])
}

fn read(row: &Row<'_>) -> sql::Result<Member> {
    let enrolled = int(row, 2)?;
    Ok(Member {
        name: text(row, 0)?,
        fingerprint: row.get(1)?,
        enrolled,
        certified: maybe(row, 3)?.unwrap_or(enrolled),
        is_revoked: false,
        retired: None,
        reenrol_until: None,
    })
}

pub(super) fn nodes(db: &Connection) -> Result<Vec<Member>> {
    let sql = "SELECT name, fingerprint, enrolled, renewed, retired, reenrol_until,
                   EXISTS (SELECT 1 FROM dismissals
                           WHERE dismissals.fingerprint = nodes.fingerprint AND cause <> 'renamed')
               FROM nodes ORDER BY name";
    db.query_all(sql, [], |row| {
        let (retired, reenrol_until, is_revoked) = (maybe(row, 4)?, maybe(row, 5)?, row.get(6)?);
        Ok(Member { retired, reenrol_until, is_revoked, ..read(row)? })
    })
}

pub(super) fn brokers(db: &Connection) -> Result<Vec<Member>> {
    let sql = "SELECT name, fingerprint, enrolled, renewed FROM brokers ORDER BY name";
    db.query_all(sql, [], read)
}

impl Ledger {
    /// Looks a key up by its fingerprint. A revoked key is nobody's.
    pub fn holder_of(&self, key: [u8; 32]) -> Result<KeyHolder> {
        holder_of(&self.db, key)
    }

    /// Records the new certificate of the node or broker that holds `key`.
    pub fn note_renewal(
        &mut self,
        key: [u8; 32],
        certificate: &[u8],
        now: Timestamp,
    ) -> Result<()> {
        self.transact(|tx| note_renewal(tx, key, certificate, now))
    }

    /// Retired ones too, in order of name.
    pub fn enrolled_nodes(&self) -> Result<Vec<Member>> {
        nodes(&self.db)
    }

    /// The submit hosts' brokers that hold a certificate.
    pub fn enrolled_brokers(&self) -> Result<Vec<Member>> {
        brokers(&self.db)
    }

    /// Gives HTCondor's name `machine` to `node`, unless another node has it: the answer is then
    /// that node. A node that could claim any name could take over another's jobs and wakes.
    pub fn claim_machine(&mut self, node: NodeId, machine: &str) -> Result<Option<NodeName>> {
        let machine = machine.to_ascii_lowercase();
        let holder = |db: &Connection| {
            let sql = "SELECT id, name FROM nodes WHERE machine = ?";
            let read = |row: &Row<'_>| Ok((NodeId(row.get(0)?), text::<NodeName>(row, 1)?));
            db.query_first(sql, [&machine], read)
        };
        // Nearly every connection ends here, with no write.
        if holder(&self.db)?.is_some_and(|(holder, _)| holder == node) {
            return Ok(None);
        }
        let tx = self.write()?;
        if let Some((_, rival)) = holder(&tx)?.filter(|(holder, _)| *holder != node) {
            return Ok(Some(rival));
        }
        tx.execute("UPDATE nodes SET machine = ? WHERE id = ?", params![machine, node.0])?;
        tx.commit()?;
        Ok(None)
    }

    /// Keeps a copy of a node's calibration. A node that lost it in a reinstall gets it back.
    pub fn match_calibration(&mut self, node: NodeId, own: Option<&str>) -> Result<Option<String>> {
        let sql = "SELECT calibration, is_reinstalled FROM nodes WHERE id = ?";
        let (kept, is_reinstalled): (Option<String>, bool) =
            self.db.query_row(sql, [node.0], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if is_reinstalled && own.is_none() {
            return Ok(kept);
        }
        if is_reinstalled || kept.as_deref() != own {
            let sql = "UPDATE nodes SET calibration = ?, is_reinstalled = 0 WHERE id = ?";
            self.run_alone(sql, params![own, node.0])?;
        }
        Ok(None)
    }
}

pub(super) fn is_revoked(db: &Connection, key: [u8; 32]) -> Result<bool> {
    let sql = "SELECT 1 FROM dismissals WHERE fingerprint = ? AND cause <> 'renamed' LIMIT 1";
    db.exists(sql, [key])
}
