//! Runs one of HTCondor's command-line tools, within limits of time and output.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// Room for the whole ads of a few thousand slots or jobs.
pub const MAX_TOOL_OUTPUT_BYTES: usize = 64 << 20;
/// What is kept of standard error: enough for any message.
const MAX_STDERR_BYTES: usize = 64 << 10;
/// How much of a long listing is gathered before it is passed on.
const CHUNK_BYTES: usize = 64 << 10;
/// Above the 20 s for which the tools themselves wait on a daemon, so that their message is seen.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// What systemd gives a service. HTCondor's library would speak to systemd in our name.
const SERVICE_VARIABLES: [&str; 6] = [
    "NOTIFY_SOCKET",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
    "LISTEN_FDS",
    "LISTEN_PID",
    "LISTEN_FDNAMES",
];

/// The tools that only read. Under HTCondor's packaged security they insist on authenticating,
/// which a user with no token cannot do on another host, even where READ is open to all. They are
/// then run again without insisting, and the daemon's own policy decides.
const QUERIES: [&str; 3] = ["condor_status", "condor_q", "condor_history"];
const CLIENT_SECURITY: [&str; 3] = [
    "_CONDOR_SEC_CLIENT_AUTHENTICATION",
    "_CONDOR_SEC_CLIENT_ENCRYPTION",
    "_CONDOR_SEC_CLIENT_INTEGRITY",
];

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{tool} is not in PATH")]
    NotInstalled { tool: String },
    #[error("{tool} did not finish within {after:?}")]
    TimedOut { tool: String, after: Duration },
    #[error("{tool} printed more than {MAX_TOOL_OUTPUT_BYTES} bytes")]
    TooMuchOutput { tool: String },
    #[error("{tool} failed ({status}): {stderr}")]
    Failed { tool: String, status: ExitStatus, stderr: String },
    #[error("cannot run {tool}: {source}")]
    Io { tool: String, source: io::Error },
}

/// A run of a tool. No shell is involved.
#[derive(Debug, Clone)]
#[must_use]
pub struct Tool {
    name: String,
    args: Vec<OsString>,
    variables: Vec<(&'static str, &'static str)>,
    stdin: Vec<u8>,
    timeout: Duration,
}

