//! The certificate authority, join tokens, and which certificate is which node's.

use roost_model::{NodeName, Timestamp};

use crate::columns::{Int, int, text};
use crate::error::Result;
use crate::sql::{OptionalExtension, params};
use crate::{NodeId, Store};

#[derive(Clone, PartialEq, Eq)]
pub struct AuthorityKeys {
    pub certificate: Vec<u8>,
    pub private_key: Vec<u8>,
}

/// A request to join, with the certificate that the node gets if it is new.
#[derive(Debug, Clone)]
pub struct Applicant {
    pub token_digest: [u8; 32],
    pub name: NodeName,
    pub public_key: Vec<u8>,
    pub certificate: Vec<u8>,
    pub fingerprint: [u8; 32],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Enrolment {
    /// With the certificate on record: the first one, if the node has joined before.
    Enrolled(Vec<u8>),
    UnknownToken,
    ExpiredToken,
    NameTaken,
}

impl Store {
    /// The stored authority. `candidate` becomes it if there is none yet.
    pub fn authority(&mut self, candidate: &AuthorityKeys) -> Result<AuthorityKeys> {
        self.db.execute(
            "INSERT INTO authority VALUES (1, ?, ?) ON CONFLICT DO NOTHING",
            [&candidate.certificate, &candidate.private_key],
        )?;
        Ok(self.db.query_row("SELECT certificate, private_key FROM authority", [], |row| {
            Ok(AuthorityKeys { certificate: row.get(0)?, private_key: row.get(1)? })
        })?)
    }

    pub fn add_token(
        &mut self,
        digest: [u8; 32],
        now: Timestamp,
        expires: Timestamp,
    ) -> Result<()> {
        let values = params![digest, Int(now), Int(expires)];
        self.db.execute("INSERT INTO tokens VALUES (?, ?, ?)", values)?;
        Ok(())
    }

    /// A token enrols any number of nodes until it expires.
    pub fn enrol(&mut self, applicant: &Applicant, now: Timestamp) -> Result<Enrolment> {
        let Applicant { token_digest, name, public_key, certificate, fingerprint } = applicant;
        let sql = "SELECT expires FROM tokens WHERE digest = ?";
        match self.db.query_row(sql, [token_digest], |row| int::<Timestamp>(row, 0)).optional()? {
            None => return Ok(Enrolment::UnknownToken),
            Some(expires) if expires <= now => return Ok(Enrolment::ExpiredToken),
            Some(_) => {}
        }
        let tx = self.write()?;
        let sql = "SELECT public_key, certificate FROM nodes WHERE name = ?";
        let holder: Option<(Vec<u8>, Vec<u8>)> =
            tx.query_row(sql, [name.as_str()], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        match holder {
            Some((key, first)) if key == *public_key => return Ok(Enrolment::Enrolled(first)),
            Some(_) => return Ok(Enrolment::NameTaken),
            None => {}
        }
        let node = tx
            .prepare(
                "INSERT INTO nodes (name, public_key, certificate, fingerprint, enrolled)
             VALUES (?, ?, ?, ?, ?)",
            )?
            .insert(params![name.as_str(), public_key, certificate, fingerprint, Int(now)])?;
        tx.execute("INSERT INTO node_status (node) VALUES (?)", [node])?;
        tx.commit()?;
        Ok(Enrolment::Enrolled(certificate.clone()))
    }

    pub fn node_with(&self, fingerprint: [u8; 32]) -> Result<Option<(NodeId, NodeName)>> {
        let mut query = self.db.prepare("SELECT id, name FROM nodes WHERE fingerprint = ?")?;
        Ok(query
            .query_row([fingerprint], |row| Ok((NodeId(row.get(0)?), text(row, 1)?)))
            .optional()?)
    }
}
