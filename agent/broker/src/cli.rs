//! `roost-broker`'s command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use roost_link::{Collectors, Join};
use roost_model::NodeName;
use roost_program::config::{load, or_installed, print_valid};
use roost_program::table::print_text;
use roost_program::{Failure, logging};

use crate::config::File;
use crate::{daemon, drop_in};

/// Agrees this host's HTCondor submissions with a Roost collector, and watches its queue.
#[derive(clap::Parser)]
#[command(name = "roost-broker", version)]
#[command(
    after_help = "Example:\n  roost-broker --data-dir ./broker --collector cm.example.org:7445 --join-file ./token"
)]
pub struct Args {
    /// A TOML file of settings; flags override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the broker's key and records are kept [default: /var/lib/roost-broker]
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The collector's QUIC address; repeat it for each of several
    #[arg(long, value_name = "HOST:PORT")]
    collector: Vec<Collectors>,
    /// A token from `roost token create --role broker`; ignored once the broker is enrolled
    #[arg(long, value_name = "TOKEN")]
    join: Option<String>,
    /// Like --join, from a file, which keeps the token out of process lists
    #[arg(long, value_name = "FILE", conflicts_with = "join")]
    join_file: Option<PathBuf>,
    /// The name to enrol under [default: the host name]
    #[arg(long, value_name = "HOST")]
    name: Option<NodeName>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the submit host's HTCondor drop-in
    #[command(
        after_help = "Example:\n  roost-broker condor-config > /etc/condor/config.d/60-roost-broker.conf"
    )]
    CondorConfig,
    /// Check the settings, and start nothing
    ///
    /// Without --config it reads /etc/roost/broker.toml, if there is one.
    #[command(after_help = "Example:\n  roost-broker --config /etc/roost/broker.toml check-config")]
    CheckConfig,
}

/// The command line of `roost-broker`, for its help and manual page.
pub fn command() -> clap::Command {
    Args::command()
}

impl Args {
    /// Runs the chosen command, or the daemon.
    pub fn run(self) -> Result<ExitCode, Failure> {
        logging::init(tracing::Level::INFO);
        let path = match self.command {
            Some(Command::CheckConfig) => or_installed(self.config, "broker.toml"),
            _ => self.config,
        };
        let mut file: File = load(path.as_deref())?;
        file.data_dir = self.data_dir.or(file.data_dir);
        file.collector = Collectors::joined(self.collector).or(file.collector);
        file.name = self.name.or(file.name);
        let join = Join::from_flags(self.join, self.join_file.or(file.join_file.take()));
        match self.command {
            None => daemon::serve(file.into_settings()?, join)?,
            Some(Command::CondorConfig) => {
                let program = std::env::current_exe().map_err(Failure::failed)?;
                let data_dir = std::path::absolute(file.data_dir()).map_err(Failure::bad_input)?;
                print_text(&drop_in::text(&program, &data_dir))?;
            }
            Some(Command::CheckConfig) => {
                file.into_settings()?;
                print_valid(path.as_deref())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
