//! A simulated node's agent: the real protocol and sleep state machine over a simulated machine.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use roost_link::{
    AgentMessage, CollectorAddress, CollectorMessage, Credentials, Hello, JoinToken, Link,
    LinkError, NodeKey,
};
use roost_model::power::{
    Gate, Inspection, Phase, PowerStatus, SleepAction, SleepEvent, SleepKind, Sleeper,
};
use roost_model::{StreamId, Timestamp};
use roost_program::clock;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

use super::machine::{Machine, Status, moment};
use super::models;
use super::pool::Pool;

/// Small, since other nodes' handshakes wait on the ledger behind it.
const BATCH_RECORDS: usize = 128;
const RESUME_TIME: Duration = Duration::from_secs(2);
/// A node that has just woken waits about this long for HTCondor's negotiator.
const NEGOTIATION: Duration = Duration::from_secs(120);
const ORDER_TICK: Duration = Duration::from_millis(200);
const REDIAL_PAUSE: Duration = Duration::from_secs(1);
/// More handshakes at once than this would time out behind each other.
const HANDSHAKES: usize = 16;
/// On a busy machine a handshake can time out even so.
const TRIES: u32 = 10;

type Uplink = Link<AgentMessage, CollectorMessage>;

/// What all simulated nodes share.
pub struct World {
    pool: Mutex<Pool>,
    /// For each node, the arrival of its magic packet.
    pub bells: Vec<Notify>,
    /// The time between two samples.
    pub interval: Duration,
    handshakes: Semaphore,
}

impl World {
    pub fn new(pool: Pool, interval: Duration) -> Arc<Self> {
        let bells = pool.machines.iter().map(|_| Notify::new()).collect();
        let handshakes = Semaphore::new(HANDSHAKES);
        Arc::new(Self { pool: Mutex::new(pool), bells, interval, handshakes })
    }

    pub fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Agent {
    world: Arc<World>,
    index: usize,
    key: NodeKey,
    credentials: Credentials,
    sleeper: Sleeper,
    gate: Gate,
}

impl Agent {
    /// Joins the collector, and sends it the machine's past.
    pub async fn enrol(
        world: Arc<World>,
        index: usize,
        collector: CollectorAddress,
        token: JoinToken,
    ) -> Result<Self, LinkError> {
        let _turn = world.handshakes.acquire().await;
        let (key, name) = (NodeKey::generate()?, world.pool().machines[index].name.clone());
        let credentials = persist(|| roost_link::join(&collector, &token, &name, &key)).await?;
        let (sleeper, world) = (Sleeper::new(moment(clock::now())), world.clone());
        let agent = Self { world, index, key, credentials, sleeper, gate: Gate::Open };
        persist(|| agent.send_past(&collector)).await?;
        Ok(agent)
    }

    async fn send_past(&self, collector: &CollectorAddress) -> Result<(), LinkError> {
        let mut link = self.connect(collector).await?;
        self.flush(&mut link).await?;
        tokio::spawn(link.close());
        Ok(())
    }

    pub async fn run(mut self, collector: CollectorAddress) {
        let world = self.world.clone();
        let mut alarm = Duration::MAX;
        loop {
            if self.machine(|machine| machine.status != Status::Up) {
                let _ = timeout(alarm, world.bells[self.index].notified()).await;
                sleep(RESUME_TIME).await;
                let now = clock::now();
                self.handle(SleepEvent::Resumed, &mut alarm);
                self.machine(|machine| {
                    machine.resume(now);
                    machine.closed_until = now + NEGOTIATION;
                });
            }
            if let Err(error) = self.converse(&collector, &mut alarm).await {
                tracing::debug!("a simulated node lost its collector: {error}");
                self.handle(SleepEvent::Disconnected, &mut alarm);
                sleep(REDIAL_PAUSE).await;
            }
        }
    }

    fn machine<T>(&self, work: impl FnOnce(&mut Machine) -> T) -> T {
        work(&mut self.world.pool().machines[self.index])
    }

    async fn connect(&self, collector: &CollectorAddress) -> Result<Uplink, LinkError> {
        let mut link = roost_link::connect(collector, &self.credentials, &self.key).await?;
        let facts = self.machine(|machine| machine.model.facts(self.world.interval));
        let hello = Hello { stream: StreamId(1), facts, now: clock::now() };
        link.sender.send(&AgentMessage::Hello(hello)).await?;
        link.receiver.receive().await?;
        Ok(link)
    }

