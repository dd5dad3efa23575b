//! The commands that read HTCondor's own records.

mod audit;
mod files;
mod import;
mod machines;
mod progress;
pub mod recorded;
mod shortfalls;

use roost_program::Failure;

use crate::Context;

pub use files::logs_at;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Audit(Box<audit::Audit>),
    Import(import::Import),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Audit(command) => command.run(context),
            Self::Import(command) => command.run(context),
        }
    }
}
