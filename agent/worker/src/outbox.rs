//! What the agent's parts share.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use roost_link::Settings;
use roost_model::hardware::{NodeReadings, Point};
use roost_model::power::{ClockCurve, PowerStatus, RestrictionStatus};
use roost_model::{Moment, NodeFacts};
use tokio::sync::watch::Sender;

use crate::activity::Activity;
use crate::alarm::Nudge;
use crate::clock;
use crate::pace::Pace;
use crate::spool::Spool;

/// How long an agent that stops or sleeps waits for the collector to take what is left. The spool
/// keeps the rest.
pub const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// What the uplink is to do. Any word ends the connection that it has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Line {
    Dial,
    Silent,
    Ended,
}

/// A status that stays true while the node is idle.
#[derive(Debug, Clone, PartialEq)]
pub struct PowerReport {
    pub status: PowerStatus,
    /// On the boot clock.
    pub idle_since: Option<Duration>,
}

impl PowerReport {
    pub fn now(self) -> PowerStatus {
        let idle_for = self.idle_since.map(|since| clock::uptime().saturating_sub(since));
        PowerStatus { idle_for: idle_for.unwrap_or_default(), ..self.status }
    }
}

/// A status that stays true while its restriction runs down.
#[derive(Debug, Clone, PartialEq)]
pub struct RestrictionReport {
    pub status: RestrictionStatus,
    /// On the boot clock.
    ends: Option<Moment>,
}

impl RestrictionReport {
    pub fn new(status: RestrictionStatus, ends: Option<Moment>) -> Self {
        Self { status: RestrictionStatus { lasts: Duration::ZERO, ..status }, ends }
    }

    pub fn now(self) -> RestrictionStatus {
        let lasts = self.ends.map(|end| end.since(clock::since_boot()));
        RestrictionStatus { lasts: lasts.unwrap_or_default(), ..self.status }
    }
}

pub struct Outbox {
    spool: Mutex<Spool>,
    /// Wakes the sampler, for a spool that needs saving.
    pub sampler: Nudge,
    /// The number of the spool's last record.
    pub written: Sender<u64>,
    pub facts: Sender<NodeFacts>,
    /// What this node's meter has read, for the others of its model, once that is known.
    pub readings: Sender<Option<Vec<Point>>>,
    /// What they have lent, until the sampler takes it.
    pub lent: Sender<Option<Vec<NodeReadings>>>,
    /// While connected, the number of the last record that the collector has stored.
    pub link: Sender<Option<u64>>,
    /// The collector's latest word, once it has been reached.
    pub settings: Sender<Option<Settings>>,
    pub line: Sender<Line>,
    /// Sent with every sample, and at once when an attempt starts or ends.
    pub activity: Sender<Activity>,
    /// `None` in an agent that never sleeps.
    pub power: Sender<Option<PowerReport>>,
    /// `None` until the node knows what it can be held to.
    pub restriction: Sender<Option<RestrictionReport>>,
    pub pace: Sender<Pace>,
    /// The curve that was measured on this node.
    pub own_curve: Sender<Option<ClockCurve>>,
}

impl Outbox {
    pub fn new(spool: Spool, facts: NodeFacts, sampler: Nudge) -> Self {
        Self {
            sampler,
            written: Sender::new(spool.last()),
            spool: Mutex::new(spool),
            facts: Sender::new(facts),
            readings: Sender::new(None),
            lent: Sender::new(None),
            link: Sender::new(None),
            settings: Sender::new(None),
            line: Sender::new(Line::Dial),
            activity: Sender::new(Activity::default()),
            power: Sender::new(None),
            restriction: Sender::new(None),
            pace: Sender::new(Pace::FULL),
            own_curve: Sender::new(None),
        }
    }

    /// If connected, waits for the collector to store all that is in the spool. Says whether it did.
    pub async fn flush(&self, patience: Duration) -> bool {
        let (last, mut link) = (*self.written.borrow(), self.link.subscribe());
        let done = link.wait_for(|stored| stored.is_none_or(|stored| stored >= last));
        let _ = tokio::time::timeout(patience, done).await;
        self.link.borrow().is_some_and(|stored| stored >= last)
    }

    /// Blocks for at most one commit.
    pub fn spool(&self) -> MutexGuard<'_, Spool> {
        self.spool.lock().expect("no thread panics while it holds the spool")
    }
}
