//! `roost-agent`'s command line.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use roost_link::Collectors;
use roost_meters::{calibrate, estimate, probe};
use roost_model::{NodeName, Watts};
use roost_program::config::{load, or_installed, print_valid};
use roost_program::service::{self, Watchdog};
use roost_program::table::{Format, print_text};
use roost_program::{Failure, logging};

use crate::condor::{drop_in, feed};
use crate::config::{self, File};
use crate::outbox::FLUSH_TIMEOUT;
use crate::restrict::{self, holder};
use crate::sleep::arm;
use crate::{Agent, Settings};

/// Meters this machine and its HTCondor jobs, and reports to a Roost collector.
#[derive(clap::Parser)]
#[command(name = "roost-agent", version)]
#[command(
    after_help = "Example:\n  roost-agent --data-dir ./agent --collector cm.example.org:7445 --join-file ./token"
)]
pub struct Args {
    /// A TOML file of settings; flags override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the node's key and spool are kept [default: /var/lib/roost-agent]
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The collector's QUIC address; repeat it, or use commas, for others to fail over to
    #[arg(long, value_name = "HOST:PORT")]
    collector: Vec<Collectors>,
    /// A token from `roost token create`; ignored once the node is enrolled
    #[arg(long, value_name = "TOKEN")]
    join: Option<String>,
    /// Like --join, from a file, which keeps the token out of process lists
    #[arg(long, value_name = "FILE", conflicts_with = "join")]
    join_file: Option<PathBuf>,
    /// The name to enrol under [default: the host name]
    #[arg(long, value_name = "NODE")]
    name: Option<NodeName>,
    /// The time between samples [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = config::parse_interval)]
    interval: Option<Duration>,
    /// Declare a constant draw for the machine, in place of its meters
    #[arg(long, global = true, value_name = "W", allow_negative_numbers = true)]
    watts: Option<Watts>,
    /// Stands for /sys
    #[arg(long, global = true, value_name = "DIR")]
    sysfs: Option<PathBuf>,
    /// Stands for /run
    #[arg(long, global = true, value_name = "DIR", hide = true)]
    run_dir: Option<PathBuf>,
    /// Runs through `sh -c` in place of logind and of arming, and must return on resume
    #[arg(long, value_name = "COMMAND")]
    suspend_command: Option<String>,
    /// How `probe`, `estimate`, `calibrate` and `doctor` print their rows
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Probe(probe::Args),
    Estimate(estimate::Args),
    Calibrate(calibrate::Args),
    /// Check meters, rights, HTCondor, the collector, the clock and sleep, and give each fix
    ///
    /// Exits 1 on a fault. Without --config it reads /etc/roost/agent.toml, if there is one.
    #[command(after_help = "Example:\n  sudo roost-agent doctor")]
    Doctor,
    /// Check the settings and the files that they name, and start nothing
    ///
    /// Without --config it reads /etc/roost/agent.toml, if there is one.
    #[command(after_help = "Example:\n  roost-agent --config new.toml check-config")]
    CheckConfig,
    /// Print the worker's HTCondor drop-in
    #[command(
        after_help = "Example:\n  roost-agent condor-config > /etc/condor/config.d/60-roost-agent.conf"
    )]
    CondorConfig,
    /// Let a group read the meters that only root can; the systemd unit runs this first
    #[command(after_help = "Example:\n  sudo roost-agent grant-meters --group roost-agent")]
    GrantMeters {
        /// The agent's group
        #[arg(long)]
        group: String,
    },
    /// Arm wake-on-LAN and the clock's alarm; roost-arm@.service runs this as root
    #[command(hide = true)]
    Arm {
        /// When the alarm rings; 0 only clears it
        #[arg(value_parser = clap::value_parser!(u64).range(..=*arm::ALARM_SECONDS.end()))]
        seconds: u64,
    },
    /// Set clocks as standard input orders; roost-clocks@.service runs this as root
    #[command(hide = true)]
    HoldClocks {
        /// Only put back what is on record
        #[arg(long)]
        release: bool,
        /// As `meters.nvml_library`
        #[arg(long)]
        nvml_library: Option<PathBuf>,
    },
    /// Feed the machine ad; the startd runs this
    #[command(hide = true)]
    CondorFeed,
}

impl Args {
    /// Runs the chosen command, or the daemon.
    pub fn run(self) -> Result<ExitCode, Failure> {
        logging::init(tracing::Level::INFO);
        let path = match self.command {
            Some(Command::Doctor | Command::CheckConfig) => or_installed(self.config, "agent.toml"),
            _ => self.config,
        };
        let mut file: File = load(path.as_deref())?;
        file.data_dir = self.data_dir.or(file.data_dir);
        file.collector = Collectors::joined(self.collector).or(file.collector);
        file.join_file = self.join_file.or(file.join_file);
        file.name = self.name.or(file.name);
        file.interval = self.interval.or(file.interval);
        file.meters.watts = self.watts.or(file.meters.watts);
        file.meters.sysfs = self.sysfs.or(file.meters.sysfs);
        file.sleep.command = self.suspend_command.or(file.sleep.command);
        file.sleep.run_dir = self.run_dir;
        // An installed agent's calibration counts for `probe`, which still needs no data directory.
        let existing =
            Some(file.data_dir().to_owned()).filter(|dir| file.data_dir.is_some() || dir.is_dir());
        match self.command {
            None => serve(file.into_settings(self.join)?)?,
            Some(Command::Probe(args)) => {
                probe::run(args, file.meters, existing.as_deref(), self.format)?
            }
            Some(Command::Estimate(args)) => {
                estimate::run(&args, file.meters.sysfs(), self.format)?
            }
            Some(Command::Calibrate(args)) if args.clocks => {
                restrict::calibrate(args, file, existing.as_deref(), self.format)?
            }
            Some(Command::Calibrate(args)) => {
                calibrate::run(args, file.meters, existing.as_deref(), self.format)?
            }
            Some(Command::Doctor) => crate::doctor::run(file, self.format)?,
            Some(Command::CheckConfig) => {
                roost_meters::check(&file.into_settings(None)?.meters)?;
                print_valid(path.as_deref())?;
            }
            Some(Command::CondorConfig) => {
                print_text(&drop_in::for_this_program(file.data_dir())?)?
            }
            Some(Command::GrantMeters { group }) => {
                for path in roost_meters::grant_access(file.meters.sysfs(), &group)? {
                    tracing::info!("group {group} may read {}", path.display());
                }
            }
            Some(Command::Arm { seconds }) => arm::run(seconds, file.meters.sysfs(), &file.sleep)?,
            Some(Command::HoldClocks { release, nvml_library }) => {
                file.meters.nvml_library = nvml_library.or(file.meters.nvml_library);
                let hold = if release { holder::release } else { holder::run };
                hold(&file.meters, file.data_dir.as_deref())?
            }
            Some(Command::CondorFeed) => feed::run(file.data_dir()).map_err(Failure::failed)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn serve(settings: Settings) -> Result<(), Failure> {
    crate::heap::share();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Failure::failed)?;
    let served = runtime.block_on(async {
        let stop = service::stop_signal().map_err(Failure::failed)?;
        let mut agent = Agent::for_worker(settings, Watchdog::from_environment())?;
        service::ready();
        let ended = tokio::select! {
            () = stop => Ok(()),
            failure = agent.failure() => Err(failure),
        };
        service::stopping();
        let stopped = agent.stop(FLUSH_TIMEOUT).await;
        ended.and(stopped.map(|_| ()))
    });
    // A name lookup that is still waiting must not hold up the exit.
    runtime.shutdown_background();
    served
}
