//! The certificate authority, and joining with a token.

mod dismissals;
mod members;

use roost_model::{NodeName, Timestamp};

use crate::changes::{Author, log};
use crate::columns::{Int, int, maybe};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params};

pub use dismissals::{Cause, Dismissal};
pub use members::{KeyHolder, Member};

/// Of nodes in service, and again of brokers. It bounds what a leaked join token can add to the
/// ledger, and the connections, since each key has one.
const MAX_ENROLLED: i64 = 100_000;

/// The collector's own CA, which signs every member's certificate.
#[derive(Clone, PartialEq, Eq)]
pub struct AuthorityKeys {
    pub certificate: Vec<u8>,
    pub private_key: Vec<u8>,
}

/// A request to join, with the certificate that it gets if it is let in.
#[derive(Debug, Clone)]
pub struct Applicant {
    pub token_digest: [u8; 32],
    pub name: NodeName,
    pub public_key: Vec<u8>,
    pub certificate: Vec<u8>,
    /// Of the public key.
    pub fingerprint: [u8; 32],
}

/// What came of an application.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Enrolment {
    /// Under this name, which is the one it has if its key has joined before.
    Enrolled(NodeName),
    UnknownToken,
    ExpiredToken,
    NameTaken,
    Revoked,
    /// The key is a node's and the token is for brokers, or the reverse.
    WrongKind,
    Full,
}

impl Ledger {
    /// The stored authority. `candidate` becomes it if there is none yet.
    pub fn authority(&mut self, candidate: &AuthorityKeys) -> Result<AuthorityKeys> {
        let sql = "INSERT INTO authority VALUES (1, ?, ?) ON CONFLICT DO NOTHING";
        self.run_alone(sql, [&candidate.certificate, &candidate.private_key])?;
        Ok(self.db.query_row("SELECT certificate, private_key FROM authority", [], |row| {
            Ok(AuthorityKeys { certificate: row.get(0)?, private_key: row.get(1)? })
        })?)
    }

    /// Adds a join token for nodes, and logs nothing.
    pub fn add_token(
        &mut self,
        digest: [u8; 32],
        now: Timestamp,
        expires: Timestamp,
    ) -> Result<()> {
        let sql = "INSERT INTO tokens (digest, created, expires) VALUES (?, ?, ?)";
        self.run_alone(sql, params![digest, Int(now), Int(expires)])
    }

    /// A token enrols any number of nodes, or of brokers, until it expires.
    pub fn enrol(&mut self, applicant: &Applicant, now: Timestamp) -> Result<Enrolment> {
        // Asked twice, so that a stranger never takes the lock and a revocation is never missed.
        if let Err(refusal) = is_for_brokers(&self.db, applicant, now)? {
            return Ok(refusal);
        }
        let tx = self.write()?;
        let for_brokers = is_for_brokers(&tx, applicant, now)?;
        let outcome = match (for_brokers, members::holder_of(&tx, applicant.fingerprint)?) {
            (Err(refusal), _) => refusal,
            (_, KeyHolder::Revoked) => Enrolment::Revoked,
            (Ok(false), KeyHolder::Node(_, name)) | (Ok(true), KeyHolder::Broker(name)) => {
                members::note_renewal(&tx, applicant.fingerprint, &applicant.certificate, now)?;
                Enrolment::Enrolled(name)
            }
            (Ok(false), KeyHolder::Unknown) => enrol_node(&tx, applicant, now)?,
            (Ok(true), KeyHolder::Unknown) => enrol_broker(&tx, applicant, now)?,
            _ => Enrolment::WrongKind,
        };
        tx.commit()?;
        Ok(outcome)
    }
}

/// What the applicant's token enrols, or why it enrols nothing.
fn is_for_brokers(
    db: &Connection,
    applicant: &Applicant,
    now: Timestamp,
) -> Result<std::result::Result<bool, Enrolment>> {
    let sql = "SELECT expires, for_brokers FROM tokens WHERE digest = ?";
    let token = db.query_first(sql, [applicant.token_digest], |row| {
        Ok((int::<Timestamp>(row, 0)?, row.get(1)?))
    });
    Ok(match token? {
        None => Err(Enrolment::UnknownToken),
        Some((expires, _)) if expires <= now => Err(Enrolment::ExpiredToken),
        Some((_, for_brokers)) => Ok(for_brokers),
    })
}

fn enrol_node(db: &Connection, applicant: &Applicant, now: Timestamp) -> Result<Enrolment> {
    let Applicant { name, public_key, certificate, fingerprint, .. } = applicant;
    let values = params![name.as_str(), public_key, certificate, fingerprint, Int(now)];
    let sql = "SELECT fingerprint, reenrol_until FROM nodes WHERE name = ?";
    let holder =
        db.query_first(sql, [name.as_str()], |row| Ok((row.get(0)?, maybe::<Timestamp>(row, 1)?)));
    match holder? {
        Some((old_key, Some(until))) if now < until => {
            dismissals::dismiss(db, old_key, name, Cause::Revoked)?;
            db.execute(
                "UPDATE nodes SET public_key = ?2, certificate = ?3, fingerprint = ?4, renewed = ?5,
                     reenrol_until = NULL, retired = NULL, is_reinstalled = 1
                 WHERE name = ?1",
                values,
            )?;
            let by = Author { name: "roost-collector".to_owned(), at: now };
            log(db, &by, &format!("enrolled node {name} anew, and revoked its old key"))?;
        }
        Some(_) => return Ok(Enrolment::NameTaken),
        None if is_full(db, "nodes WHERE retired IS NULL")? => return Ok(Enrolment::Full),
        None => {
            let sql = "INSERT INTO nodes (name, public_key, certificate, fingerprint, enrolled)
                       VALUES (?, ?, ?, ?, ?)";
            let node = db.insert(sql, values)?;
            db.execute("INSERT INTO node_status (node) VALUES (?)", [node])?;
        }
    }
    Ok(Enrolment::Enrolled(name.clone()))
}

fn enrol_broker(db: &Connection, applicant: &Applicant, now: Timestamp) -> Result<Enrolment> {
    let Applicant { name, fingerprint, .. } = applicant;
    if is_full(db, "brokers")? {
        return Ok(Enrolment::Full);
    }
    let sql = "INSERT INTO brokers (name, fingerprint, enrolled) VALUES (?, ?, ?)
               ON CONFLICT DO NOTHING";
    Ok(match db.execute(sql, params![name.as_str(), fingerprint, Int(now)])? {
        0 => Enrolment::NameTaken,
        _ => Enrolment::Enrolled(name.clone()),
    })
}

fn is_full(db: &Connection, rows: &str) -> Result<bool> {
    let sql = format!("SELECT count(*) FROM {rows}");
    Ok(db.query_value::<i64>(&sql, [])? >= MAX_ENROLLED)
}
