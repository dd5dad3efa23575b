//! Keeps a connection to the collector, and sends it the spool's records.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use roost_link::{
    AgentMessage, CollectorMessage, Collectors, Enrolment, Hello, Link, LinkError,
    MAX_CALIBRATION_BYTES, Receiver, Refusal, Sender,
};
use roost_model::CLOCK_TOLERANCE;
use roost_model::power::{MagicPacket, SleepEvent};
use roost_program::Failure;
use roost_program::logging::Warning;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::clock::uptime;
use crate::outbox::{Line, Outbox};
use crate::restrict;
use crate::spool::{ANSWER_TIMEOUT, Resend, ResendError};

/// A connection that lasted this long was a success, and the back-off starts again.
const STEADY: Duration = Duration::from_secs(5);
/// How often a node that goes by the collector's clock asks for it again, since either may be set.
const CLOCK_REFRESH: Duration = Duration::from_secs(3600);

type AgentLink = Link<AgentMessage, CollectorMessage>;

/// Where the collector's orders go. Nothing listens in an embedded agent.
pub struct Orders {
    pub sleep: mpsc::UnboundedSender<SleepEvent>,
    pub restrict: Option<std::sync::mpsc::Sender<restrict::Event>>,
}

#[derive(Debug, thiserror::Error)]
enum Break {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Resend(#[from] ResendError),
    #[error("its clock is far from this machine's, and is to be read again: check NTP on both")]
    ClockRefresh,
    #[error("the collector sent a message out of turn")]
    OutOfTurn,
}

pub struct Uplink {
    collectors: Collectors,
    enrolment: Enrolment,
    data_dir: PathBuf,
    outbox: Arc<Outbox>,
    orders: Orders,
    warning: Warning,
}

impl Uplink {
    pub fn new(
        collectors: Collectors,
        enrolment: Enrolment,
        data_dir: PathBuf,
        outbox: Arc<Outbox>,
        orders: Orders,
    ) -> Self {
        Self { collectors, enrolment, data_dir, outbox, orders, warning: Warning::default() }
    }

    /// Runs until the line is ended, or until the collector refuses to enrol the node.
    pub async fn run(mut self) -> Result<(), Failure> {
        let mut line = self.outbox.line.subscribe();
        loop {
            let (wanted, mut link) = (*line.borrow_and_update(), None);
            if wanted == Line::Ended {
                return Ok(());
            }
            self.collectors.reset();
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
            if let Break::Link(error) = &cause
                && let Err(failure) = self.enrolment.heed(error)
            {
                return failure;
            }
            let collector = self.collectors.current();
            self.warning
                .raise(format_args!("spooling while not connected to {collector}: {cause}"));
            // Any other collector would only send it back to this one.
            let is_copy = matches!(cause, Break::Link(LinkError::Refused(Refusal::InUse)));
            sleep(if is_copy { self.collectors.stay() } else { self.collectors.move_on() }).await;
        }
    }

