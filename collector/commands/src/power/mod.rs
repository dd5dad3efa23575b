//! The commands that sleep and wake nodes.

mod node_table;
mod nodes;
mod order;
mod savings;
mod show;
mod sleep;
mod tables;
mod wake;

use roost_program::Failure;

use crate::Context;

pub use node_table::nodes;
pub use savings::{SAVINGS_METHOD, savings};
pub use tables::{Standing, history, why};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Sleep(sleep::Sleep),
    Wake(wake::Wake),
    Maintenance(sleep::Maintenance),
    Why(show::Why),
    History(show::History),
    Savings(show::Savings),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Sleep(command) => command.run(context),
            Self::Wake(command) => command.run(context),
            Self::Maintenance(command) => command.run(context),
            Self::Why(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Savings(command) => command.run(context),
        }
    }
}
