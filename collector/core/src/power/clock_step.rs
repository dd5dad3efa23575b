//! Keeps the planner's timers running true when the collector's clock is set.

use roost_model::Timestamp;

use super::node::Node;

/// The clock read `to` when it was due to read `from`.
#[derive(Debug, Clone, Copy)]
pub struct ClockStep {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl ClockStep {
    /// The beginning of time stands for never, and stays.
    pub(super) fn apply(self, time: &mut Timestamp) {
        if *time > Timestamp::MIN {
            *time = *time + self.to.since(self.from) - self.from.since(self.to);
        }
    }

    /// A hold is a date that a person gave, so it stays as it is.
    pub(super) fn apply_to(self, node: &mut Node) {
        node.restraint.forget_times();
        let mut timers = vec![&mut node.left];
        timers
            .extend(node.link.iter_mut().flat_map(|link| [&mut link.since, &mut link.idle_since]));
        timers.extend(node.setback.iter_mut().map(|(_, until)| until));
        timers.extend(node.tried.iter_mut().map(|(at, _)| at));
        timers.into_iter().for_each(|time| self.apply(time));

        let record = node.edit();
        let mut timers = vec![&mut record.since, &mut record.woke];
        timers.extend(record.wake.iter_mut().flat_map(|it| [&mut it.began, &mut it.step_began]));
        timers.extend(
            record.sleep.iter_mut().filter(|it| it.until.is_none()).map(|it| &mut it.since),
        );
        timers.extend(record.quarantine.iter_mut().chain(&mut record.sleeps));
        timers.extend(&mut record.wasted_wakes);
        timers.into_iter().for_each(|time| self.apply(time));
    }
}
