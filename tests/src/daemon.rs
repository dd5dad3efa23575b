//! A background process that a test can signal, kill and start again.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use crate::{Login, eventually};

/// Prints the daemon's process id and exits with its status. The shell stays as the parent because
/// `nsenter` stops when its child does, and a host cannot end while it has an unreaped process.
/// `WATCHDOG_PID` is systemd's, and does nothing unless a test also sets `WATCHDOG_USEC`.
const SUPERVISOR: &str = r#"exec 3>&2 2>/dev/null
    (echo $BASHPID; export WATCHDOG_PID=$BASHPID; exec setpriv --pdeathsig KILL "$@" >&3 2>&3 3>&-)
    exit"#;

/// Killed when dropped, or when the thread that started it ends.
pub struct Daemon {
    name: String,
    login: Login,
    words: Vec<String>,
    log: PathBuf,
    supervisor: Child,
    /// As its own machine numbers it.
    pid: String,
}

impl Login {
    /// Starts a command in the background. `name` names its log.
    pub fn spawn(&self, name: &str, words: &[&str]) -> Daemon {
        let mut log = self.log_stem.clone().into_os_string();
        log.push(format!("-{name}.log"));
        Daemon::start(
            name,
            self.clone(),
            words.iter().map(|&word| word.into()).collect(),
            log.into(),
        )
    }
}

impl Daemon {
    fn start(name: &str, login: Login, words: Vec<String>, log: PathBuf) -> Self {
        let (supervisor, pid) = supervise(&login, &words, &log);
        Self { name: name.to_owned(), login, words, log, supervisor, pid }
    }

    /// Sends a signal by name, such as `STOP` or `CONT`.
    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert_eq!(self.status(), None, "{} has already exited:\n{}", self.name, self.log());
        self.send(name).unwrap();
    }

    /// `kill -9`, and waits for the end.
    #[track_caller]
    pub fn kill(&mut self) {
        self.signal("KILL");
        self.wait();
    }

    /// Sends SIGTERM, and expects a clean exit.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(self.wait(), 0, "{} did not exit cleanly:\n{}", self.name, self.log());
    }

    /// Runs the same command again, once the last has exited.
    #[track_caller]
    pub fn restart(&mut self) {
        assert!(self.status().is_some(), "{} is still running", self.name);
        (self.supervisor, self.pid) = supervise(&self.login, &self.words, &self.log);
    }

    /// The exit status as a shell gives it, or `None` while it runs.
    pub fn status(&mut self) -> Option<i32> {
        let status = self.supervisor.try_wait().unwrap()?;
        Some(status.code().unwrap_or(-1))
    }

    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        let what = format!("{} exits", self.name);
        eventually(&what, || self.status().ok_or_else(|| self.log()))
    }

    /// Repeats `check` until it succeeds, and fails at once if the daemon exits meanwhile.
    #[track_caller]
    pub fn serves<T>(&mut self, what: &str, mut check: impl FnMut() -> Result<T, String>) -> T {
        eventually(what, || {
            assert_eq!(self.status(), None, "{} exited:\n{}", self.name, self.log());
            check()
        })
    }

    /// As its own machine numbers it.
    pub fn pid(&self) -> &str {
        &self.pid
    }

    #[track_caller]
    pub fn wait_for_words(&self, words: &str) {
        eventually(&format!("the log says `{words}`"), || {
            let log = self.log();
            log.contains(words).then_some(()).ok_or(log)
        });
    }

    /// All that it has printed, over every start.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    fn send(&self, signal: &str) -> Result<String, String> {
        self.login.try_run(&["bash", "-c", r#"kill -s "$0" "$1""#, signal, &self.pid])
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // While the supervisor lives, the id is still the daemon's. It fails if the host has gone.
        if self.status().is_none() {
            let _ = self.send("KILL");
            let _ = self.supervisor.wait();
        }
    }
}

fn supervise(login: &Login, words: &[String], log: &Path) -> (Child, String) {
    let file = File::options().create(true).append(true).open(log).unwrap();
    let mut command = login.command("setpriv");
    command.args(["--pdeathsig", "KILL", "bash", "-c", SUPERVISOR, "supervisor"]).args(words);
    let mut supervisor = command.stdout(Stdio::piped()).stderr(file).spawn().unwrap();
    let mut pid = String::new();
    BufReader::new(supervisor.stdout.take().unwrap()).read_line(&mut pid).unwrap();
    assert!(pid.trim().parse::<u32>().is_ok(), "cannot start {}: see {}", words[0], log.display());
    (supervisor, pid.trim().to_owned())
}
