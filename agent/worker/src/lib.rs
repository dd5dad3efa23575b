//! The agent that meters one HTCondor worker.
//!
//! A sampler thread reads the meters, watches for attempts and writes records to the spool. The
//! uplink task sends them on. Neither waits for the other. A third part takes the collector's
//! orders to sleep, and a fourth its restrictions.
//!
//! The way in is [`cli`], and [`Agent`] runs all four from its [`Settings`]. Attempts come from
//! `condor`, or from [`LocalJobs`] for `roost run`. Records wait in the [`spool`]. A new setting
//! goes in `config`, a new finding in `doctor`, and a new meter in the crate `roost-meters`.

mod activity;
mod agent;
mod alarm;
mod checkpoint;
pub mod cli;
mod clock;
mod condor;
mod config;
#[cfg(test)]
mod conservation;
mod cpu;
mod doctor;
mod facts;
mod heap;
mod kflops;
mod local;
mod outbox;
mod pace;
mod readings;
mod rest;
mod restrict;
mod sampler;
mod sleep;
mod source;
pub mod spool;
mod uplink;
mod view;

pub use agent::Agent;
pub use clock::Clock;
/// For the fuzz target that reads a startd's history.
#[doc(hidden)]
pub use condor::frames;
pub use config::Settings;
pub use local::LocalJobs;

const DEFAULT_DATA_DIR: &str = "/var/lib/roost-agent";
