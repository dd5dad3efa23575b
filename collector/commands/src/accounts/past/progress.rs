//! Shows a person at a terminal how far the reading has got.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::Context;

const REDRAW: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

/// One line on standard error, which is wiped when this is dropped.
pub struct Progress {
    is_terminal: bool,
    /// Unknown for a pipe.
    total_bytes: Option<u64>,
    drawn: Instant,
    is_shown: bool,
}

impl Progress {
    pub(crate) fn new(context: &Context, total_bytes: Option<u64>) -> Self {
        let is_terminal = context.remote.is_none() && std::io::stderr().is_terminal();
        Self { is_terminal, total_bytes, drawn: Instant::now(), is_shown: false }
    }

    /// Redraws the line, a few times a second at most.
    pub(crate) fn show(&mut self, bytes: u64) {
        if self.is_terminal && self.drawn.elapsed() >= REDRAW {
            let share = self.total_bytes.map(|total| (100 * bytes / total.max(1)).min(100));
            let share = share.map(|percent| format!(" ({percent}%)")).unwrap_or_default();
            let _ = write!(
                std::io::stderr(),
                "{CLEAR_LINE}roost: read {} MB{share}",
                bytes / 1_000_000
            );
            (self.drawn, self.is_shown) = (Instant::now(), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        }
    }
}
