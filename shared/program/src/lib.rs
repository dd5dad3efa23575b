//! What Roost's programs share: output formats, configuration files, logging and service signals.

pub mod clock;
pub mod config;
mod doctor;
pub mod duration;
mod failure;
pub mod files;
pub mod logging;
pub mod service;
pub mod table;
pub mod text;

pub use doctor::Findings;
pub use failure::{Failure, exit_code, note};
