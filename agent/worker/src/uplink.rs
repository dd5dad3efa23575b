//! Keeps a connection to the collector, and sends it the spool's records.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_link::{
    AgentMessage, CollectorAddress, CollectorMessage, Hello, Link, LinkError, Receiver, Refusal,
    Sender,
};
use roost_model::StreamId;
use roost_model::power::{MagicPacket, SleepEvent};
use roost_program::Failure;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::enrolment::Enrolment;
use crate::outbox::{Line, Outbox};
use crate::spool::SpoolError;
use crate::warning::Warning;

/// The bounds of the longest wait between tries. Each wait is drawn at random below the present
/// bound, so that a fleet which lost its collector together does not return together.
const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LAST_BACK_OFF: Duration = Duration::from_secs(60);
/// A connection that lasted this long was a success, and the back-off starts again.
const STEADY: Duration = Duration::from_secs(5);
const WELCOME_TIMEOUT: Duration = Duration::from_secs(60);
const BATCH_BYTES: usize = 64 << 10;

type AgentLink = Link<AgentMessage, CollectorMessage>;
type Orders = mpsc::UnboundedSender<SleepEvent>;

#[derive(Debug, thiserror::Error)]
enum Break {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("cannot read the spool: {0}")]
    Spool(#[from] SpoolError),
    #[error(
        "the collector holds records that this spool never wrote, as after a restore of this machine: beginning a new stream"
    )]
    Forked,
    #[error("the spool was replaced")]
    Replaced,
    #[error("the collector sent a message out of turn")]
    OutOfTurn,
}

pub struct Uplink {
    collector: CollectorAddress,
    enrolment: Enrolment,
    outbox: Arc<Outbox>,
    orders: Orders,
    warning: Warning,
    back_off: Duration,
}

impl Uplink {
    pub fn new(
        collector: CollectorAddress,
        enrolment: Enrolment,
        outbox: Arc<Outbox>,
        orders: Orders,
    ) -> Self {
        let (warning, back_off) = (Warning::default(), FIRST_BACK_OFF);
        Self { collector, enrolment, outbox, orders, warning, back_off }
    }

    /// Runs until the line is ended, or until the collector refuses to enrol the node.
    pub async fn run(mut self) -> Result<(), Failure> {
        let mut line = self.outbox.line.subscribe();
        loop {
            let (wanted, mut link) = (*line.borrow_and_update(), None);
            if wanted == Line::Ended {
                return Ok(());
            }
            self.back_off = FIRST_BACK_OFF;
            tokio::select! {
                failure = self.keep_connected(&mut link), if wanted == Line::Dial => {
                    return Err(failure);
                }
                _ = line.changed() => {}
            }
            if let Some(link) = link {
                link.close().await;
            }
            self.note_disconnected();
        }
    }

    fn note_disconnected(&self) {
        if self.outbox.link.send_replace(None).is_some() {
            pass_on(&self.orders, SleepEvent::Disconnected);
        }
    }

    async fn keep_connected(&mut self, link: &mut Option<AgentLink>) -> Failure {
        loop {
            let Err(cause) = self.converse(link).await;
            *link = None;
            self.note_disconnected();
            match &cause {
                Break::Link(error) if !self.enrolment.is_enrolled() && is_final(error) => {
                    return Failure::failed(format!("cannot join {}: {error}", self.collector));
                }
                Break::Spool(error) if error.is_corruption() => {
                    if let Err(error) = self.outbox.spool().recover(error) {
                        return Failure::failed(format!(
                            "cannot replace the damaged spool: {error}"
                        ));
                    }
                }
                _ => self.warning.raise(format_args!(
                    "spooling while not connected to {}: {cause}",
                    self.collector
                )),
            }
            sleep(self.back_off.mul_f64(fastrand::f64())).await;
            self.back_off = LAST_BACK_OFF.min(self.back_off * 2);
        }
    }

