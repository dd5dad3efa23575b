//! Service agreements: relationships, submissions, their jobs and their histories.

mod billing;
mod energy;
mod events;
mod hosts;
mod jobs;
mod relationships;
mod settings;
mod submissions;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Ledger;
use crate::error::Result;
use crate::sql::{self, Row, Transaction};

pub use jobs::JobAgreement;
pub use relationships::RelationshipVersion;
pub use submissions::{Agreement, Scope};

/// The agreements as they stand at one moment. Dropping it undoes what was written.
pub struct AgreementBook<'a> {
    db: Transaction<'a>,
    visible: &'a roost_core::accounts::Filter,
}

impl Ledger {
    /// For changes. Only one is open at a time among all of a ledger's collectors, so capacity
    /// that it finds free stays free until it commits.
    pub fn edit_agreements(&mut self) -> Result<AgreementBook<'_>> {
        Ok(AgreementBook { db: self.db.write()?, visible: &self.visible })
    }

    /// For reading only. It waits for nobody.
    pub fn read_agreements(&self) -> Result<AgreementBook<'_>> {
        Ok(AgreementBook { db: self.db.read()?, visible: &self.visible })
    }
}

impl AgreementBook<'_> {
    pub fn commit(self) -> Result<()> {
        Ok(self.db.commit()?)
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an agreement is plain data")
}

fn from_json<T: DeserializeOwned>(text: &str) -> sql::Result<T> {
    serde_json::from_str(text).map_err(sql::Error::unreadable)
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> sql::Result<T> {
    from_json(&row.get::<String>(column)?)
}

fn maybe_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> sql::Result<Option<T>> {
    row.get::<Option<String>>(column)?.as_deref().map(from_json).transpose()
}
