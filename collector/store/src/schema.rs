//! The ledger's tables, written once for both databases.

/// The nth brings the schema to version n. A released one never changes.
pub(crate) const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_ledger.sql"),
    include_str!("../migrations/002_power.sql"),
    include_str!("../migrations/003_billing.sql"),
    include_str!("../migrations/004_past.sql"),
    include_str!("../migrations/005_access.sql"),
    include_str!("../migrations/006_agreements.sql"),
    include_str!("../migrations/007_enrolment.sql"),
    include_str!("../migrations/009_collectors.sql"),
    concat!(
        include_str!("../migrations/010_attempts.sql"),
        include_str!("../migrations/010_past.sql"),
        include_str!("../migrations/010_files.sql"),
        include_str!("../migrations/010_bills.sql"),
        include_str!("../migrations/010_ledger.sql"),
    ),
];
