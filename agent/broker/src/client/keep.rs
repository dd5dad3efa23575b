//! `roost agreement keep`.

use roost_program::Failure;
use roost_program::table::print_text;
use roost_terms::sla::in_full;

use super::call::{Call, unexpected};
use super::terms::site_zone;
use crate::protocol::{Reply, Request};

/// Answer a warning about your jobs, so that they are not held or removed. Run it on the submit host
#[derive(Debug, Clone, clap::Args)]
#[command(after_help = "Example:\n  roost agreement keep 12.0")]
pub struct Keep {
    /// A job, a cluster or an agreement
    id: String,
}

impl Keep {
    /// Sends the user's answer to the broker.
    pub fn run(self) -> Result<(), Failure> {
        match Call::open(&Request::Keep(self.id), false)?.reply()? {
            Reply::Kept { jobs, until } => {
                let (noun, until) =
                    (if jobs == 1 { "job is" } else { "jobs are" }, in_full(until, &site_zone()));
                print_text(&format!("{jobs} {noun} kept until {until}\n"))
            }
            other => Err(unexpected(&other)),
        }
    }
}
