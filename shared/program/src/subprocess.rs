//! Runs another program within limits of time and output.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// Room for the whole ads of a few thousand slots or jobs.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// Enough for any message or reading. It is what is kept of standard error.
const MAX_ANSWER_BYTES: usize = 64 << 10;
/// How much of a long listing is gathered before it is passed on.
const CHUNK_BYTES: usize = 64 << 10;
/// Above the 20 s for which HTCondor's tools wait on a daemon, so that their message is seen.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// How soon a silent program's exit, or a cancellation, is noticed.
const TICK: Duration = Duration::from_millis(50);
/// What systemd gives a service. HTCondor's library would speak to systemd in our name.
const SERVICE_VARIABLES: [&str; 6] = [
    "NOTIFY_SOCKET",
    "WATCHDOG_USEC",
    "WATCHDOG_PID",
    "LISTEN_FDS",
    "LISTEN_PID",
    "LISTEN_FDNAMES",
];

/// Why a [`Subprocess`] gave no output. None quotes its arguments, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum SubprocessError {
    #[error("{tool} is not in PATH")]
    NotInstalled { tool: String },
    #[error("{tool} did not finish within {after:?}")]
    TimedOut { tool: String, after: Duration },
    #[error("{tool} printed more than {limit} bytes")]
    TooMuchOutput { tool: String, limit: usize },
    #[error("{tool} failed ({status}): {stderr}")]
    Failed { tool: String, status: ExitStatus, stderr: String },
    #[error("cannot run {tool}: {source}")]
    Io { tool: String, source: io::Error },
}

/// A run of a program, in a process group of its own. No shell is involved.
#[derive(Clone)]
#[must_use]
pub struct Subprocess {
    program: OsString,
    args: Vec<OsString>,
    variables: Vec<(&'static str, String)>,
    stdin: Vec<u8>,
    timeout: Duration,
}

/// Only its name, since its arguments and its environment may hold a password.
impl std::fmt::Debug for Subprocess {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.program.fmt(f)
    }
}

