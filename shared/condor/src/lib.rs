//! HTCondor's ClassAds, logs and tools. Everything here blocks.
//!
//! An [`Ad`] is a ClassAd, and [`Tool`] runs one of HTCondor's commands. [`pool::Surveyor`] reads
//! the pool's demand, [`schedd`] asks for the outcomes of attempts, and `past::Reader` (with the
//! `past` feature) reads history files and event logs. A new question to HTCondor goes in the
//! module of the daemon that answers it; a new file format goes in `past/syntax`.

mod ad;
mod attributes;
mod config;
mod details;
mod global_job_id;
mod literal;
mod outcome;
#[cfg(feature = "past")]
pub mod past;
pub mod pool;
pub mod schedd;
mod snapshot;
mod starter;
mod tool;

use roost_model::Timestamp;

pub use ad::Ad;
pub use config::config_values;
pub use details::{PROJECT_ATTRIBUTE, details};
pub use global_job_id::GlobalJobId;
pub use literal::quote;
pub use starter::{is_parallel, starter_exit};
pub use tool::{Tool, ToolError};

/// One of HTCondor's dates, in seconds since 1970. It writes 0 for "never".
fn date(seconds: i64) -> Option<Timestamp> {
    (1..Timestamp::MAX.seconds()).contains(&seconds).then(|| Timestamp::from_seconds(seconds))
}