    /// Sends the spool until it is empty, and gives what else the collector said meanwhile.
    async fn flush(&self, link: &mut Uplink) -> Result<Vec<CollectorMessage>, LinkError> {
        let mut others = Vec::new();
        loop {
            let batch: Vec<_> =
                self.machine(|m| m.spool.iter().take(BATCH_RECORDS).cloned().collect());
            if batch.is_empty() {
                return Ok(others);
            }
            link.sender.send(&AgentMessage::Records(batch)).await?;
            let stored = loop {
                match link.receiver.receive().await? {
                    CollectorMessage::Stored(number) => break number,
                    other => others.push(other),
                }
            };
            self.machine(|machine| machine.spool.retain(|record| record.number > stored));
        }
    }

    /// Ends well when the machine has gone to sleep.
    async fn converse(
        &mut self,
        collector: &CollectorAddress,
        alarm: &mut Duration,
    ) -> Result<(), LinkError> {
        let mut link = {
            let _turn = self.world.handshakes.acquire().await;
            self.connect(collector).await?
        };
        let (mut told, mut messages) = (None, Vec::new());
        loop {
            self.handle(SleepEvent::Observed(self.machine(|machine| machine.hindrances())), alarm);
            messages.extend(self.flush(&mut link).await?);
            for message in messages.drain(..) {
                match message {
                    CollectorMessage::Sleep(order) => self.handle(SleepEvent::Order(order), alarm),
                    CollectorMessage::Cleared(id) => self.handle(SleepEvent::Cleared(id), alarm),
                    CollectorMessage::StayAwake => self.handle(SleepEvent::StayAwake, alarm),
                    _ => {}
                }
            }
            if self.machine(|machine| machine.status != Status::Up) {
                // The machine is asleep whether or not its last records get through.
                let _ = self.flush(&mut link).await;
                link.close().await;
                return Ok(());
            }
            let status = self.status();
            let news = Some(PowerStatus { idle_for: Duration::ZERO, ..status.clone() });
            if told != news {
                told = news;
                link.sender.send(&AgentMessage::Power(status)).await?;
            }
            let is_open = self.sleeper.phase() == Phase::Open;
            let pause = if is_open { self.world.interval / 2 } else { ORDER_TICK };
            messages.extend(timeout(pause, link.receiver.receive()).await.ok().transpose()?);
        }
    }

    fn status(&self) -> PowerStatus {
        let model = self.machine(|machine| machine.model);
        PowerStatus {
            phase: self.sleeper.phase(),
            hindrances: self.sleeper.hindrances().to_vec(),
            idle_for: self.sleeper.idle_for(moment(clock::now())),
            refused: self.sleeper.refused(),
            wake_on_lan: Some(models::wake_on_lan(self.index)),
            kind: SleepKind::Suspend,
            asleep_watts: model.asleep,
            idle_watts: model.idle,
        }
    }

    /// Carries out what the state machine asks, and answers it, until it asks no more.
    fn handle(&mut self, event: SleepEvent, alarm: &mut Duration) {
        let (now, mut events) = (clock::now(), VecDeque::from([event]));
        let mut pool = self.world.pool();
        let machine = &mut pool.machines[self.index];
        while let Some(event) = events.pop_front() {
            for action in self.sleeper.handle(moment(now), event) {
                match action {
                    SleepAction::Inspect(ticket) => {
                        let found =
                            Inspection { hindrances: machine.hindrances(), gate: self.gate };
                        events.push_back(SleepEvent::Inspected(ticket, found));
                    }
                    SleepAction::CloseUntil(end) => {
                        (self.gate, machine.closed_until) =
                            (Gate::ClosedUntil(end), Timestamp::MAX);
                    }
                    SleepAction::Reopen => (self.gate, machine.closed_until) = (Gate::Open, now),
                    SleepAction::Arm(ticket, after) => {
                        *alarm = after;
                        events.push_back(SleepEvent::Armed(ticket, Ok(())));
                    }
                    SleepAction::HangUp(ticket) => events.push_back(SleepEvent::HungUp(ticket)),
                    SleepAction::Suspend => {
                        machine.advance(now);
                        machine.leave(Status::Asleep);
                    }
                    SleepAction::Redial => {}
                }
            }
        }
    }
}

async fn persist<T, F>(attempt: impl Fn() -> F) -> Result<T, LinkError>
where
    F: Future<Output = Result<T, LinkError>>,
{
    for _ in 1..TRIES {
        if let Ok(done) = attempt().await {
            return Ok(done);
        }
        sleep(REDIAL_PAUSE).await;
    }
    attempt().await
}
