//! What the tests of several crates share.
//!
//! [`server::Server`] is a private PostgreSQL server, and [`service::StandIn`] plays a web service.
//! The feature `ledger` adds `fixture`, which
//! makes nodes and records, and `postgres`, which runs a test binary again on PostgreSQL. The
//! system tests leave the feature off, because they must know Roost only by its programs.

#[cfg(feature = "ledger")]
pub mod fixture;
#[cfg(feature = "ledger")]
pub mod postgres;
pub mod server;
pub mod service;
