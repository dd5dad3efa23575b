//! Says in `roost job` how an attempt was slowed and paused.

use roost_core::accounts::Delay;
use roost_model::power::Restriction;
use roost_model::{Period, Restricted, Timestamp};
use roost_terms::agreement::spoken;

use crate::rows::{Row, row};

/// A long job under a daily limit has hundreds. The sum covers them all.
const MOST_EVENTS: usize = 12;

/// The columns for the part of an attempt that lies in `period`.
pub(super) fn columns(stretches: &[Restricted], period: Period) -> Row {
    let Delay { slowed, paused, lost } = Delay::of(stretches, period);
    row! { "slowed_seconds": slowed, "paused_seconds": paused, "lost_seconds": lost }
}

/// Each change of speed in `extent`, and last the time that they lost together.
pub(super) fn events(stretches: &[Restricted], extent: Period) -> Vec<(Timestamp, String)> {
    let felt = |it: &Restricted| (Restriction { is_closed: false, ..it.restriction }, it.speed);
    let mut events = Vec::new();
    for run in stretches.chunk_by(|a, b| a.end() == b.start && felt(a) == felt(b)) {
        let ((restriction, speed), end) = (felt(&run[0]), run[run.len() - 1].end());
        let Some(part) = Period::new(run[0].start, end).overlap(extent) else { continue };
        let length = spoken(part.length());
        events.push((
            part.since,
            match restriction.is_paused {
                true => format!("paused for {length}"),
                false => format!(
                    "slowed to {restriction} ({:.0}% of full speed) for {length}",
                    speed * 100.0
                ),
            },
        ));
    }
    if events.is_empty() {
        return events;
    }
    let more = match events.len().saturating_sub(MOST_EVENTS) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    events.truncate(MOST_EVENTS);
    let lost = spoken(Delay::of(stretches, extent).lost);
    events
        .push((extent.until, format!("lost {lost} to those{more}, which is not held against it")));
    events
}
