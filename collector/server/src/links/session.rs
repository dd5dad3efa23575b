//! One caller's connection: a join, a renewal, a broker, or a node's stream of records.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use roost_link::{
    Authority, BrokerCall, Caller, Heartbeat, Incoming, Link, LinkError, NodeCall, Refusal,
};
use roost_model::NodeName;
use roost_program::clock;
use roost_store::NodeId;
use roost_store::accounts::News;
use tokio::sync::Notify;

use super::admission::Gate;
use super::enrolment;
use super::node::{Session, Watched};
use crate::agreements;
use crate::power::{self, ConnectionId, Power};
use crate::writer::WriterHandle;

/// The means to end a node's connection, and to ask whether its agent is still there.
type Connected = (Arc<Notify>, Heartbeat);

/// What all connections share.
pub(crate) struct Sessions {
    authority: Authority,
    gate: Gate,
    data_dir: PathBuf,
    writer: WriterHandle,
    watched: Watched,
    power: Option<Power>,
    connections: AtomicU64,
    connected: Mutex<HashMap<NodeId, Connected>>,
    /// For each broker that has connected, the means to end its connection.
    brokers: Mutex<HashMap<NodeName, Arc<Notify>>>,
}

impl Sessions {
    pub(crate) fn new(
        authority: Authority,
        data_dir: PathBuf,
        writer: WriterHandle,
        watched: Watched,
        power: Option<Power>,
    ) -> Self {
        let (gate, (connections, connected, brokers)) =
            (Gate::new(writer.clone()), Default::default());
        Self { authority, gate, data_dir, writer, watched, power, connections, connected, brokers }
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.gate
    }

    /// A task is as large as its largest step, for as long as it lasts. A node's lasts for months,
    /// so whatever is brief has a box of its own.
    pub(crate) async fn attend(self: Arc<Self>, incoming: Box<Incoming>) {
        if let Some(call) = Box::pin(self.greet(incoming)).await {
            self.attend_node(call).await;
        }
    }

    /// Deals with any caller but a node.
    async fn greet(&self, incoming: Box<Incoming>) -> Option<Box<NodeCall>> {
        let peer = incoming.peer();
        match incoming.greet().await {
            Ok(Caller::Join(call)) => {
                enrolment::join(call, peer, &self.authority, &self.writer).await;
            }
            Ok(Caller::Node(call)) => return Some(Box::new(call)),
            Ok(Caller::Broker(call)) => self.attend_broker(call).await,
            Ok(Caller::Inquiry(holder, call)) => enrolment::answer(holder, call, &self.gate).await,
            Ok(Caller::Renewal(holder, call)) => {
                let judges = (&self.authority, &self.gate);
                enrolment::renew((holder, call), peer, judges, &self.writer).await;
            }
            Err(error @ (LinkError::TimedOut | LinkError::Closed)) => {
                tracing::debug!(%peer, "a caller left before its greeting: {error}");
            }
            Err(error) => tracing::warn!(%peer, "turned a caller away: {error}"),
        }
        None
    }

    async fn attend_broker(&self, call: BrokerCall) {
        let admitted = self.gate.broker(&call.holder).await;
        let mut link = call.into_link();
        let (broker, pass) = match admitted {
            Ok(admitted) => admitted,
            Err(refusal) => return turn_away(link, refusal),
        };
        let (peer, superseded) = (link.peer(), Arc::new(Notify::new()));
        tracing::info!(%peer, "broker {broker} connected");
        let brokers = || self.brokers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(older) = brokers().insert(broker.clone(), superseded.clone()) {
            older.notify_one();
        }
        let ended = tokio::select! {
            error = agreements::attend(&self.writer, &self.data_dir, &broker, &mut link) => error,
            () = superseded.notified() => LinkError::Refused(Refusal::Superseded),
            refusal = pass.withdrawn() => LinkError::Refused(refusal),
        };
        close(link, &format!("broker {broker}"), peer, ended);
    }

    async fn attend_node(&self, call: Box<NodeCall>) {
        let NodeCall { holder, hello, mut link } = *call;
        let (peer, arrived) = (link.peer(), clock::now());
        let (id, node, pass) = match Box::pin(self.gate.node(&holder)).await {
            Ok(admitted) => admitted,
            Err(refusal) => return turn_away(link, refusal),
        };
        let older = self.connected().get(&id).map(|(_, heartbeat)| heartbeat.clone());
        if let Some(older) = older
            && Box::pin(older.is_alive()).await
        {
            tracing::warn!(%node, %peer, "turned a caller away: {}", Refusal::InUse);
            return link.refuse(Refusal::InUse);
        }
        tracing::info!(%node, %peer, "connected");
        let superseded = Arc::new(Notify::new());
        if let Some((older, _)) =
            self.connected().insert(id, (superseded.clone(), link.heartbeat()))
        {
            older.notify_one();
        }
        let connection = ConnectionId(self.connections.fetch_add(1, Ordering::Relaxed));
        let (writer, power, stream) = (&self.writer, self.power.as_ref(), hello.stream);
        let acknowledged = AtomicU64::new(0);
        let session = Session { writer, power, id, node: &node, connection, stream, acknowledged };
        let ended = tokio::select! {
            Err(error) = session.serve(&mut link, hello, arrived, self.watched.clone()) => error,
            () = superseded.notified() => LinkError::Refused(Refusal::Superseded),
            refusal = pass.withdrawn() => LinkError::Refused(refusal),
        };
        close(link, &format!("node {node}"), peer, ended);
        session.tell(power::News::Disconnected(node.clone(), connection)).await;
        if self.release(id, &superseded) {
            let _ = session.deliver(News::Disconnected, clock::now()).await;
        }
    }

    /// Forgets a node's connection. False if a newer one has taken its place.
    fn release(&self, id: NodeId, ours: &Arc<Notify>) -> bool {
        let mut connected = self.connected();
        connected.get(&id).is_some_and(|(current, _)| Arc::ptr_eq(current, ours))
            && connected.remove(&id).is_some()
    }

    fn connected(&self) -> MutexGuard<'_, HashMap<NodeId, Connected>> {
        self.connected.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn turn_away<Out, In>(link: Link<Out, In>, refusal: Refusal) {
    let peer = link.peer();
    match refusal {
        Refusal::RenewalDue | Refusal::Unavailable => tracing::debug!(%peer, "{refusal}"),
        _ => tracing::warn!(%peer, "turned a caller away: {refusal}"),
    }
    link.refuse(refusal);
}

fn close<Out, In>(link: Link<Out, In>, who: &str, peer: SocketAddr, ended: LinkError) {
    match ended {
        LinkError::Refused(refusal @ (Refusal::RenewalDue | Refusal::Renamed)) => {
            tracing::info!(%peer, "asked {who} to connect again: {refusal}");
            link.refuse(refusal);
        }
        LinkError::Refused(refusal) => {
            tracing::warn!(%peer, "closed the connection of {who}: {refusal}");
            link.refuse(refusal);
        }
        LinkError::Codec(error) => {
            tracing::warn!(%peer, "closed the connection of {who}: {error}");
            link.refuse(Refusal::BadMessage);
        }
        LinkError::TimedOut => tracing::info!(%peer, "{who} disconnected: it fell silent"),
        error => tracing::info!(%peer, "{who} disconnected: {error}"),
    }
}
