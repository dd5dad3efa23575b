//! One caller's connection: a join, or an enrolled node's stream of records.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use roost_core::PueBook;
use roost_link::{
    AgentMessage, Authority, Caller, CollectorMessage, Hello, Incoming, Link, LinkError, NodeCall,
    Refusal, Settings, Welcome,
};
use roost_model::{NodeName, StreamId, Timestamp};
use roost_program::{clock, duration};
use roost_store::{Delivery, News, NodeId, Receipt};
use tokio::sync::{Notify, mpsc, watch};

use crate::enrolment;
use crate::power::{self, ConnectionId, Power};
use crate::writer::Ledger;

/// A clock further out than this puts a noticeable share of energy in the wrong quarter-hour.
const NOTABLE_SKEW: Duration = Duration::from_secs(30);
/// Room for a relay's share of a whole subnet's wake.
const OUTBOX: usize = 256;

/// What all connections share.
pub(crate) struct Sessions {
    authority: Authority,
    ledger: Ledger,
    pue: watch::Receiver<PueBook>,
    power: Option<Power>,
    connections: AtomicU64,
    /// For each connected node, the means to end its connection.
    connected: Mutex<HashMap<NodeId, Arc<Notify>>>,
}

impl Sessions {
    pub(crate) fn new(
        authority: Authority,
        ledger: Ledger,
        pue: watch::Receiver<PueBook>,
        power: Option<Power>,
    ) -> Self {
        let (connections, connected) = Default::default();
        Self { authority, ledger, pue, power, connections, connected }
    }

    pub(crate) async fn attend(&self, incoming: Incoming) {
        let peer = incoming.peer();
        match incoming.greet().await {
            Ok(Caller::Join(call)) => {
                enrolment::join(call, peer, &self.authority, &self.ledger).await;
            }
            Ok(Caller::Node(call)) => self.attend_node(call).await,
            Err(error @ (LinkError::TimedOut | LinkError::Closed)) => {
                tracing::debug!(%peer, "a caller left before its greeting: {error}");
            }
            Err(error) => tracing::warn!(%peer, "turned a caller away: {error}"),
        }
    }

    async fn attend_node(&self, NodeCall { certificate, hello, mut link }: NodeCall) {
        let (peer, arrived) = (link.peer(), clock::now());
        // Callers would otherwise pile up behind a ledger that is stuck.
        if self.ledger.fault().is_some() {
            return link.refuse(Refusal::Unavailable);
        }
        let (id, node) = match self.ledger.call(move |store| store.node_with(certificate.0)).await {
            Ok(Some(known)) => known,
            Ok(None) => {
                tracing::warn!(%peer, "turned a caller away: {}", Refusal::UnknownNode);
                return link.refuse(Refusal::UnknownNode);
            }
            Err(unavailable) => return link.refuse(unavailable.into()),
        };
        tracing::info!(%node, %peer, "connected");
        let superseded = Arc::new(Notify::new());
        if let Some(older) = self.connected().insert(id, superseded.clone()) {
            older.notify_one();
        }
        let connection = ConnectionId(self.connections.fetch_add(1, Ordering::Relaxed));
        let (ledger, power, stream) = (&self.ledger, self.power.as_ref(), hello.stream);
        let session = Session { ledger, power, id, node: &node, connection, stream };
        let ended = tokio::select! {
            Err(error) = session.serve(&mut link, hello, arrived, self.pue.clone()) => error,
            () = superseded.notified() => LinkError::Refused(Refusal::Superseded),
        };
        match ended {
            LinkError::Refused(refusal) => {
                tracing::warn!(%node, %peer, "closed its connection: {refusal}");
                link.refuse(refusal);
            }
            LinkError::Codec(error) => {
                tracing::warn!(%node, %peer, "closed its connection: {error}");
                link.refuse(Refusal::BadMessage);
            }
            LinkError::TimedOut => tracing::info!(%node, %peer, "disconnected: it fell silent"),
            error => tracing::info!(%node, %peer, "disconnected: {error}"),
        }
        session.tell(power::News::Disconnected(node.clone(), connection)).await;
        if self.release(id, &superseded) {
            let _ = session.deliver(News::Disconnected, clock::now()).await;
        }
    }

