//! What goes into a [`super::Sleeper`], and what comes out.

use std::time::Duration;

use super::{Hindrance, OrderId, SleepOrder};
use crate::Moment;

/// Pairs an answer with its request, so that a late answer moves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub(super) u64);

/// What the agent tells its [`Sleeper`](super::Sleeper).
#[derive(Debug, Clone, PartialEq)]
pub enum SleepEvent {
    Order(SleepOrder),
    Cleared(OrderId),
    StayAwake,
    /// The connection to the collector has ended.
    Disconnected,
    /// All that the node sees in the way without asking anyone. It holds until the next.
    Observed(Vec<Hindrance>),
    Inspected(Ticket, Inspection),
    Armed(Ticket, Result<(), Hindrance>),
    HungUp(Ticket),
    /// The machine is running again, whoever suspended it.
    Resumed,
    /// The node could not be closed, or the suspend failed or never came.
    Failed(Hindrance),
    /// Time has passed: see [`super::Sleeper::deadline`].
    Tick,
}

/// What the startd and logind said when they were asked.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    pub hindrances: Vec<Hindrance>,
    /// From the same answer of the startd as its jobs and claims.
    pub gate: Gate,
}

/// Whether new jobs can enter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// No startd is running.
    Absent,
    Open,
    /// Every slot is closed, under the lease that ends then.
    ClosedUntil(Moment),
}

/// To be carried out in the order given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SleepAction {
    /// Answered by [`SleepEvent::Inspected`].
    Inspect(Ticket),
    /// Takes or renews the lease that keeps new jobs out. The startd hears of it a little later.
    CloseUntil(Moment),
    Reopen,
    /// Arms wake-on-LAN, and the alarm for this long from now. Answered by [`SleepEvent::Armed`].
    Arm(Ticket, Duration),
    /// Flushes the spool, closes the connection and stays silent until [`Self::Redial`].
    /// Answered by [`SleepEvent::HungUp`].
    HangUp(Ticket),
    /// Answered by [`SleepEvent::Resumed`] or [`SleepEvent::Failed`].
    Suspend,
    /// Drops any connection, and makes a new one at once.
    Redial,
}