    async fn converse(&mut self, link: &mut Option<AgentLink>) -> Result<Infallible, Break> {
        let link = link.insert(self.enrolment.connect(self.collectors.current()).await?);
        let outbox = &*self.outbox;
        let mut facts = outbox.facts.subscribe();
        let stream = outbox.spool().stream();
        let hello = Hello {
            stream,
            facts: facts.borrow_and_update().clone(),
            now: roost_program::clock::now(),
        };
        let asked = uptime();
        link.sender.send(&AgentMessage::Hello(hello)).await?;
        let answer = timeout(ANSWER_TIMEOUT, link.receiver.receive()).await;
        let CollectorMessage::Welcome(welcome) = answer.or(Err(ResendError::Unanswered))?? else {
            return Err(Break::OutOfTurn);
        };
        let resend = Resend::begin(&mut outbox.spool(), stream, &welcome, asked..uptime());
        outbox.sampler.send();
        let resend = Mutex::new(resend?);
        self.warning = Warning::default();
        tracing::info!("connected to {} as {}", self.collectors.current(), welcome.name);
        outbox.settings.send_replace(Some(welcome.settings));
        outbox.link.send_replace(Some(welcome.stored));
        let calibration = roost_meters::own_calibration(&self.data_dir);
        let calibration = calibration.filter(|text| text.len() <= MAX_CALIBRATION_BYTES);
        link.sender.send(&AgentMessage::Calibration(calibration)).await?;

        let is_skewed = roost_program::clock::now().distance(welcome.now) > CLOCK_TOLERANCE;
        let connected = Instant::now();
        let ended = tokio::select! {
            ended = send(outbox, &resend, facts, &mut link.sender) => ended,
            ended = listen(outbox, &self.data_dir, &self.orders, &resend, &mut link.receiver) => ended,
            () = sleep(CLOCK_REFRESH), if is_skewed => Err(Break::ClockRefresh),
        };
        if connected.elapsed() >= STEADY {
            self.collectors.reset();
        }
        ended
    }
}

async fn send(
    outbox: &Outbox,
    resend: &Mutex<Resend>,
    mut facts: watch::Receiver<roost_model::NodeFacts>,
    sender: &mut Sender<AgentMessage>,
) -> Result<Infallible, Break> {
    let (mut written, mut stored) = (outbox.written.subscribe(), outbox.link.subscribe());
    let mut power = outbox.power.subscribe();
    power.mark_changed();
    let (mut restriction, mut curve) =
        (outbox.restriction.subscribe(), outbox.own_curve.subscribe());
    restriction.mark_changed();
    curve.mark_changed();
    let mut readings = outbox.readings.subscribe();
    readings.mark_changed();
    loop {
        // Ahead of the records, of which there may be a week's.
        if power.has_changed().unwrap_or(false) {
            let report = power.borrow_and_update().clone();
            if let Some(report) = report {
                sender.send(&AgentMessage::Power(report.now())).await?;
            }
        }
        if restriction.has_changed().unwrap_or(false) {
            let report = restriction.borrow_and_update().clone();
            if let Some(report) = report {
                sender.send(&AgentMessage::Restriction(report.now())).await?;
            }
        }
        written.mark_unchanged();
        stored.mark_unchanged();
        let records = lock(resend).next(&mut outbox.spool(), uptime())?;
        let message = match records {
            Some(records) => AgentMessage::Records(records),
            None => tokio::select! {
                _ = written.changed() => continue,
                _ = stored.changed() => continue,
                _ = power.changed() => {
                    power.mark_changed();
                    continue;
                }
                _ = readings.changed() => match readings.borrow_and_update().clone() {
                    Some(points) => AgentMessage::Readings(points),
                    None => continue,
                },
                _ = restriction.changed() => {
                    restriction.mark_changed();
                    continue;
                }
                _ = curve.changed() => match curve.borrow_and_update().clone() {
                    Some(curve) => AgentMessage::ClockCurve(curve),
                    None => continue,
                },
                _ = facts.changed() => AgentMessage::Facts(facts.borrow_and_update().clone()),
            },
        };
        sender.send(&message).await?;
    }
}

async fn listen(
    outbox: &Outbox,
    data_dir: &Path,
    orders: &Orders,
    resend: &Mutex<Resend>,
    receiver: &mut Receiver<CollectorMessage>,
) -> Result<Infallible, Break> {
    loop {
        match receiver.receive().await? {
            CollectorMessage::Stored(number) => {
                lock(resend).acknowledged(&mut outbox.spool(), number, uptime())?;
                outbox.link.send_replace(Some(number));
            }
            CollectorMessage::Settings(settings) => {
                outbox.settings.send_replace(Some(settings));
            }
            CollectorMessage::Sleep(order) => pass_on(orders, SleepEvent::Order(order)),
            CollectorMessage::Cleared(order) => pass_on(orders, SleepEvent::Cleared(order)),
            CollectorMessage::StayAwake => pass_on(orders, SleepEvent::StayAwake),
            CollectorMessage::Relay(packet) => drop(spawn_blocking(move || relay(&packet))),
            CollectorMessage::Calibration(text) => {
                roost_meters::restore_calibration(data_dir, &text);
            }
            CollectorMessage::Restrict(order) => restrict(orders, restrict::Event::Order(order)),
            CollectorMessage::ClockCurve(curve) => restrict(orders, restrict::Event::Curve(curve)),
            CollectorMessage::Readings(lent) => drop(outbox.lent.send_replace(Some(lent))),
            CollectorMessage::Welcome(_) => return Err(Break::OutOfTurn),
        }
    }
}

fn pass_on(orders: &Orders, event: SleepEvent) {
    let _ = orders.sleep.send(event);
}

fn restrict(orders: &Orders, event: restrict::Event) {
    let _ = orders.restrict.as_ref().map(|events| events.send(event));
}

fn relay(packet: &MagicPacket) {
    match roost_link::wake::send(packet) {
        Ok(sent) => tracing::info!("waking {}: {sent}", packet.mac),
        Err(error) => tracing::warn!("cannot wake {}: {error}", packet.mac),
    }
}

fn lock(resend: &Mutex<Resend>) -> MutexGuard<'_, Resend> {
    resend.lock().unwrap_or_else(PoisonError::into_inner)
}
