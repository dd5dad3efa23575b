//! What Roost's programs share: output formats, configuration files, logging and service signals.
//!
//! A command reads its settings with [`config::load`], prints a [`table::Table`], and ends with
//! [`exit_code`], which reports its [`Failure`]. A daemon adds [`logging`] and [`service`]. Other
//! programs are run through [`Subprocess`], and a doctor gathers [`Findings`].

pub mod clock;
pub mod config;
mod doctor;
pub mod duration;
mod failure;
pub mod files;
pub mod logging;
mod printable;
#[cfg(feature = "progress")]
pub mod progress;
pub mod service;
mod subprocess;
pub mod table;
pub mod text;

pub use doctor::Findings;
pub use failure::{Failure, exit_code, note};
pub use subprocess::{Output, Subprocess, SubprocessError};
