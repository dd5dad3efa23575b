//! Feeds the protocol with what happens, does what it says, and reports where it stands.

use std::sync::Arc;
use std::time::Duration;

use roost_model::Moment;
use roost_model::power::{
    Gate, Hindrance, Inspection, Phase, PowerStatus, SleepAction, SleepEvent, SleepKind, Sleeper,
    Ticket,
};
use roost_program::Failure;
use roost_program::clock::now as wall_clock;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use super::inspect::{Findings, inspect};
use super::lease::Lease;
use super::ports::Port;
use super::waking::Waking;
use super::{command, logind, people, systemd};
use crate::clock::since_boot as now;
use crate::condor::machine_ad::MachineAd;
use crate::config::SleepConfig;
use crate::outbox::{FLUSH_TIMEOUT, Line, Outbox, PowerReport};
use crate::readings::SHORTEST_SUSPEND;
use crate::rest::{Absence, Rest, RestSender};
use crate::{Settings, clock};

/// The uplink has only a packet to send, but it must not be able to stall a sleep.
const HANG_UP_TIMEOUT: Duration = Duration::from_secs(5);
const OFF: Rest = Rest { is_napping: false, absence: Some(Absence::Off) };

enum Answer {
    Inspected(Ticket, Findings),
    Armed(Ticket, Result<Port, String>),
}

pub struct Driver {
    sleeper: Sleeper,
    config: Arc<SleepConfig>,
    outbox: Arc<Outbox>,
    rest: RestSender,
    lease: Lease,
    waking: Waking,
    answers: (mpsc::UnboundedSender<Answer>, mpsc::UnboundedReceiver<Answer>),
    /// At most one task each, which is cancelled by dropping it.
    hanging_up: JoinSet<Ticket>,
    sleeping: JoinSet<Result<(), String>>,
    alarm: Duration,
    /// The kernel's time suspended, and the count of attempts' changes, when last seen.
    suspended: Duration,
    changes: u64,
}

impl Driver {
    /// `has_slept` says that the agent's last run ended with the machine going off.
    pub fn new(
        settings: &Settings,
        outbox: Arc<Outbox>,
        ad: Arc<MachineAd>,
        rest: RestSender,
        has_slept: bool,
    ) -> Result<Self, Failure> {
        let config = Arc::new(settings.sleep.clone());
        let has_slept = has_slept && config.kind == SleepKind::PowerOff;
        Ok(Self {
            sleeper: Sleeper::new(now()),
            waking: Waking::new(config.clone(), settings.sysfs().to_owned(), has_slept)?,
            config,
            outbox,
            rest,
            lease: Lease::new(ad),
            answers: mpsc::unbounded_channel(),
            hanging_up: JoinSet::new(),
            sleeping: JoinSet::new(),
            alarm: Duration::ZERO,
            suspended: clock::suspended(),
            changes: 0,
        })
    }

    pub async fn run(
        mut self,
        mut orders: mpsc::UnboundedReceiver<SleepEvent>,
        mut stop: oneshot::Receiver<()>,
    ) {
        let mut activity = self.outbox.activity.subscribe();
        let mut facts = self.outbox.facts.subscribe();
        facts.mark_changed();
        self.waking.clear_alarm();
        loop {
            let due = self.sleeper.deadline().into_iter().chain(self.lease.next_announcement());
            let wait = due.min().map(|due| due.since(now()));
            let event = tokio::select! {
                biased;
                _ = &mut stop => return self.stop().await,
                Ok(()) = facts.changed() => {
                    self.waking.follow(&facts.borrow_and_update().interfaces);
                    SleepEvent::Tick
                }
                Some(order) = orders.recv() => order,
                Some(answer) = self.answers.1.recv() => self.take(answer),
                Some(Ok(ticket)) = self.hanging_up.join_next() => SleepEvent::HungUp(ticket),
                Some(slept) = self.sleeping.join_next() => {
                    self.suspended = clock::suspended();
                    match slept.unwrap_or_else(|error| Err(error.to_string())) {
                        Ok(()) => SleepEvent::Resumed,
                        Err(why) => SleepEvent::Failed(Hindrance::CannotSleep(why)),
                    }
                }
                Ok(()) = activity.changed() => SleepEvent::Tick,
                () = sleep(wait.unwrap_or_default()), if wait.is_some() => SleepEvent::Tick,
            };
            // Whatever is to be decided, it is decided on a fresh look.
            self.observe();
            self.handle(event);
            self.lease.announce_if_due(now());
            self.report();
        }
    }

    fn take(&mut self, answer: Answer) -> SleepEvent {
        match answer {
            Answer::Inspected(ticket, Findings { hindrances, closed_until }) => {
                let gate = closed_until.map(|until| self.lease.gate(until, (now(), wall_clock())));
                let gate = gate.unwrap_or(Gate::Absent);
                SleepEvent::Inspected(ticket, Inspection { hindrances, gate })
            }
            Answer::Armed(ticket, port) => {
                let armed = port.clone().map(drop).map_err(Hindrance::CannotBeWoken);
                self.waking.armed(now(), port);
                SleepEvent::Armed(ticket, armed)
            }
        }
    }

