//! One simulated node: its power, its jobs' parts, and what it has drawn.

use std::collections::VecDeque;
use std::time::Duration;

use super::Kind;
use super::usage::Usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Power {
    Up,
    GoingDown { alarm: Option<Duration> },
    Asleep { since: Duration },
    Starting,
}

/// How a restriction changes a node. The shares are of what it does at its highest clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Pace {
    pub speed: f64,
    /// Of the draw above idle.
    pub watts: f64,
    pub is_closed: bool,
}

/// The cores that one job has on this node. Each part of a wide job runs at its own node's speed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub cores: u32,
    /// `None` while it is paused.
    pub end: Option<Duration>,
    /// What was left of it, at full speed, when it was paused.
    left: Duration,
}

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub kind: usize,
    pub power: Power,
    pub cores: u32,
    pub free: u32,
    /// The free cores that a job could start on.
    pub offered: u32,
    pub pace: Pace,
    pub parts: Vec<Part>,
    /// `None` while it is not up, has a job, or is claimed by the job at the head of the queue.
    pub idle_since: Option<Duration>,
    /// When `power` next changes by itself.
    pub due: Option<Duration>,
    /// In the last day.
    pub sleeps: VecDeque<Duration>,
    pub watts: f64,
    /// Its busy cores and its pace, and since when they have held.
    counted: (u32, Pace, Duration),
}

/// Exact at full speed.
fn scaled(time: Duration, by: f64) -> Duration {
    if by == 1.0 { time } else { Duration::from_micros((time.as_micros() as f64 * by) as u64) }
}

impl Node {
    pub fn new(kind: usize, cores: u32, now: Duration) -> Self {
        let pace = Pace { speed: 1.0, watts: 1.0, is_closed: false };
        let (offered, parts, idle_since, due, sleeps, watts) = Default::default();
        let (power, free, counted) = (Power::Up, cores, (0, pace, now));
        Self {
            kind,
            power,
            cores,
            free,
            offered,
            pace,
            parts,
            idle_since,
            due,
            sleeps,
            watts,
            counted,
        }
    }

    /// Gives the time at which the part will end.
    pub fn start(&mut self, cores: u32, run: Duration, now: Duration) -> Duration {
        let end = now + scaled(run, 1.0 / self.pace.speed);
        self.parts.push(Part { cores, end: Some(end), left: run });
        self.free -= cores;
        end
    }

    /// Ends a part that is due, and says whether there was one.
    pub fn release(&mut self, now: Duration) -> bool {
        let due = self.parts.iter().position(|part| part.end == Some(now));
        due.map(|at| self.free += self.parts.swap_remove(at).cores).is_some()
    }

    pub fn set_pace(&mut self, pace: Pace, now: Duration) {
        let before = std::mem::replace(&mut self.pace, pace);
        for part in self.parts.iter_mut().filter(|_| pace.speed != before.speed) {
            part.left = part.end.map_or(part.left, |end| scaled(end - now, before.speed));
            part.end = (pace.speed > 0.0).then(|| now + scaled(part.left, 1.0 / pace.speed));
        }
    }

    /// Adds the time since its last change to `usage`, and its new draw to the bill.
    pub fn count(&mut self, kind: &Kind, usage: &mut Usage, now: Duration) {
        let busy = self.cores - self.free;
        let (was_busy, pace, since) = std::mem::replace(&mut self.counted, (busy, self.pace, now));
        let time = (now - since) * was_busy;
        usage.active[self.kind] += scaled(time, pace.watts);
        usage.held += time;
        let late = now.saturating_sub(since.max(usage.deadline)) * was_busy;
        usage.late += scaled(late, pace.speed);
        usage.working += u32::from(busy > 0 && self.pace.speed > 0.0);
        usage.working -= u32::from(was_busy > 0 && pace.speed > 0.0);
        let active = self.pace.watts * f64::from(busy) / f64::from(self.cores);
        let watts = match self.power {
            Power::Asleep { .. } => kind.asleep.get(),
            _ => kind.idle.get() + (kind.full.get() - kind.idle.get()) * active,
        };
        usage.bill.watts += watts - std::mem::replace(&mut self.watts, watts);
    }
}
