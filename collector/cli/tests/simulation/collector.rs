//! The collector's process: the real store, behind a stand-in for its sessions and its writer.

use std::path::PathBuf;

use roost_link::{AgentMessage, CollectorMessage, Settings, Welcome};
use roost_model::{Pue, StreamId, Timestamp};
use roost_store::access::{Applicant, KeyHolder};
use roost_store::accounts::{Author, Delivery, News, Receipt};
use roost_store::{Ledger, NodeId};

use crate::disk::Disk;

pub struct Collector {
    pub disk: Disk,
    pub store: Option<Ledger>,
    pub nodes: Vec<NodeId>,
    folder: PathBuf,
}

pub fn name(node: usize) -> String {
    format!("node{node}")
}

impl Collector {
    pub fn new(folder: PathBuf, nodes: usize, now: Timestamp) -> Self {
        let (disk, mut store) = (Disk::under(&folder), Ledger::open_or_create(&folder).unwrap());
        let mut enrol = |node: usize| {
            let key = [node as u8; 32];
            let applicant = Applicant {
                token_digest: key,
                name: name(node).parse().unwrap(),
                public_key: key.into(),
                certificate: key.into(),
                fingerprint: key,
            };
            store.add_token(key, now, Timestamp::MAX).unwrap();
            store.enrol(&applicant, now).unwrap();
            let Ok(KeyHolder::Node(id, _)) = store.holder_of(key) else { panic!("not enrolled") };
            id
        };
        let nodes = (0..nodes).map(&mut enrol).collect();
        Self { disk, store: Some(store), nodes, folder }
    }

    pub fn revive(&mut self) {
        if self.store.is_none() {
            self.store = self.unless_disk_trouble(Ledger::open(&self.folder));
        }
    }

    pub fn kill(&mut self) {
        self.disk.kill(self.store.take());
    }

    fn unless_disk_trouble<T>(&self, result: Result<T, roost_store::LedgerError>) -> Option<T> {
        let has_trouble = self.disk.is_cut_off() || self.disk.0.borrow().is_full;
        let check = |error: &roost_store::LedgerError| {
            assert!(has_trouble && error.is_outage(), "the ledger failed: {error}");
        };
        result.inspect_err(check).ok()
    }

    pub fn delivery(
        &self,
        node: usize,
        stream: StreamId,
        message: AgentMessage,
        at: Timestamp,
    ) -> Delivery {
        let news = match message {
            AgentMessage::Hello(hello) => News::Connected { facts: hello.facts, clock: hello.now },
            AgentMessage::Records(records) => News::Records(records),
            other => panic!("the simulated agent never says {other:?}"),
        };
        Delivery { node: self.nodes[node], stream, at, news, acknowledged: 0 }
    }

    /// `None` if nothing was stored, and the deliveries are to be tried again.
    pub fn commit(&mut self, deliveries: &[Delivery]) -> Option<Vec<Receipt>> {
        let results = self.store.as_mut()?.ingest(deliveries);
        Some(self.unless_disk_trouble(results)?.into_iter().map(Result::unwrap).collect())
    }

    /// Rolls up all that has ended, and ages the raw samples from before `aged`.
    pub fn tidy(&mut self, aged: Option<Timestamp>, long_after: Timestamp) {
        let Some(store) = &mut self.store else { return };
        let tidied = store.roll_up(long_after).and_then(|_| match aged {
            Some(before) => store.age_samples(before),
            None => Ok(false),
        });
        self.unless_disk_trouble(tidied);
    }

    pub fn back_up(&self) {
        Ledger::back_up(&self.folder, &self.folder.with_extension("backup")).unwrap();
    }

    pub fn restore(&mut self, at: Timestamp) {
        self.kill();
        let by = Author { name: "admin".into(), at };
        Ledger::restore(&self.folder, &self.folder.with_extension("backup"), &by).unwrap();
    }
}

pub fn answer(
    delivery: &Delivery,
    receipt: &Receipt,
    node: usize,
    now: Timestamp,
) -> CollectorMessage {
    let &Receipt { stored, sampled_until, .. } = receipt;
    let (name, settings) =
        (name(node).parse().unwrap(), Settings { pue: Pue::new(1.0).unwrap(), hs23: None });
    match delivery.news {
        News::Records(_) => CollectorMessage::Stored(stored),
        _ => CollectorMessage::Welcome(Welcome { name, stored, sampled_until, now, settings }),
    }
}
