//! The handle on a ledger. Each subject's module adds its own methods.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use roost_core::accounts::Filter;

use crate::error::Result;
use crate::sql::{Connection, Params, Transaction};

/// One connection to the collector's database. Several programs may each hold one.
#[derive(Debug)]
pub struct Ledger {
    pub(crate) db: Connection,
    /// The attempts that its snapshots show.
    pub(crate) visible: Filter,
    /// Whose connections its deliveries come on: the value of `node_status.connected`.
    pub(crate) collector: i64,
}

impl Ledger {
    pub(crate) fn on(db: Connection) -> Self {
        Self { db, visible: Filter::default(), collector: 1 }
    }

    pub(crate) fn write(&mut self) -> Result<Transaction<'_>> {
        Ok(self.db.write()?)
    }

    /// Runs `change` in a transaction, and commits unless it fails.
    pub(crate) fn transact<T>(
        &mut self,
        change: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let tx = self.write()?;
        let value = change(&tx)?;
        tx.commit()?;
        Ok(value)
    }

    /// Runs one statement in a transaction of its own.
    pub(crate) fn run_alone(&mut self, sql: &str, params: impl Params) -> Result<()> {
        self.transact(|tx| tx.run(sql, params))
    }

    /// For a connection that stays open for good, and gains little by SQLite's own cache of pages.
    pub fn keep_few_pages(&self) -> Result<()> {
        if self.db.sqlite().is_some() {
            self.db.execute_batch("PRAGMA cache_size = -2048")?;
        }
        Ok(())
    }

    /// Once `flag` is set, this connection's queries fail. It ends a read that nobody awaits.
    pub fn cancel_when(&self, flag: Arc<AtomicBool>) {
        self.db.cancel_when(flag);
    }
}
