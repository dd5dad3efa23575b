//! Sends `tracing` events to standard error, at the levels that `ROOST_LOG` names.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// `ROOST_LOG` takes a level such as `debug`, or a list such as `info,roost_worker=debug`.
pub fn init(default: Level) {
    let asked = std::env::var("ROOST_LOG").ok().filter(|text| !text.is_empty());
    let parsed = asked.as_deref().map(str::parse::<Targets>).transpose();
    let filter = parsed.as_ref().ok().cloned().flatten();
    let filter = filter.unwrap_or_else(|| Targets::new().with_default(default));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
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