    fn observe(&mut self) {
        let suspended = clock::suspended();
        if self.sleeping.is_empty() && suspended >= self.suspended + SHORTEST_SUSPEND {
            self.suspended = suspended;
            self.handle(SleepEvent::Resumed);
        }
        let activity = *self.outbox.activity.borrow();
        if std::mem::replace(&mut self.changes, activity.changes) != activity.changes {
            self.handle(SleepEvent::Observed(vec![Hindrance::Job]));
        }
        let mut hindrances = Vec::from_iter(activity.has_attempts.then_some(Hindrance::Job));
        hindrances.extend(people::from_files(&self.config));
        if activity.outside_cores >= self.config.outside_cores() {
            hindrances.push(Hindrance::OutsideLoad);
        }
        hindrances.extend(self.waking.packet(now()).err().map(Hindrance::CannotBeWoken));
        self.handle(SleepEvent::Observed(hindrances));
    }

    fn handle(&mut self, event: SleepEvent) {
        let refused = self.sleeper.refused();
        if event == SleepEvent::Resumed {
            tracing::info!("resumed");
        }
        let actions = self.sleeper.handle(now(), event);
        if let Some((_, why)) = self.sleeper.refused().filter(|new| Some(new) != refused.as_ref()) {
            tracing::info!("staying awake, since {why}");
        }
        if let Err(why) = actions.into_iter().try_for_each(|action| self.act(action)) {
            // Once a sleep is under way, only its own end may reopen the node.
            match self.sleeping.is_empty() {
                true => self.handle(SleepEvent::Failed(Hindrance::CannotSleep(why.to_string()))),
                false => tracing::warn!("{why}"),
            }
        }
    }

    fn act(&mut self, action: SleepAction) -> std::io::Result<()> {
        let (config, answers) = (self.config.clone(), self.answers.0.clone());
        match action {
            SleepAction::Inspect(ticket) => {
                spawn_blocking(move || answers.send(Answer::Inspected(ticket, inspect(&config))));
            }
            SleepAction::CloseUntil(end) => {
                let lasts = self.sleeper.hindrances().contains(&Hindrance::Job);
                self.lease.close(end, (now(), wall_clock()), lasts)?;
            }
            SleepAction::Reopen => {
                self.lease.reopen(now());
                self.waking.clear_alarm();
            }
            SleepAction::Arm(ticket, alarm) => {
                self.alarm = alarm;
                self.waking.arm(alarm, move |port| drop(answers.send(Answer::Armed(ticket, port))));
            }
            SleepAction::HangUp(ticket) => self.hang_up(ticket),
            SleepAction::Suspend => self.suspend(),
            SleepAction::Redial => {
                self.hanging_up = JoinSet::new();
                self.rest.set(Rest::default());
                self.outbox.line.send_replace(Line::Dial);
            }
        }
        Ok(())
    }

    fn hang_up(&mut self, ticket: Ticket) {
        let (saved, outbox) = (self.rest.set(OFF), self.outbox.clone());
        self.hanging_up.spawn(async move {
            let _ = saved.await;
            outbox.flush(FLUSH_TIMEOUT).await;
            outbox.line.send_replace(Line::Silent);
            let mut link = outbox.link.subscribe();
            let _ = timeout(HANG_UP_TIMEOUT, link.wait_for(Option::is_none)).await;
            ticket
        });
    }

    fn suspend(&mut self) {
        tracing::info!("going to sleep");
        let Some(line) = self.config.command.clone() else {
            let (kind, before) = (self.config.kind, clock::suspended());
            let has_slept = move || clock::suspended() >= before + SHORTEST_SUSPEND;
            self.sleeping.spawn_blocking(move || logind::sleep(kind, has_slept));
            return;
        };
        let (cut, alarm) = (self.rest.set(Rest { is_napping: true, ..OFF }), self.alarm);
        let mac = self.waking.packet(now()).ok().map(|packet| packet.mac);
        self.sleeping.spawn(async move {
            let _ = cut.await;
            command::run(&line, mac, alarm).await
        });
    }

    fn report(&self) {
        let (now, activity, sleeper) = (now(), *self.outbox.activity.borrow(), &self.sleeper);
        let status = PowerStatus {
            phase: sleeper.phase(),
            hindrances: sleeper.hindrances().to_vec(),
            idle_for: Duration::ZERO,
            refused: sleeper.refused(),
            wake_on_lan: self.waking.packet(now).ok(),
            kind: self.config.kind,
            asleep_watts: activity.asleep_watts,
            idle_watts: activity.idle_watts,
        };
        let is_idle = !status.hindrances.iter().any(Hindrance::is_use);
        let idle_since = is_idle.then(|| (now - sleeper.idle_for(now)).since(Moment::ZERO));
        let report = Some(PowerReport { status, idle_since });
        self.outbox.power.send_if_modified(|told| std::mem::replace(told, report) != *told);
    }

    async fn stop(mut self) {
        let config = self.config.clone();
        let shutdown = spawn_blocking(move || systemd::shutdown(config.run_dir())).await;
        // What logind has accepted cannot be called back, so the lease is left to run out.
        let is_accepted = !self.sleeping.is_empty() && self.config.command.is_none();
        let is_off = is_accepted && self.config.kind == SleepKind::PowerOff;
        let absence = shutdown.ok().flatten().or(is_off.then_some(Absence::Off));
        if !is_accepted {
            self.sleeping.shutdown().await;
        }
        if self.sleeper.phase() != Phase::Open && !is_accepted && absence.is_none() {
            self.lease.reopen(now());
        }
        let _ = self.rest.set(Rest { is_napping: false, absence }).await;
    }
}
