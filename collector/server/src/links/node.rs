//! A node's connection, from its greeting on: its records and news come in, and orders go out.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use roost_core::accounts::PueBook;
use roost_core::power::Reading;
use roost_link::{
    AgentMessage, CollectorMessage, Hello, Link, LinkError, MAX_CALIBRATION_BYTES, Refusal,
    Settings, Welcome,
};
use roost_model::hardware::{NodeReadings, Point};
use roost_model::{NodeFacts, NodeName, StreamId, Timestamp};
use roost_program::{clock, duration};
use roost_store::accounts::{Author, Delivery, News, Receipt};
use roost_store::{Ledger, LedgerError, NodeId};
use tokio::sync::{mpsc, watch};

use super::Hardware;
use super::meter::LiveMeter;
use crate::power::{self, ConnectionId, Power};
use crate::writer::WriterHandle;

/// Room for a relay's share of a whole subnet's wake.
const OUTBOX: usize = 256;

/// What a node is told of, whenever it changes.
pub(super) type Watched = (watch::Receiver<PueBook>, watch::Receiver<Hardware>);

/// Everything is stored under the node that the certificate names: no message can say otherwise.
pub(super) struct Session<'a> {
    pub writer: &'a WriterHandle,
    pub power: Option<&'a Power>,
    pub id: NodeId,
    pub node: &'a NodeName,
    pub connection: ConnectionId,
    pub stream: StreamId,
    pub acknowledged: AtomicU64,
}

impl Session<'_> {
    pub async fn serve(
        &self,
        link: &mut Link<CollectorMessage, AgentMessage>,
        hello: Hello,
        arrived: Timestamp,
        (mut book, mut hardware): Watched,
    ) -> Result<std::convert::Infallible, LinkError> {
        let (node, connection, mut facts) =
            (self.node, self.connection, Box::pin(self.vet(hello.facts)).await?);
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
        let (outbox, mut orders): (power::Outbox, _) = mpsc::channel(OUTBOX);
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
                        facts = Box::pin(self.vet(new)).await?;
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
                Some(order) = orders.recv() => link.sender.send(&*order).await?,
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

    /// Boxed, since news is large and rare.
    pub fn tell(&self, news: power::News) -> impl Future<Output = ()> {
        Box::pin(async move {
            if let Some(power) = self.power {
                power.tell(news).await;
            }
        })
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

    /// The news is queued at once, and takes no room in the task while it waits.
    pub fn deliver(
        &self,
        news: News,
        at: Timestamp,
    ) -> impl Future<Output = Result<Receipt, LinkError>> {
        let acknowledged = self.acknowledged.load(Ordering::Relaxed);
        let delivery = Delivery { node: self.id, stream: self.stream, at, news, acknowledged };
        let receipt = self.writer.deliver(delivery);
        async move {
            let receipt =
                receipt.await.map_err(|unavailable| LinkError::Refused(unavailable.into()))?;
            self.acknowledged.fetch_max(receipt.stored, Ordering::Relaxed);
            if let Some((number, rejection)) = receipt.rejected.first() {
                let (node, records) = (self.node, receipt.rejected.len());
                tracing::warn!(%node, records, "passed over record {number}: {rejection}");
            }
            Ok(receipt)
        }
    }
}
