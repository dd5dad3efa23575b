//! `roost-agent`.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    roost_program::exit_code("roost-agent", roost_worker::cli::Args::parse().run())
}