pub(crate) struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Tool {
    /// `name` is looked up in `PATH`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            args: Vec::new(),
            variables: Vec::new(),
            stdin: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub(crate) fn variable(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// When it runs out, the tool and its process group are killed. The default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Gives the standard output of a run that exits 0.
    pub fn run(&self) -> Result<String, ToolError> {
        self.succeed(None)
    }

    /// Passes on an output of any length as it comes. The timeout is then for a pause in it.
    #[cfg(feature = "past")]
    pub(crate) fn run_into(&self, mut sink: io::PipeWriter) -> Result<(), ToolError> {
        let rest = self.succeed(Some(&sink))?;
        sink.write_all(rest.as_bytes()).map_err(|error| self.io(error))
    }

    fn succeed(&self, sink: Option<&io::PipeWriter>) -> Result<String, ToolError> {
        let mut output = self.output_beyond(sink)?;
        let was_unknown =
            [&output.stderr, &output.stdout].iter().any(|text| text.contains("AUTHENTICATE:"));
        if !output.status.success() && was_unknown && QUERIES.contains(&self.name.as_str()) {
            let anonymous = |tool: Self, name| tool.variable(name, "OPTIONAL");
            output =
                CLIENT_SECURITY.into_iter().fold(self.clone(), anonymous).output_beyond(sink)?;
        }
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub(crate) fn failure(&self, output: &Output) -> ToolError {
        // Some tools print their errors on standard output.
        let message = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
        let stderr = message.trim().chars().take(MAX_STDERR_BYTES).collect();
        ToolError::Failed { tool: self.name.clone(), status: output.status, stderr }
    }

    pub(crate) fn output(&self) -> Result<Output, ToolError> {
        self.output_beyond(None)
    }

    /// Gives what was not passed to `sink`. That is all of a short output, such as an error's.
    fn output_beyond(&self, sink: Option<&io::PipeWriter>) -> Result<Output, ToolError> {
        let mut command = Command::new(&self.name);
        command.args(&self.args).envs(self.variables.iter().copied()).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for variable in SERVICE_VARIABLES {
            command.env_remove(variable);
        }
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => ToolError::NotInstalled { tool: self.name.clone() },
            _ => self.io(error),
        })?;
        let output = self.attend(&mut child, sink);
        if output.is_err() {
            // The child is not reaped yet, so its id still names its own group.
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            // A process stuck on a dead file server outlives SIGKILL, and must not hold us up.
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
        output
    }

    fn attend(
        &self,
        child: &mut Child,
        sink: Option<&io::PipeWriter>,
    ) -> Result<Output, ToolError> {
        let started = Cell::new(Instant::now());
        let time_left = || {
            (self.timeout.checked_sub(started.get().elapsed()))
                .ok_or_else(|| ToolError::TimedOut { tool: self.name.clone(), after: self.timeout })
        };
        let (mut stdin, mut stdout, mut stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let pipes = [fd(&stdin), fd(&stdout), fd(&stderr)];
        for pipe in pipes.into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true).map_err(|error| self.io(error.into()))?;
        }
        let (mut unsent, mut out, mut err) = (self.stdin.as_slice(), Vec::new(), Vec::new());
        loop {
            feed(&mut stdin, &mut unsent);
            drain(&mut stdout, &mut out).map_err(|error| self.io(error))?;
            drain(&mut stderr, &mut err).map_err(|error| self.io(error))?;
            err.truncate(MAX_STDERR_BYTES);
            if let Some(mut sink) = sink.filter(|_| out.len() >= CHUNK_BYTES) {
                // Whole lines, so that what is left starts with a whole character.
                let lines = out.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
                sink.write_all(&out[..lines]).map_err(|error| self.io(error))?;
                out.drain(..lines);
                started.set(Instant::now());
            }
            if out.len() > MAX_TOOL_OUTPUT_BYTES {
                return Err(ToolError::TooMuchOutput { tool: self.name.clone() });
            }
            let open = [
                (fd(&stdin), PollFlags::OUT),
                (fd(&stdout), PollFlags::IN),
                (fd(&stderr), PollFlags::IN),
            ];
            let mut open: Vec<PollFd> = (open.into_iter())
                .filter_map(|(pipe, flags)| Some(PollFd::from_borrowed_fd(pipe?, flags)))
                .collect();
            if open.is_empty() {
                break;
            }
            match poll(&mut open, Timespec::try_from(time_left()?).ok().as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(self.io(error.into())),
            }
        }
        // The pipes close a moment before the exit can be seen.
        let mut pause = Duration::from_micros(200);
        loop {
            if let Some(status) = child.try_wait().map_err(|error| self.io(error))? {
                return Ok(Output { status, stdout: text(out), stderr: text(err) });
            }
            std::thread::sleep(pause.min(time_left()?));
            pause = (pause * 2).min(Duration::from_millis(100));
        }
    }

    fn io(&self, source: io::Error) -> ToolError {
        ToolError::Io { tool: self.name.clone(), source }
    }
}

fn fd(pipe: &Option<impl AsFd>) -> Option<std::os::fd::BorrowedFd<'_>> {
    pipe.as_ref().map(AsFd::as_fd)
}

fn would_wait(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// Writes what the pipe will take, and closes it after the last byte.
fn feed(pipe: &mut Option<impl Write>, unsent: &mut &[u8]) {
    let Some(writer) = pipe else { return };
    match writer.write(unsent) {
        Ok(sent) => *unsent = &unsent[sent..],
        Err(error) if would_wait(&error) => {}
        // The tool has stopped reading, and its exit status will say whether that matters.
        Err(_) => *unsent = &[],
    }
    if unsent.is_empty() {
        *pipe = None;
    }
}

/// Reads what is ready, and closes the pipe at its end.
fn drain(pipe: &mut Option<impl Read>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let Some(reader) = pipe else { return Ok(()) };
    let mut buffer = [0; 16 << 10];
    match reader.read(&mut buffer) {
        Ok(0) => *pipe = None,
        Ok(read) => bytes.extend_from_slice(&buffer[..read]),
        Err(error) if would_wait(&error) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
