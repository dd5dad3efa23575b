//! The HTTP API and `roost --url`, against a collector on a ledger with known contents.

#[path = "../../../store/tests/ledger/fixture.rs"]
mod fixture;
mod fuzzing;
mod parity;
mod requests;
mod roles;
mod sign_on;
mod site;
mod tls;
