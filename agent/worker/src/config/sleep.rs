//! The `[sleep]` table of the agent's settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_link::wake;
use roost_model::power::SleepKind;
use roost_program::{Failure, duration, files};
use serde::Deserialize;

/// Above what daemons and a monitoring agent use, and below one busy process.
const DEFAULT_OUTSIDE_CORES: f64 = 0.5;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SleepConfig {
    #[serde(default)]
    pub kind: SleepKind,
    /// Runs in place of logind and of arming.
    pub command: Option<String>,
    /// The interface by which the node is woken.
    pub interface: Option<String>,
    pub secure_on_file: Option<PathBuf>,
    pub outside_cores: Option<f64>,
    /// How long a locked desktop must have been idle to stop counting as a person.
    #[serde(default, deserialize_with = "duration::optional")]
    pub ignore_locked_after: Option<Duration>,
    /// Stands for `/run`.
    #[serde(skip)]
    pub run_dir: Option<PathBuf>,
}

impl SleepConfig {
    pub fn check(&self) -> Result<(), Failure> {
        let fault = if self.outside_cores().is_nan() || self.outside_cores() <= 0.0 {
            "sleep.outside_cores must be above 0"
        } else if self.command.as_ref().is_some_and(|command| command.trim().is_empty()) {
            "the suspend command is empty"
        } else if self.ignore_locked_after.is_some() && self.kind == SleepKind::PowerOff {
            "sleep.ignore_locked_after cannot go with a power-off, which would end the session"
        } else {
            return self.secure_on().map(drop);
        };
        Err(Failure::bad_input(fault))
    }

    pub fn outside_cores(&self) -> f64 {
        self.outside_cores.unwrap_or(DEFAULT_OUTSIDE_CORES)
    }

    pub fn run_dir(&self) -> &Path {
        self.run_dir.as_deref().unwrap_or(Path::new("/run"))
    }

    pub fn secure_on(&self) -> Result<Option<[u8; 6]>, Failure> {
        let Some(path) = &self.secure_on_file else { return Ok(None) };
        // The parser's own message would repeat the password.
        wake::parse_secure_on(files::read_text(path)?.trim()).map(Some).map_err(|_| {
            Failure::bad_input(format!(
                "{} must hold a SecureOn password of six bytes, such as 01:23:45:67:89:ab",
                path.display()
            ))
        })
    }
}
