//! The agent's line to the [`holder`](super::holder). Everything here blocks.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use roost_meters::MeterConfig;
use roost_meters::clocks::{self, Outcome};
use roost_model::power::RestrictionOrder;
use rustix::fs::{Access, access};

/// systemd has to start a unit, and NVML can take seconds for each GPU.
const TIMEOUT: Duration = Duration::from_secs(60);

/// How a holder is started.
#[derive(Debug, Clone)]
pub enum Route {
    /// By `roost-clocks.socket`, as root. Its record is in the folder.
    Systemd { socket: PathBuf, folder: PathBuf },
    /// As a child with this process's own rights, where another tree stands for `/sys`.
    Child { sysfs: PathBuf, nvml_library: Option<PathBuf>, folder: Option<PathBuf> },
}

impl Route {
    pub fn new(meters: &MeterConfig, run_dir: &Path, data_dir: Option<&Path>) -> Self {
        match meters.sysfs.clone() {
            Some(sysfs) => {
                let (nvml_library, folder) =
                    (meters.nvml_library.clone(), data_dir.map(Into::into));
                Self::Child { sysfs, nvml_library, folder }
            }
            None => {
                let folder = run_dir.join("roost-clocks");
                Self::Systemd { socket: folder.with_extension("socket"), folder }
            }
        }
    }

    /// Where the holder keeps its record.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Systemd { folder, .. } => Some(folder),
            Self::Child { folder, .. } => folder.as_deref(),
        }
    }

    /// Whether this process has the right to use it. It starts nothing.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Systemd { socket, .. } => {
                access(socket, Access::WRITE_OK).map_err(|error| unreachable(socket, &error.into()))
            }
            Self::Child { sysfs, .. } => clocks::may_write(sysfs),
        }
    }

    fn start(&self) -> Result<Line, String> {
        let (stream, child) = match self {
            Self::Systemd { socket, .. } => {
                (UnixStream::connect(socket).map_err(|error| unreachable(socket, &error))?, None)
            }
            Self::Child { sysfs, nvml_library, folder } => {
                let flags = [
                    ("--sysfs", Some(sysfs)),
                    ("--nvml-library", nvml_library.as_ref()),
                    ("--data-dir", folder.as_ref()),
                ];
                let (stream, child) = spawn(&flags).map_err(|error| {
                    format!("cannot start the process that sets clocks: {error}")
                })?;
                (stream, Some(child))
            }
        };
        Ok(Line { answers: BufReader::new(stream), child })
    }
}

fn unreachable(socket: &Path, error: &io::Error) -> String {
    format!("cannot use {}: {error}; run `systemctl start roost-clocks.socket`", socket.display())
}

fn spawn(flags: &[(&str, Option<&PathBuf>)]) -> io::Result<(UnixStream, Child)> {
    let (ours, theirs) = UnixStream::pair()?;
    // This names the running program even once an upgrade has replaced its file.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("roost-clocks").arg("hold-clocks");
    for (flag, path) in flags.iter().filter_map(|&(flag, path)| Some((flag, path?))) {
        command.arg(flag).arg(Path::new(".").join(path));
    }
    command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    // In a group of its own, it outlives a signal to this one's.
    Ok((ours, command.process_group(0).spawn()?))
}

struct Line {
    answers: BufReader<UnixStream>,
    child: Option<Child>,
}

impl Line {
    fn ask(&mut self, order: RestrictionOrder) -> io::Result<Outcome> {
        let (mut stream, mut answer) = (self.answers.get_ref(), String::new());
        stream.set_read_timeout(Some(TIMEOUT))?;
        // A holder that has given up may have said why first.
        let sent = stream.write_all((serde_json::to_string(&order)? + "\n").as_bytes());
        match self.answers.read_line(&mut answer)? {
            0 => Err(sent.err().unwrap_or(io::ErrorKind::UnexpectedEof.into())),
            _ => Ok(serde_json::from_str(&answer)?),
        }
    }
}

/// The end of its input has the holder put all back, and exit.
impl Drop for Line {
    fn drop(&mut self) {
        let _ = self.answers.get_ref().shutdown(Shutdown::Both);
        if let Some(child) = &mut self.child {
            let _ = child.wait();
        }
    }
}

/// Starts a holder when there is something to hold. Dropping this puts the clocks back.
pub struct Helper {
    route: Route,
    line: Option<Line>,
}

impl Helper {
    pub fn new(route: Route) -> Self {
        Self { route, line: None }
    }

    /// Returns when the clocks are as `order` says. A holder that has died is replaced.
    pub fn order(&mut self, order: RestrictionOrder) -> Outcome {
        if let Some(Ok(outcome)) = self.line.as_mut().map(|line| line.ask(order)) {
            return outcome;
        }
        self.line = None;
        let asked = self.route.start().and_then(|line| {
            let asked = self.line.insert(line).ask(order);
            asked.map_err(|error| format!("the process that sets clocks does not answer: {error}"))
        });
        asked.unwrap_or_else(Outcome::failed)
    }

    /// Puts back all that this, or a holder before it, has changed. It leaves no holder running.
    pub fn release(&mut self) -> Result<(), String> {
        if self.line.is_none() && !self.route.folder().is_some_and(clocks::is_anything_held) {
            return Ok(());
        }
        let Outcome { clock, gpus } = self.order(RestrictionOrder::default());
        self.line = None;
        clock.and(gpus)
    }
}
