//! The commands that sleep and wake nodes.

use roost_program::Failure;

use crate::context::Context;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result<(), Failure> {
        match self {}
    }
}
