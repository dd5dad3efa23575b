//! Runs Roost's real binaries, alone or on a throwaway HTCondor pool.
//! See `docs/reference/testing.md`.
//!
//! It imports no other crate of the workspace, so that it cannot share their mistakes. Whatever
//! goes wrong panics, since its callers are tests.

mod binaries;
mod condor;
mod condor_config;
mod daemon;
pub mod event_log;
mod host;
mod job;
mod local;
mod login;
pub mod manual;
mod namespace;
mod network;
mod pool;
mod power;
mod relay;
mod reports;
mod scratch;
mod site;
mod submitter;
mod wait;
mod wire;

pub use binaries::binary;
pub use condor::Condor;
pub use daemon::Daemon;
pub use host::{Host, User};
pub use job::{Job, JobSpec};
pub use local::{Local, LocalCollector};
pub use login::Login;
pub use network::Subnet;
pub use pool::{HostSpec, Pool};
pub use power::{PowerSite, SECURE_ON};
pub use relay::{Relay, Weather};
pub use reports::{Reports, Row, assert_close};
pub use site::Site;
pub use submitter::Submitter;
pub use wait::{eventually, wait_until};
pub use wire::{Packet, Wire};