/// How a program exited, and what it printed.
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Subprocess {
    /// A `program` with no slash is looked up in `PATH`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let (args, variables, stdin) = Default::default();
        Self { program: program.as_ref().into(), args, variables, stdin, timeout: DEFAULT_TIMEOUT }
    }

    /// Adds to the arguments so far.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Adds to the environment that it inherits.
    pub fn variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// Its whole input, which it need not read.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// When it runs out, the program and its process group are killed. The default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Gives the standard output of a run that exits 0.
    pub fn run(&self) -> Result<String, SubprocessError> {
        let output = self.output(None)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    /// Runs it, whatever its exit status. A `sink` takes a long output as it comes, all but the
    /// last lines, and the timeout is then for a pause in it.
    pub fn output(&self, sink: Option<&io::PipeWriter>) -> Result<Output, SubprocessError> {
        let process::Output { status, stdout, stderr } = self.start(sink, None)?;
        Ok(Output { status, stdout: text(stdout), stderr: text(stderr) })
    }

    /// Runs a program that prints little. Its exit ends the wait, though a process that it left
    /// behind may hold its pipes open. Once `is_cancelled`, it is killed as at its timeout.
    pub fn answer(
        &self,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<process::Output, SubprocessError> {
        self.start(None, Some(is_cancelled))
    }

    /// The error for an `output` whose status the caller does not accept.
    pub fn failure(&self, output: &Output) -> SubprocessError {
        // Some programs print their errors on standard output.
        let message = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
        let stderr = message.trim().chars().take(MAX_ANSWER_BYTES).collect();
        SubprocessError::Failed { tool: self.name(), status: output.status, stderr }
    }

    fn start(
        &self,
        sink: Option<&io::PipeWriter>,
        is_cancelled: Option<&dyn Fn() -> bool>,
    ) -> Result<process::Output, SubprocessError> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).envs(self.variables.iter().cloned()).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for variable in SERVICE_VARIABLES {
            command.env_remove(variable);
        }
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => SubprocessError::NotInstalled { tool: self.name() },
            _ => self.io(error),
        })?;
        let output = self.attend(&mut child, sink, is_cancelled);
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
        is_cancelled: Option<&dyn Fn() -> bool>,
    ) -> Result<process::Output, SubprocessError> {
        let is_answer = is_cancelled.is_some();
        let limit = if is_answer { MAX_ANSWER_BYTES } else { MAX_OUTPUT_BYTES };
        let (mut stdin, mut stdout, mut stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        for pipe in [fd(&stdin), fd(&stdout), fd(&stderr)].into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true).map_err(|error| self.io(error))?;
        }
        let (mut unsent, mut out, mut err) = (self.stdin.as_slice(), Vec::new(), Vec::new());
        let (mut started, mut pause) = (Instant::now(), Duration::from_micros(100));
        loop {
            // Asked first, so that all that it printed before its exit is read below.
            let has_exited = has_exited(child).map_err(|error| self.io(error))?;
            feed(&mut stdin, &mut unsent);
            let has_more = drain(&mut stdout, &mut out).map_err(|error| self.io(error))?
                | drain(&mut stderr, &mut err).map_err(|error| self.io(error))?;
            err.truncate(MAX_ANSWER_BYTES);
            if let Some(mut sink) = sink.filter(|_| out.len() >= CHUNK_BYTES) {
                // Whole lines, so that what is left starts with a whole character.
                let lines = out.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
                sink.write_all(&out[..lines]).map_err(|error| self.io(error))?;
                out.drain(..lines);
                started = Instant::now();
            }
            if out.len() > limit {
                return Err(SubprocessError::TooMuchOutput { tool: self.name(), limit });
            }
            let open = [
                (fd(&stdin), PollFlags::OUT),
                (fd(&stdout), PollFlags::IN),
                (fd(&stderr), PollFlags::IN),
            ];
            let mut open: Vec<PollFd> = (open.into_iter())
                .filter_map(|(pipe, flags)| Some(PollFd::from_borrowed_fd(pipe?, flags)))
                .collect();
            if has_exited && (open.is_empty() || is_answer && !has_more) {
                let status = child.wait().map_err(|error| self.io(error))?;
                return Ok(process::Output { status, stdout: out, stderr: err });
            }
            if started.elapsed() > self.timeout || is_cancelled.is_some_and(|ask| ask()) {
                return Err(SubprocessError::TimedOut { tool: self.name(), after: self.timeout });
            }
            // The pipes close a moment before the exit can be seen.
            let wait = if open.is_empty() {
                pause = TICK.min(pause * 2);
                pause
            } else {
                TICK
            };
            match poll(&mut open, Timespec::try_from(wait).ok().as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(self.io(error)),
            }
        }
    }

    /// The program, as errors name it.
    pub fn name(&self) -> String {
        self.program.to_string_lossy().into()
    }

    fn io(&self, source: impl Into<io::Error>) -> SubprocessError {
        SubprocessError::Io { tool: self.name(), source: source.into() }
    }
}

/// Leaves the child unreaped.
fn has_exited(child: &Child) -> io::Result<bool> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    Ok(waitid(WaitId::Pid(Pid::from_child(child)), options)?.is_some())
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
        // The program has stopped reading, and its exit status will say whether that matters.
        Err(_) => *unsent = &[],
    }
    if unsent.is_empty() {
        *pipe = None;
    }
}

/// Reads what is ready, and closes the pipe at its end. Says whether there may be more at once.
fn drain(pipe: &mut Option<impl Read>, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let Some(reader) = pipe else { return Ok(false) };
    let mut buffer = [0; 16 << 10];
    match reader.read(&mut buffer) {
        Ok(0) => *pipe = None,
        Ok(read) => bytes.extend_from_slice(&buffer[..read]),
        Err(error) if would_wait(&error) => return Ok(false),
        Err(error) => return Err(error),
    }
    Ok(true)
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
