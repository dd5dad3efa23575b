//! One caller's connection: a join, a renewal, a broker, or a node's stream of records.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use roost_core::accounts::PueBook;
use roost_core::power::Reading;
use roost_link::{
    AgentMessage, Authority, BrokerCall, Caller, CollectorMessage, Heartbeat, Hello, Incoming,
    Link, LinkError, MAX_CALIBRATION_BYTES, NodeCall, Refusal, Settings, Welcome,
};
use roost_model::hardware::{NodeReadings, Point};
use roost_model::{NodeFacts, NodeName, StreamId, Timestamp};
use roost_program::{clock, duration};
use roost_store::accounts::{Author, Delivery, News, Receipt};
use roost_store::{Ledger, LedgerError, NodeId};
use tokio::sync::{Notify, mpsc, watch};

use super::admission::Gate;
use super::meter::LiveMeter;
use super::{Hardware, enrolment};
use crate::agreements;
use crate::power::{self, ConnectionId, Power};
use crate::writer::WriterHandle;

/// Room for a relay's share of a whole subnet's wake.
const OUTBOX: usize = 256;

/// The means to end a node's connection, and to ask whether its agent is still there.
type Connected = (Arc<Notify>, Heartbeat);

/// What a node is told of, whenever it changes.
type Watched = (watch::Receiver<PueBook>, watch::Receiver<Hardware>);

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

    pub(crate) async fn attend(&self, incoming: Incoming) {
        let peer = incoming.peer();
        match incoming.greet().await {
            Ok(Caller::Join(call)) => {
                enrolment::join(call, peer, &self.authority, &self.writer).await;
            }
            Ok(Caller::Node(call)) => self.attend_node(call).await,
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

    async fn attend_node(&self, NodeCall { holder, hello, mut link }: NodeCall) {
        let (peer, arrived) = (link.peer(), clock::now());
        let (id, node, pass) = match self.gate.node(&holder).await {
            Ok(admitted) => admitted,
            Err(refusal) => return turn_away(link, refusal),
        };
        let older = self.connected().get(&id).map(|(_, heartbeat)| heartbeat.clone());
        if let Some(older) = older
            && older.is_alive().await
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

/// Everything is stored under the node that the certificate names: no message can say otherwise.
struct Session<'a> {
    writer: &'a WriterHandle,
    power: Option<&'a Power>,
    id: NodeId,
    node: &'a NodeName,
    connection: ConnectionId,
    stream: StreamId,
    acknowledged: AtomicU64,
}

impl Session<'_> {
    async fn serve(
        &self,
        link: &mut Link<CollectorMessage, AgentMessage>,
        hello: Hello,
        arrived: Timestamp,
        (mut book, mut hardware): Watched,
    ) -> Result<std::convert::Infallible, LinkError> {
        let (node, connection, mut facts) =
            (self.node, self.connection, self.vet(hello.facts).await?);
        let skew = hello.now.distance(arrived);
        if skew > roost_model::CLOCK_TOLERANCE {
            let skew = duration::show(Duration::from_secs(skew.as_secs()));
            tracing::warn!(%node, "its clock is {skew} away from the collector's: check NTP");
        }
        let connected = News::Connected { facts: facts.clone(), clock: hello.now };
        let Receipt { stored, sampled_until, is_elsewhere, .. } =
            self.deliver(connected, arrived).await?;
        if is_elsewhere {
            // It goes on to that collector, which can tell a restart from a copy.
            return Err(LinkError::Refused(Refusal::Elsewhere));
        }
        let mut settings = self.settings(&book, &hardware, &facts);
        // Whether it has no meter and has asked for its model's readings, and which it was sent.
        let (mut is_borrower, mut lent) = (false, None::<Vec<NodeReadings>>);
        let (name, now) = (node.clone(), clock::now());
        let welcome = Welcome { name, stored, sampled_until, now, settings: settings.clone() };
        link.sender.send(&CollectorMessage::Welcome(welcome)).await?;
        let (outbox, mut orders) = mpsc::channel(OUTBOX);
        let news =
            power::News::Connected { node: node.clone(), connection, facts: facts.clone(), outbox };
        self.tell(news).await;
        let mut meter = LiveMeter::new(hello.now, arrived);
        let mut is_steered = self.power.map_or(watch::channel(false).1, Power::wants_readings);
        loop {
            tokio::select! {
                message = link.receiver.receive() => match message? {
                    AgentMessage::Records(records) => {
                        let reading = meter.take(&records, clock::now());
                        let is_wanted = *is_steered.borrow();
                        self.tell_reading(reading.filter(|_| is_wanted)).await;
                        let receipt = self.deliver(News::Records(records), clock::now()).await?;
                        link.sender.send(&CollectorMessage::Stored(receipt.stored)).await?;
                        continue;
                    }
                    AgentMessage::Facts(new) => {
                        facts = self.vet(new).await?;
                        self.deliver(News::Facts(facts.clone()), clock::now()).await?;
                        self.tell(power::News::Facts(node.clone(), connection, facts.clone())).await;
                    }
                    AgentMessage::Readings(points) => {
                        is_borrower = points.is_empty();
                        self.lend(facts.hardware.clone(), points).await?;
                    }
                    AgentMessage::Power(status) => {
                        self.tell(power::News::Status(node.clone(), connection, status)).await;
                    }
                    AgentMessage::Calibration(own) => {
                        if let Some(lost) = self.match_calibration(own).await? {
                            link.sender.send(&CollectorMessage::Calibration(lost)).await?;
                        }
                    }
                    AgentMessage::Restriction(status) => {
                        self.tell(power::News::Restricted(node.clone(), connection, status)).await;
                    }
                    AgentMessage::ClockCurve(curve) => {
                        let (id, model) = (self.id, facts.hardware.clone());
                        let by = Author { name: format!("node {node}"), at: clock::now() };
                        self.ask(move |it| it.keep_measured_curve(id, &model, &curve, &by)).await?;
                    }
                    AgentMessage::Hello(_) => return Err(LinkError::Refused(Refusal::BadMessage)),
                },
                Ok(()) = is_steered.changed() => self.tell_reading(meter.latest).await,
                Some(order) = orders.recv() => link.sender.send(&order).await?,
                Ok(()) = book.changed() => {}
                Ok(()) = hardware.changed() => {}
            }
            let before = std::mem::replace(&mut settings, self.settings(&book, &hardware, &facts));
            if settings != before {
                link.sender.send(&CollectorMessage::Settings(settings.clone())).await?;
            }
            if is_borrower && lent.as_deref() != Some(hardware.borrow().lent_to(&facts.hardware)) {
                let readings = hardware.borrow().lent_to(&facts.hardware).to_vec();
                link.sender
                    .send(&CollectorMessage::Readings(lent.insert(readings).clone()))
                    .await?;
            }
        }
    }

    async fn lend(&self, model: String, points: Vec<Point>) -> Result<(), LinkError> {
        if points.len() > Point::MOST_LENT || !points.iter().all(Point::is_possible) {
            return Err(LinkError::Refused(Refusal::BadMessage));
        }
        let id = self.id;
        self.ask(move |ledger| ledger.lend_readings(id, &model, &points)).await
    }

    /// Drops a claim to another node's HTCondor machine.
    async fn vet(&self, mut facts: NodeFacts) -> Result<NodeFacts, LinkError> {
        let Some(machine) = facts.machine.take() else { return Ok(facts) };
        let (id, node, claimed) = (self.id, self.node, machine.clone());
        if machine.parse::<NodeName>().is_err() {
            return Err(LinkError::Refused(Refusal::BadMessage));
        }
        match self.ask(move |ledger| ledger.claim_machine(id, &claimed)).await? {
            None => facts.machine = Some(machine),
            Some(rival) => tracing::warn!(
                %node,
                "it says that it is HTCondor's machine {machine}, which is node {rival}: it is \
                 metered, but not matched to the pool. If {rival} is gone, `roost node retire` it"
            ),
        }
        Ok(facts)
    }

    async fn match_calibration(&self, own: Option<String>) -> Result<Option<String>, LinkError> {
        if own
            .as_ref()
            .is_some_and(|text| text.len() > MAX_CALIBRATION_BYTES || text.contains('\0'))
        {
            return Err(LinkError::Refused(Refusal::BadMessage));
        }
        let id = self.id;
        self.ask(move |ledger| ledger.match_calibration(id, own.as_deref())).await
    }

    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, LinkError> {
        self.writer.call(work).await.map_err(|unavailable| LinkError::Refused(unavailable.into()))
    }

    async fn tell_reading(&self, reading: Option<Reading>) {
        if let Some(reading) = reading {
            self.tell(power::News::Reading(self.node.clone(), self.connection, reading)).await;
        }
    }

    async fn tell(&self, news: power::News) {
        if let Some(power) = self.power {
            power.tell(news).await;
        }
    }

    fn settings(
        &self,
        book: &watch::Receiver<PueBook>,
        hardware: &watch::Receiver<Hardware>,
        facts: &NodeFacts,
    ) -> Settings {
        let pue = book.borrow().of(self.node).at(clock::now());
        Settings { pue, hs23: hardware.borrow().speeds.hs23(facts) }
    }

    async fn deliver(&self, news: News, at: Timestamp) -> Result<Receipt, LinkError> {
        let acknowledged = self.acknowledged.load(Ordering::Relaxed);
        let delivery = Delivery { node: self.id, stream: self.stream, at, news, acknowledged };
        let receipt = self.writer.deliver(delivery).await;
        let receipt = receipt.map_err(|unavailable| LinkError::Refused(unavailable.into()))?;
        self.acknowledged.fetch_max(receipt.stored, Ordering::Relaxed);
        if let Some((number, rejection)) = receipt.rejected.first() {
            let (node, records) = (self.node, receipt.rejected.len());
            tracing::warn!(%node, records, "passed over record {number}: {rejection}");
        }
        Ok(receipt)
    }
}
