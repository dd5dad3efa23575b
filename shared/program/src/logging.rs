//! Sends `tracing` events to standard error, at the levels that `ROOST_LOG` names.

use std::fmt::Display;
use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::printable;

/// Keeps an event to one line that drives no terminal. Each comes in one write.
struct OneLine<W>(W);

impl<W: Write> Write for OneLine<W> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = format!("{}\n", printable::line(String::from_utf8_lossy(event).trim_end()));
        self.0.write_all(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `ROOST_LOG` takes a level such as `debug`, or a list such as `info,roost_worker=debug`.
pub fn init(default: Level) {
    let asked = std::env::var("ROOST_LOG").ok().filter(|text| !text.is_empty());
    let parsed = asked.as_deref().map(str::parse::<Targets>).transpose();
    let filter = parsed.as_ref().ok().cloned().flatten();
    let filter = filter.unwrap_or_else(|| Targets::new().with_default(default));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| OneLine(io::stderr()))
        .with_target(false)
        .log_internal_errors(false);
    // The journal stamps each line itself.
    let lines = match std::env::var_os("JOURNAL_STREAM") {
        Some(_) => lines.without_time().boxed(),
        None => lines.boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(filter)).init();
    if let Err(error) = parsed {
        tracing::warn!("ignoring ROOST_LOG: {error}");
    }
}

/// A fault that lasts is logged once when it begins and once when it ends.
#[derive(Debug, Default)]
pub struct Warning(Option<String>);

impl Warning {
    /// Logs `fault`, unless it is the one that was logged last.
    pub fn raise(&mut self, fault: impl Display) {
        let fault = fault.to_string();
        if self.0.as_ref() != Some(&fault) {
            tracing::warn!("{fault}");
            self.0 = Some(fault);
        }
    }

    /// Logs `news` if there was a fault.
    pub fn clear(&mut self, news: &str) {
        if self.0.take().is_some() {
            tracing::info!("{news}");
        }
    }

    /// Whether a fault has been logged, and not yet cleared.
    pub fn is_raised(&self) -> bool {
        self.0.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_add_a_line_to_the_log_or_drive_a_terminal() {
        let mut log = OneLine(Vec::new());
        log.write_all("WARN a\nINFO b\u{1b}[2J\u{202e}\n".as_bytes()).unwrap();
        assert_eq!(log.0, b"WARN a\\nINFO b\\u{1b}[2J\\u{202e}\n");
    }
}
