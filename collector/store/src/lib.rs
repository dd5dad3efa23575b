//! The collector's ledger in SQLite.
