//! The collector: enrols agents, stores what they report, and defines the reports made from it.

mod admission;
mod agreements;
mod checkup;
mod collector;
mod config;
mod daemon;
mod enrolment;
mod http;
mod lead;
mod lock;
mod migrate;
pub mod operations;
mod outcomes;
pub mod power;
mod reconcile;
mod recorded;
pub mod report;
mod session;
mod upkeep;
mod wording;
mod writer;

use roost_program::Failure;
use roost_store::StoreError;

pub use agreements::AgreementOptions;
pub use collector::Collector;
pub use config::{DEFAULT_DATA_DIR, Options, power_options};
pub use daemon::{command, main};
pub use enrolment::{create_broker_token, create_token};
pub use http::{ProxySettings, WebSettings};
pub use lock::is_running;
pub use migrate::Migrate;
pub use operations::create_api_token;

/// A fault of the ledger as a program's failure. A wrong directory is bad input.
pub fn ledger_failure(error: StoreError) -> Failure {
    match error {
        StoreError::Missing(_) | StoreError::Foreign(_) | StoreError::Refused(_) => {
            Failure::bad_input(error)
        }
        _ => Failure::Unavailable(error.to_string()),
    }
}
