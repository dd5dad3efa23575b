//! The submit host's party to agreements, and the commands that its users run.
//!
//! The daemon agrees submissions with the collector and follows their jobs through the queue. It
//! never takes a job's ad at its word, and no job waits for it.
//!
//! [`Args`] is the way in to the daemon, and [`client`] to the users' commands. `daemon` starts
//! three parts that share one `Broker`: `socket` serves users, `uplink` talks to the collector, and
//! `watch` follows the queue. A new request is a variant of [`Request`], answered in `requests`.
//! Policies are in the crate `roost-terms`.

mod account;
mod attributes;
mod book;
mod broker;
mod cli;
pub mod client;
mod config;
mod daemon;
mod drop_in;
mod lock;
mod notices;
mod notify;
mod protocol;
mod questions;
mod records;
mod requests;
mod schedd;
mod sighting;
mod socket;
mod uplink;
mod watch;

pub use cli::{Args, command};
pub use protocol::Request;
pub use sighting::Sighting;

const DEFAULT_DATA_DIR: &str = "/var/lib/roost-broker";
