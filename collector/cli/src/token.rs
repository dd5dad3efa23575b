//! `roost token`.

use std::time::Duration;

use roost_program::{Failure, duration, table};

use crate::context::Context;

/// Make the tokens with which agents join
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost token create")]
pub enum Token {
    /// Print a join token. It enrols any number of nodes until it expires
    #[command(after_help = "\
Example:
  roost token create --expires 7d")]
    Create {
        /// How long it is good for
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration::parse)]
        expires: Duration,
    },
}

impl Token {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let Self::Create { expires } = self;
        if expires.is_zero() {
            return Err(Failure::bad_input("--expires must be more than zero, such as 24h"));
        }
        let token = roost_server::create_token(&mut context.open_or_create()?, expires)?;
        table::print_text(&format!("{token}\n"))
    }
}
