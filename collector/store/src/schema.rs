//! The ledger's tables, written once for both databases.

use crate::accounts::rates::chunks;
use crate::error::Result;
use crate::sql::Connection;

/// The nth brings the schema to version n. A released one never changes.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_ledger.sql"),
    include_str!("../migrations/002_power.sql"),
    include_str!("../migrations/003_billing.sql"),
    include_str!("../migrations/004_past.sql"),
    include_str!("../migrations/005_access.sql"),
    include_str!("../migrations/006_agreements.sql"),
    include_str!("../migrations/007_enrolment.sql"),
    include_str!("../migrations/008_collectors.sql"),
    concat!(
        include_str!("../migrations/009/corrections.sql"),
        include_str!("../migrations/009/limits.sql"),
        include_str!("../migrations/009/hardware.sql"),
        include_str!("../migrations/009/feeds.sql"),
        include_str!("../migrations/009/centres.sql"),
        include_str!("../migrations/009/usage.sql"),
        include_str!("../migrations/009/imports.sql"),
        include_str!("../migrations/009/ingest.sql"),
        include_str!("../migrations/009/budgets.sql"),
    ),
];

/// Brings the schema from `version` to the latest, in the caller's transaction.
pub(crate) fn migrate(tx: &Connection, version: usize) -> Result<()> {
    for (before, migration) in MIGRATIONS.iter().enumerate().skip(version) {
        // Version 9 packs the rows of series, which SQL cannot do.
        let series = if before == 8 { chunks::of_old_rows(tx)? } else { Vec::new() };
        tx.execute_batch(migration)?;
        series.iter().try_for_each(|(id, chunk)| chunk.add_to(tx, *id))?;
    }
    Ok(())
}