    async fn converse(&mut self, link: &mut Option<AgentLink>) -> Result<Infallible, Break> {
        let credentials = self.enrolment.credentials(&self.collector).await?;
        let link = link
            .insert(roost_link::connect(&self.collector, &credentials, &self.enrolment.key).await?);
        let outbox = &*self.outbox;
        let mut facts = outbox.facts.subscribe();
        let stream = outbox.spool().stream();
        let hello = Hello {
            stream,
            facts: facts.borrow_and_update().clone(),
            now: roost_program::clock::now(),
        };
        link.sender.send(&AgentMessage::Hello(hello)).await?;
        let answer =
            timeout(WELCOME_TIMEOUT, link.receiver.receive()).await.or(Err(LinkError::TimedOut))?;
        let CollectorMessage::Welcome(welcome) = answer? else { return Err(Break::OutOfTurn) };
        if welcome.stored > outbox.spool().last() {
            outbox.spool().fork()?;
            return Err(Break::Forked);
        }
        self.warning = Warning::default();
        tracing::info!("connected to {} as {}", self.collector, welcome.name);
        outbox.settings.send_replace(Some(welcome.settings));
        note_stored(outbox, stream, welcome.stored)?;

        let connected = Instant::now();
        let ended = tokio::select! {
            ended = send(outbox, stream, welcome.stored, facts, &mut link.sender) => ended,
            ended = listen(outbox, &self.orders, stream, &mut link.receiver) => ended,
        };
        if connected.elapsed() >= STEADY {
            self.back_off = FIRST_BACK_OFF;
        }
        ended
    }
}

/// Whether trying the same token again would get the same answer.
fn is_final(error: &LinkError) -> bool {
    match error {
        LinkError::Refused(refusal) => *refusal != Refusal::Unavailable,
        other => matches!(other, LinkError::Untrusted(_)),
    }
}

async fn send(
    outbox: &Outbox,
    stream: StreamId,
    mut sent: u64,
    mut facts: watch::Receiver<roost_model::NodeFacts>,
    sender: &mut Sender<AgentMessage>,
) -> Result<Infallible, Break> {
    let mut written = outbox.written.subscribe();
    let mut power = outbox.power.subscribe();
    power.mark_changed();
    loop {
        // Ahead of the records, of which there may be a week's.
        if power.has_changed().unwrap_or(false) {
            let report = power.borrow_and_update().clone();
            if let Some(report) = report {
                sender.send(&AgentMessage::Power(report.now())).await?;
            }
        }
        written.mark_unchanged();
        let records = {
            let spool = outbox.spool();
            if spool.stream() != stream {
                return Err(Break::Replaced);
            }
            spool.after(sent, BATCH_BYTES)?
        };
        let message = match records.last() {
            Some(last) => {
                sent = last.number;
                AgentMessage::Records(records)
            }
            None => tokio::select! {
                _ = written.changed() => continue,
                _ = power.changed() => {
                    power.mark_changed();
                    continue;
                }
                _ = facts.changed() => AgentMessage::Facts(facts.borrow_and_update().clone()),
            },
        };
        sender.send(&message).await?;
    }
}

async fn listen(
    outbox: &Outbox,
    orders: &Orders,
    stream: StreamId,
    receiver: &mut Receiver<CollectorMessage>,
) -> Result<Infallible, Break> {
    loop {
        match receiver.receive().await? {
            CollectorMessage::Stored(number) => note_stored(outbox, stream, number)?,
            CollectorMessage::Settings(settings) => {
                outbox.settings.send_replace(Some(settings));
            }
            CollectorMessage::Sleep(order) => pass_on(orders, SleepEvent::Order(order)),
            CollectorMessage::Cleared(order) => pass_on(orders, SleepEvent::Cleared(order)),
            CollectorMessage::StayAwake => pass_on(orders, SleepEvent::StayAwake),
            CollectorMessage::Relay(packet) => drop(spawn_blocking(move || relay(&packet))),
            CollectorMessage::Welcome(_) => return Err(Break::OutOfTurn),
        }
    }
}

fn pass_on(orders: &Orders, event: SleepEvent) {
    // Nothing listens in an embedded agent, which never sleeps.
    let _ = orders.send(event);
}

fn relay(packet: &MagicPacket) {
    match roost_link::wake::send(packet) {
        Ok(sent) => tracing::info!("waking {}: {sent}", packet.mac),
        Err(error) => tracing::warn!("cannot wake {}: {error}", packet.mac),
    }
}

fn note_stored(outbox: &Outbox, stream: StreamId, number: u64) -> Result<(), Break> {
    let mut spool = outbox.spool();
    if spool.stream() != stream {
        return Err(Break::Replaced);
    }
    spool.note_stored(number);
    outbox.link.send_replace(Some(number));
    Ok(())
}
