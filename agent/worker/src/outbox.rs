//! What the sampler and the uplink share.

use std::sync::{Mutex, MutexGuard};

use roost_link::Settings;
use roost_model::NodeFacts;
use tokio::sync::watch::Sender;

use crate::spool::Spool;

pub struct Outbox {
    spool: Mutex<Spool>,
    /// The number of the spool's last record.
    pub written: Sender<u64>,
    pub facts: Sender<NodeFacts>,
    /// While connected, the number of the last record that the collector has stored.
    pub link: Sender<Option<u64>>,
    /// The collector's latest word, once it has been reached.
    pub settings: Sender<Option<Settings>>,
}

impl Outbox {
    pub fn new(spool: Spool, facts: NodeFacts) -> Self {
        Self {
            written: Sender::new(spool.last()),
            spool: Mutex::new(spool),
            facts: Sender::new(facts),
            link: Sender::new(None),
            settings: Sender::new(None),
        }
    }

    /// Blocks for at most one commit.
    pub fn spool(&self) -> MutexGuard<'_, Spool> {
        self.spool.lock().expect("no thread panics while it holds the spool")
    }
}
