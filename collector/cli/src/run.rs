//! `roost run`: one command as a job, with a collector and an agent of its own.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use roost_commands::accounts::report::JobReport;
use roost_model::{Job, JobId, Pue, Split, Watts};
use roost_program::table::Format;
use roost_program::{Failure, Subprocess, clock, logging, note};
use roost_server::{Collector, Options};
use roost_store::Ledger;
use roost_worker::{Agent, LocalJobs, Settings};
use rustix::process::{Pid, Signal, getuid, kill_process};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;

use crate::context::Context;

const SCHEDD: &str = "local";
const AGENT_DIR: &str = "agent";
/// Both ends are in this process, so only a stalled disk takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Run a command as a job on this machine, and print its audit on standard error
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost run --pue 1.4 -- make -j1

Nothing is kept unless --data-dir is given; `roost job` then shows every term. The exit status is \
the command's.")]
pub struct Run {
    /// Declare a constant draw for the machine, in place of its meters
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    watts: Option<Watts>,
    /// The facility's PUE [default: 1]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    pue: Option<Pue>,
    /// Charge the job its share of the machine, with one core reserved, or all of it
    #[arg(long, value_name = "share|whole-node", default_value_t)]
    split: Split,
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        // Standard error carries the audit, which a program may be reading.
        logging::init(if context.format == Format::Table { Level::WARN } else { Level::ERROR });
        let scratch;
        let data_dir = match &context.data_dir {
            Some(dir) => dir.as_path(),
            None => {
                scratch = tempfile::Builder::new().prefix("roost-run-").tempdir().map_err(|error| {
                    Failure::failed(format!("cannot make a scratch directory: {error}; set TMPDIR or give --data-dir"))
                })?;
                scratch.path()
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (id, status) = runtime
            .map_err(Failure::failed)?
            .block_on(self.meter(data_dir, context.data_dir.is_some()))?;
        let status = match status {
            Ok(status) => status,
            Err(error) => {
                note(format_args!("cannot run {}: {error}", self.command[0].display()));
                // The statuses that a shell gives.
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
        };
        let mut ledger = Ledger::open(data_dir)?;
        let job = JobReport::find(&ledger.snapshot()?, id, Some(SCHEDD))?;
        // With standard error gone, the command's status is still worth giving.
        let _ = match context.format {
            Format::Table => io::stderr().write_all(job.summary().as_bytes()),
            format => job.by_attempt().write(format, &mut io::stderr().lock()),
        };
        Ok(
            ExitCode::from(
                status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
            ),
        )
    }

    async fn meter(
        &self,
        data_dir: &Path,
        is_kept: bool,
    ) -> Result<(JobId, io::Result<ExitStatus>), Failure> {
        refuse_a_pools_ledger(data_dir)?;
        let collector = Collector::start(Options {
            pue: self.pue,
            split: Some(self.split),
            ..Options::local(data_dir)
        })?;
        let token = collector.create_token(PATIENCE)?;
        let mut settings =
            Settings::new(data_dir.join(AGENT_DIR), collector.address().into(), &token)?;
        (settings.meters.watts, settings.benchmark) = (self.watts, is_kept);
        let (mut agent, jobs) = Agent::embedded(settings)?;
        let too_slow = || {
            Failure::failed(
                "the embedded collector did not answer: check that the disk can be written",
            )
        };
        tokio::time::timeout(PATIENCE, agent.connected()).await.map_err(|_| too_slow())??;

        let cluster = Ledger::open(data_dir).and_then(|ledger| ledger.next_cluster(SCHEDD));
        let id = JobId { cluster: cluster?, proc: 0 };
        let (schedd, submitted) = (SCHEDD.to_owned(), Some(clock::now()));
        let job =
            Job { schedd, id, submitted, user: user_name(), group: None, cores: 1, gpus: vec![] };
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let status = supervise(jobs, job, command).await;

        let is_stored = agent.stop(PATIENCE).await?;
        collector.stop().await;
        is_stored.then_some((id, status)).ok_or_else(too_slow)
    }
}

/// A run sets its ledger's PUE and split, which would re-price a pool's bills.
fn refuse_a_pools_ledger(data_dir: &Path) -> Result<(), Failure> {
    if !Ledger::exists(data_dir) || data_dir.join(AGENT_DIR).exists() {
        return Ok(());
    }
    match Ledger::open(data_dir).and_then(|ledger| ledger.nodes())?.is_empty() {
        true => Ok(()),
        false => Err(Failure::bad_input(format!(
            "{} holds a pool's ledger: give `roost run` a directory of its own",
            data_dir.display()
        ))),
    }
}

/// Runs the job, passing on the signals that would otherwise end this process before its audit.
async fn supervise(mut jobs: LocalJobs, job: Job, mut command: Command) -> io::Result<ExitStatus> {
    // A terminal sends its keys' signals to the command itself.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    let (forward, mut to_forward) = tokio::sync::mpsc::unbounded_channel();
    for (kind, is_key) in
        [(Signal::TERM, false), (Signal::HUP, false), (Signal::INT, true), (Signal::QUIT, true)]
    {
        // Catching a signal that `nohup` or a shell set to be ignored would expose the command to it.
        if !is_ignored(kind) {
            let (mut caught, forward) =
                (signal(SignalKind::from_raw(kind.as_raw()))?, forward.clone());
            tokio::spawn(async move {
                while caught.recv().await.is_some() {
                    if !(is_key && has_terminal) {
                        let _ = forward.send(kind);
                    }
                }
            });
        }
    }
    let (tell, started) = tokio::sync::oneshot::channel();
    let mut running =
        tokio::task::spawn_blocking(move || jobs.run(job, &mut command, |pid| _ = tell.send(pid)));
    let pid = started.await.ok().and_then(|pid| Pid::from_raw(pid as i32));
    loop {
        tokio::select! {
                    biased;
                    status = &mut running => return status?,
                    Some(received) = to_forward.recv() => {
         let _ = pid.map(|pid| kill_process(pid, received));
        }
                }
    }
}

fn is_ignored(signal: Signal) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    mask >> (signal.as_raw() - 1) & 1 == 1
}

fn user_name() -> String {
    // `id` also knows the users that come from a directory service.
    let named = Subprocess::new("id").args(["-un"]).run().map(|name| name.trim().to_owned());
    named.unwrap_or_else(|_| format!("uid {}", getuid().as_raw()))
}
