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
    include_str!("../migrations/008_collectors.sql"),
    concat!(
        include_str!("../migrations/009/corrections.sql"),
        include_str!("../migrations/009/limits.sql"),
        include_str!("../migrations/009/hardware.sql"),
        include_str!("../migrations/009/feeds.sql"),
        include_str!("../migrations/009/centres.sql"),
        include_str!("../migrations/009/usage.sql"),
        include_str!("../migrations/009/budgets.sql"),
    ),
];
