//! Runs commands as one user of one machine.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// A hung command fails its test instead of the whole run.
const COMMAND_SECONDS: &str = "120";

/// A user's way into a machine. Commands get a clean environment.
#[derive(Debug, Clone)]
pub struct Login {
    /// The words that precede every command. They end in an `env` with its variables.
    prefix: Vec<OsString>,
    /// A daemon's log is this path, with the daemon's name added.
    pub(crate) log_stem: PathBuf,
}

impl Login {
    /// `entry` is the command that enters the machine and becomes the user.
    pub(crate) fn new(entry: &[&str], log_stem: PathBuf) -> Self {
        let environment = ["env", "-i", "PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin"];
        let prefix = entry.iter().chain(&environment).map(OsString::from).collect();
        let login = Self { prefix, log_stem };
        match std::env::var_os("ROOST_LOG") {
            Some(levels) => login.env("ROOST_LOG", levels),
            None => login,
        }
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut setting = OsString::from(format!("{name}="));
        setting.push(value);
        self.prefix.push(setting);
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(&self.prefix[0]);
        command.args(&self.prefix[1..]).arg(program).stdin(Stdio::null());
        command
    }

    /// Runs a command to its end, whatever its status.
    #[track_caller]
    pub fn output(&self, words: &[&str]) -> Output {
        let mut command = self.command("timeout");
        command.args(["--signal=KILL", COMMAND_SECONDS]).args(words);
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))
    }

    /// A command's standard output, or all that it said if it failed.
    #[track_caller]
    pub fn try_run(&self, words: &[&str]) -> Result<String, String> {
        let Output { status, stdout, stderr } = self.output(words);
        let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
        match status.success() {
            true => Ok(stdout.into_owned()),
            false => Err(format!("`{}` ended with {status}\n{stdout}{stderr}", words.join(" "))),
        }
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, words: &[&str]) -> String {
        match self.try_run(words) {
            Ok(stdout) => stdout,
            Err(complaint) => panic!("{complaint}"),
        }
    }
}
