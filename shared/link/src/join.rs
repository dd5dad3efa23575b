//! Where a daemon's join token comes from, and keeping it out of the process list.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use roost_program::{Failure, files};

use crate::{JoinToken, Kind};

/// It is looked at only when the collector does not know the daemon.
#[derive(Clone)]
pub enum Join {
    Text(String),
    File(PathBuf),
}

impl Join {
    /// From `--join` and `--join-file`. A token on the command line is blanked out there, since
    /// every user of the machine can read that.
    pub fn from_flags(token: Option<String>, file: Option<PathBuf>) -> Option<Self> {
        if let Some(Err(error)) = token.as_deref().map(blank_out) {
            tracing::warn!("the join token shows in the process list ({error}): use --join-file");
        }
        token.map(Self::Text).or(file.map(Self::File))
    }

    /// Reads the token, which must be one for this `kind`.
    pub fn token(&self, kind: Kind) -> Result<JoinToken, Failure> {
        let token: JoinToken = match self {
            Self::Text(text) => text.parse()?,
            Self::File(path) => (files::read_text(path)?.parse())
                .map_err(|error| Failure::bad_input(format!("{}: {error}", path.display())))?,
        };
        if token.kind != kind {
            let (given, command) = (token.kind, kind.token_command());
            return Err(Failure::bad_input(format!(
                "that join token is for a {given}: make one for a {kind} with `{command}`"
            )));
        }
        Ok(token)
    }
}

/// Overwrites `secret` among this process's arguments, as `setproctitle` does on other systems.
fn blank_out(secret: &str) -> io::Result<()> {
    /// proc_pid_stat(5) numbers `arg_start` 48, and the first field after the name 3.
    const ARG_START: usize = 48 - 3;
    let (arguments, secret) = (fs::read("/proc/self/cmdline")?, secret.trim().as_bytes());
    let stat = fs::read("/proc/self/stat")?;
    let stat = String::from_utf8_lossy(&stat);
    let field = stat.rsplit(')').next().and_then(|rest| rest.split_whitespace().nth(ARG_START));
    let start: u64 =
        field.and_then(|start| start.parse().ok()).ok_or(io::ErrorKind::Unsupported)?;
    let memory = OpenOptions::new().write(true).open("/proc/self/mem")?;
    (0..arguments.len())
        .filter(|&at| arguments[at..].starts_with(secret))
        .try_for_each(|at| memory.write_all_at(&vec![b'x'; secret.len()], start + at as u64))
}
