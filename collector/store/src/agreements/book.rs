//! The transaction in which agreements are read and changed.

use crate::Ledger;
use crate::error::Result;
use crate::sql::Transaction;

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
