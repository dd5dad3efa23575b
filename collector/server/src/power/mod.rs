//! Sleeps and wakes nodes: the planner, joined to the agents, the ledger and HTCondor.

mod ads;
mod bmc;
mod config;
mod control;
mod directory;
mod dismissals;
mod parsed;
mod pool;
pub(crate) mod shared;
mod wakers;

use roost_condor::pool::Sleeper;
use roost_core::power::{Means, PoolView};
use roost_link::CollectorMessage;
use roost_model::power::{OrderId, PowerStatus};
use roost_model::{NodeFacts, NodeName};
use tokio::sync::mpsc;

pub use bmc::BmcRule;
pub use config::PowerOptions;
pub(crate) use control::Control;

/// When it is full, the agents are held back.
const NEWS_QUEUE: usize = 4096;

/// Tells a node's connections apart, since news of an old one may come after a new one's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ConnectionId(pub u64);

pub(crate) enum News {
    Connected {
        node: NodeName,
        connection: ConnectionId,
        facts: NodeFacts,
        outbox: mpsc::Sender<CollectorMessage>,
    },
    Facts(NodeName, ConnectionId, NodeFacts),
    Status(NodeName, ConnectionId, PowerStatus),
    Disconnected(NodeName, ConnectionId),
    Pool(Option<PoolView>),
    Ads(NodeName, OrderId, Option<Sleeper>),
    Failed(NodeName, Means, String),
}

/// The way to reach the [`Control`].
#[derive(Clone)]
pub(crate) struct Power(mpsc::Sender<News>);

impl Power {
    pub(crate) async fn tell(&self, news: News) {
        // It fails only while the collector stops.
        let _ = self.0.send(news).await;
    }
}
