//! The collector as a service: its command line, and its life under systemd.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use roost_commands::{DEFAULT_DATA_DIR, Lock};
use roost_core::power::Mode;
use roost_program::service::{self, Watchdog};
use roost_program::{Failure, config, logging, table};
use roost_store::Ledger;

use crate::config::Settings;
use crate::{Collector, Options};

const CONDOR_CONFIG: &str = include_str!("../../../systemd/condor/60-roost-collector.conf");
const NEGOTIATOR_CONFIG: &str = include_str!("../../../systemd/condor/60-roost-negotiator.conf");
const PACKAGED_BINARY: &str = "/usr/bin/roost-collector";

/// Stores what Roost's agents report, for `roost report` to audit
#[derive(Debug, Parser)]
#[command(
    name = "roost-collector",
    version,
    after_help = "\
Example:
  roost-collector --data-dir /var/lib/roost --listen 0.0.0.0:7445 --pue 1.4"
)]
struct Arguments {
    /// A TOML file of settings, with the flags' names as its keys. Flags override it
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Print the HTCondor drop-in for submit hosts, and with power control on, the negotiator's
    #[command(after_help = "\
Examples:
  roost-collector condor-config > /etc/condor/config.d/60-roost-collector.conf
  roost-collector condor-config --negotiator > /etc/condor/config.d/60-roost-negotiator.conf")]
    CondorConfig {
        /// Print only the drop-in for the central manager, which power control needs
        #[arg(long)]
        negotiator: bool,
    },
    /// Check the settings and the files that they name, and start nothing
    ///
    /// Without --config it reads /etc/roost/collector.toml, if there is one.
    #[command(after_help = "\
Example:
  roost-collector --config new.toml check-config")]
    CheckConfig,
}

/// The command line, from which the man pages and completions are made.
pub fn command() -> clap::Command {
    <Arguments as clap::CommandFactory>::command()
}

/// Does what the command line asks, which by default is to serve until a signal comes.
pub fn main() -> Result<ExitCode, Failure> {
    let arguments = Arguments::parse();
    let path = match arguments.command {
        Some(Command::CheckConfig) => config::or_installed(arguments.config, "collector.toml"),
        _ => arguments.config,
    };
    let file = config::load(path.as_deref())?;
    let database = arguments.settings.database(&file)?;
    let options = arguments.settings.over(file);
    match arguments.command {
        Some(Command::CondorConfig { negotiator: true }) => table::print_text(NEGOTIATOR_CONFIG)?,
        Some(Command::CondorConfig { negotiator: false }) => {
            table::print_text(&condor_config(&options.data_dir))?;
            if options.power.is_some_and(|power| power.policy.mode != Mode::Off) {
                table::print_text(&format!("\n{NEGOTIATOR_CONFIG}"))?;
            }
        }
        Some(Command::CheckConfig) => {
            crate::http::check(&options.web)?;
            config::print_valid(path.as_deref())?;
        }
        None => {
            logging::init(tracing::Level::INFO);
            if let Some(database) = database {
                // Not under a collector that is running, whose commands would go astray.
                let dir = &options.data_dir;
                let _lock = Ledger::exists(dir).then(|| Lock::take(dir)).transpose()?;
                Ledger::open_in(dir, &database)?;
            }
            let runtime = tokio::runtime::Runtime::new().map_err(Failure::failed)?;
            let served = runtime.block_on(serve(options));
            // A question to a hung schedd may still be out; it is asked again after a restart.
            runtime.shutdown_background();
            served?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn condor_config(data_dir: &Path) -> String {
    // They stand in a comment, which a line break would end.
    let shown = |path: PathBuf| path.display().to_string().replace(char::is_control, "?");
    let binary = shown(std::env::current_exe().unwrap_or_else(|_| PACKAGED_BINARY.into()));
    let data_dir = shown(std::path::absolute(data_dir).unwrap_or_else(|_| data_dir.into()));
    let names = |binary: &str, data_dir: &str| format!("{binary} --data-dir {data_dir}");
    CONDOR_CONFIG.replace(&names(PACKAGED_BINARY, DEFAULT_DATA_DIR), &names(&binary, &data_dir))
}

async fn serve(options: Options) -> Result<(), Failure> {
    let mut stop = std::pin::pin!(service::stop_signal().map_err(Failure::failed)?);
    let mut collector = Collector::start(options)?;
    service::ready();
    let mut watchdog = Watchdog::from_environment();
    let second = Duration::from_secs(1);
    let mut ticks = tokio::time::interval(watchdog.period().map_or(second, |p| p.min(second)));
    let ended = loop {
        tokio::select! {
            () = &mut stop => break Ok(()),
            failure = collector.failed() => break Err(failure),
            _ = ticks.tick() => {}
        }
        // A locked or full ledger still feeds it, since a restart would mend neither.
        if collector.is_responsive() {
            watchdog.feed();
        }
    };
    service::stopping();
    collector.stop().await;
    tracing::info!("stopped");
    ended
}
