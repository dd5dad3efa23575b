//! Sleeps, wakes and slows nodes: the planner, joined to the agents, the ledger and HTCondor.

mod ads;
mod bmc;
mod config;
mod control;
mod directory;
mod dismissals;
mod limits;
mod parsed;
mod pool;
mod retry;
pub(crate) mod shared;
mod wakers;

use std::time::Duration;

use roost_condor::pool::Sleeper;
use roost_core::power::{Means, PoolView, Reading};
use roost_link::CollectorMessage;
use roost_model::power::{OrderId, PowerStatus, RestrictionStatus};
use roost_model::{NodeFacts, NodeName};
use roost_program::clock;
use tokio::sync::{mpsc, watch};

use crate::polling;
use crate::writer::WriterHandle;

pub use bmc::BmcRule;
pub use config::PowerOptions;
pub(crate) use control::Control;

/// When it is full, the agents are held back.
const NEWS_QUEUE: usize = 4096;
/// How soon after a limit is set the meters' readings begin to reach the planner.
const LIMIT_POLL: Duration = Duration::from_secs(1);

/// Tells a node's connections apart, since news of an old one may come after a new one's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ConnectionId(pub u64);

/// Orders for one connection. They are boxed because a channel keeps room for 32, even when empty.
pub(crate) type Outbox = mpsc::Sender<Box<CollectorMessage>>;

pub(crate) enum News {
    Connected { node: NodeName, connection: ConnectionId, facts: NodeFacts, outbox: Outbox },
    Facts(NodeName, ConnectionId, NodeFacts),
    Status(NodeName, ConnectionId, PowerStatus),
    Restricted(NodeName, ConnectionId, RestrictionStatus),
    Reading(NodeName, ConnectionId, Reading),
    Disconnected(NodeName, ConnectionId),
    Pool(Option<PoolView>),
    Ads(NodeName, OrderId, Option<Sleeper>),
    Failed(NodeName, Means, String),
}

/// The way to reach the [`Control`].
#[derive(Clone)]
pub(crate) struct Power {
    news: mpsc::Sender<News>,
    wants_readings: watch::Sender<bool>,
}

impl Power {
    fn new(news: mpsc::Sender<News>) -> Self {
        Self { news, wants_readings: watch::Sender::new(false) }
    }

    /// Only limits steer by the meters, so a pool that has none is spared the traffic.
    pub(crate) fn wants_readings(&self) -> watch::Receiver<bool> {
        self.wants_readings.subscribe()
    }

    /// Keeps [`Self::wants_readings`] true while the ledger has a limit.
    pub(crate) async fn follow_limits(self, writer: WriterHandle) {
        loop {
            if let Ok(limits) = writer.call(|ledger| ledger.limits(clock::now())).await {
                set(&self.wants_readings, !limits.is_empty());
            }
            polling::pause(LIMIT_POLL).await;
        }
    }

    pub(crate) async fn tell(&self, news: News) {
        // It fails only while the collector stops.
        let _ = self.news.send(news).await;
    }
}

fn set<T: PartialEq>(channel: &watch::Sender<T>, value: T) {
    if *channel.borrow() != value {
        channel.send_replace(value);
    }
}
