//! Logs a meter's failure once, and its return.

use std::time::{Duration, Instant};

use crate::Kind;

/// A meter that comes and goes is reported no more often than this.
const QUIET: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, Default)]
pub struct Outage {
    cause: Option<String>,
    reported: bool,
    last_warning: Option<Instant>,
}

impl Outage {
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// `cause` is why the meter has no reading, or `None` when it has one.
    pub fn update(&mut self, meter: Kind, cause: Option<String>) {
        let may_warn = !self.reported && self.last_warning.is_none_or(|at| at.elapsed() >= QUIET);
        match &cause {
            Some(cause) if may_warn => {
                tracing::warn!("falling back from the {} meter: {cause}", meter.name());
                (self.reported, self.last_warning) = (true, Some(Instant::now()));
            }
            None if self.reported => {
                tracing::info!("the {} meter is back", meter.name());
                self.reported = false;
            }
            _ => {}
        }
        self.cause = cause;
    }
}