    /// Forgets a node's connection. False if a newer one has taken its place.
    fn release(&self, id: NodeId, ours: &Arc<Notify>) -> bool {
        let mut connected = self.connected();
        connected.get(&id).is_some_and(|current| Arc::ptr_eq(current, ours))
            && connected.remove(&id).is_some()
    }

    fn connected(&self) -> MutexGuard<'_, HashMap<NodeId, Arc<Notify>>> {
        self.connected.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Everything is stored under the node that the certificate names: no message can say otherwise.
struct Session<'a> {
    ledger: &'a Ledger,
    power: Option<&'a Power>,
    id: NodeId,
    node: &'a NodeName,
    connection: ConnectionId,
    stream: StreamId,
}

impl Session<'_> {
    async fn serve(
        &self,
        link: &mut Link<CollectorMessage, AgentMessage>,
        hello: Hello,
        arrived: Timestamp,
        mut book: watch::Receiver<PueBook>,
    ) -> Result<std::convert::Infallible, LinkError> {
        let (node, connection, facts) = (self.node, self.connection, hello.facts.clone());
        let skew = hello.now.since(arrived).max(arrived.since(hello.now));
        if skew > NOTABLE_SKEW {
            let skew = duration::show(Duration::from_secs(skew.as_secs()));
            tracing::warn!(%node, "its clock is {skew} away from the collector's: check NTP");
        }
        let connected = News::Connected { facts: hello.facts, clock: hello.now };
        let stored = self.deliver(connected, arrived).await?.stored;
        let mut settings = self.settings(&mut book);
        let welcome = Welcome { name: node.clone(), stored, settings: settings.clone() };
        link.sender.send(&CollectorMessage::Welcome(welcome)).await?;
        let (outbox, mut orders) = mpsc::channel(OUTBOX);
        self.tell(power::News::Connected { node: node.clone(), connection, facts, outbox }).await;
        loop {
            tokio::select! {
                message = link.receiver.receive() => match message? {
                    AgentMessage::Records(records) => {
                        let receipt = self.deliver(News::Records(records), clock::now()).await?;
                        link.sender.send(&CollectorMessage::Stored(receipt.stored)).await?;
                    }
                    AgentMessage::Facts(facts) => {
                        self.deliver(News::Facts(facts.clone()), clock::now()).await?;
                        self.tell(power::News::Facts(node.clone(), connection, facts)).await;
                    }
                    AgentMessage::Power(status) => {
                        self.tell(power::News::Status(node.clone(), connection, status)).await;
                    }
                    AgentMessage::Hello(_) => return Err(LinkError::Refused(Refusal::BadMessage)),
                },
                Some(order) = orders.recv() => link.sender.send(&order).await?,
                Ok(()) = book.changed() => {
                    let before = std::mem::replace(&mut settings, self.settings(&mut book));
                    if settings != before {
                        link.sender.send(&CollectorMessage::Settings(settings.clone())).await?;
                    }
                }
            }
        }
    }

    async fn tell(&self, news: power::News) {
        if let Some(power) = self.power {
            power.tell(news).await;
        }
    }

    fn settings(&self, book: &mut watch::Receiver<PueBook>) -> Settings {
        Settings { pue: book.borrow_and_update().of(self.node).at(clock::now()) }
    }

    async fn deliver(&self, news: News, at: Timestamp) -> Result<Receipt, LinkError> {
        let delivery = Delivery { node: self.id, stream: self.stream, at, news };
        let receipt = self.ledger.deliver(delivery).await;
        let receipt = receipt.map_err(|unavailable| LinkError::Refused(unavailable.into()))?;
        if let Some((number, rejection)) = receipt.rejected.first() {
            let (node, records) = (self.node, receipt.rejected.len());
            tracing::warn!(%node, records, "passed over record {number}: {rejection}");
        }
        Ok(receipt)
    }
}
