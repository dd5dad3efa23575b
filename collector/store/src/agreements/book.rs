//! The transaction in which agreements are read and changed, and how they are kept as JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Ledger;
use crate::error::Result;
use crate::sql::{self, Row, Transaction};

/// The agreements as they stand at one moment. Dropping it undoes what was written.
pub struct AgreementBook<'a> {
    pub(super) db: Transaction<'a>,
    pub(super) visible: &'a roost_core::accounts::Filter,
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
    /// Makes all that was written durable at once.
    pub fn commit(self) -> Result<()> {
        Ok(self.db.commit()?)
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an agreement is plain data")
}

pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> sql::Result<T> {
    serde_json::from_str(text).map_err(sql::Error::unreadable)
}

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> sql::Result<T> {
    from_json(&row.get::<String>(column)?)
}

pub(super) fn maybe_json<T: DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> sql::Result<Option<T>> {
    row.get::<Option<String>>(column)?.as_deref().map(from_json).transpose()
}
