//! `roost-broker`.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    roost_program::exit_code("roost-broker", roost_broker::Args::parse().run())
}
