//! A node's side of going to sleep: check, close, confirm, arm, wait to be cleared, check, suspend.

use std::time::Duration;

use super::SleepAction::{self, Arm, CloseUntil, HangUp, Inspect, Redial, Reopen, Suspend};
use super::{Gate, Hindrance, Inspection, OrderId, Phase, SleepEvent, SleepOrder, Ticket};
use crate::Moment;

/// How long a node stays closed after its agent's last word.
pub const LEASE: Duration = Duration::from_secs(120);
const RENEWAL: Duration = Duration::from_secs(30);
/// What must be left of the lease at the last check, to cover the flush and the suspend's start.
const LEASE_MARGIN: Duration = Duration::from_secs(60);
/// The longest wait for an answer, for the startd to close, and for the collector's clearance.
pub const STEP_TIMEOUT: Duration = Duration::from_secs(60);
/// The bounds of the wait before the startd is asked again.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(30);

/// It keeps nothing across a restart: a new agent reopens its node and begins a new `Sleeper`.
#[derive(Debug, Clone)]
pub struct Sleeper {
    observed: Vec<Hindrance>,
    idle_since: Moment,
    refused: Option<(OrderId, Hindrance)>,
    errand: Option<Errand>,
    lease: Option<Lease>,
    /// Each lease ends later than any before it, so its end tells it from the others.
    last_lease_end: Moment,
    tickets: u64,
}

#[derive(Debug, Clone, Copy)]
struct Errand {
    order: SleepOrder,
    step: Step,
    /// When the step began.
    since: Moment,
    pause: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Checking(Ticket),
    /// Closed, and about to ask the startd.
    Pausing,
    Confirming(Ticket),
    Arming(Ticket),
    Ready,
    LastCheck(Ticket),
    HangingUp(Ticket),
    Asleep,
}

#[derive(Debug, Clone, Copy)]
struct Lease {
    taken: Moment,
    /// A startd that shows an earlier end has yet to see the reopening that followed that lease.
    first_end: Moment,
    renewed: Moment,
}

impl Sleeper {
    /// A node that is open to jobs, has no order, and counts as idle from `now`.
    pub fn new(now: Moment) -> Self {
        Self {
            observed: Vec::new(),
            idle_since: now,
            refused: None,
            errand: None,
            lease: None,
            last_lease_end: now,
            tickets: 0,
        }
    }

    /// Open with no order, draining until its alarm is armed, and ready from then on.
    pub fn phase(&self) -> Phase {
        let Some(Errand { order, step, .. }) = self.errand else { return Phase::Open };
        match step {
            Step::Checking(_) | Step::Pausing | Step::Confirming(_) | Step::Arming(_) => {
                Phase::Draining(order.id)
            }
            _ => Phase::Ready(order.id),
        }
    }

    /// What was last observed to stand in the way of sleep.
    pub fn hindrances(&self) -> &[Hindrance] {
        &self.observed
    }

    /// How long it has been out of use, which is zero while any hindrance counts as use.
    pub fn idle_for(&self, now: Moment) -> Duration {
        match self.observed.iter().any(Hindrance::is_use) {
            true => Duration::ZERO,
            false => now.since(self.idle_since),
        }
    }

    /// Its latest order and the reason, if it turned that order down.
    pub fn refused(&self) -> Option<(OrderId, Hindrance)> {
        self.refused.clone()
    }

    /// When a [`SleepEvent::Tick`] is due, if nothing else happens first.
    pub fn deadline(&self) -> Option<Moment> {
        let renewal = self.lease.map(|lease| lease.renewed + RENEWAL);
        self.step_deadline().into_iter().chain(renewal).min()
    }

    fn step_deadline(&self) -> Option<Moment> {
        let errand = self.errand?;
        match errand.step {
            // Reopening while a suspend may still come would let a job in.
            Step::Asleep => None,
            Step::Pausing if self.observed.contains(&Hindrance::Job) => None,
            Step::Pausing => Some(errand.since + errand.pause),
            _ => Some(errand.since + STEP_TIMEOUT),
        }
    }

    /// Takes one event, and gives what the agent must do about it.
    pub fn handle(&mut self, now: Moment, event: SleepEvent) -> Vec<SleepAction> {
        let mut actions = Vec::new();
        let went = self.take_in(now, event, &mut actions);
        if let Err(hindrance) = went.and_then(|()| self.keep_time(now, &mut actions)) {
            self.refuse(hindrance, &mut actions);
        }
        actions
    }

    fn take_in(
        &mut self,
        now: Moment,
        event: SleepEvent,
        actions: &mut Vec<SleepAction>,
    ) -> Result<(), Hindrance> {
        use {SleepEvent as Event, Step::*};
        let order = self.errand.map(|errand| errand.order);
        match (event, self.errand.map(|errand| errand.step)) {
            (Event::Observed(hindrances), step) => {
                self.note_use(now, &hindrances);
                if self.observed.iter().any(Hindrance::is_use) {
                    self.idle_since = now;
                }
                self.observed = hindrances;
                if step != Some(Asleep) {
                    self.judge(&self.observed)?;
                }
            }
            (Event::Resumed, _) => {
                (self.errand, self.lease, self.idle_since) = (None, None, now);
                actions.extend([Reopen, Redial]);
            }
            (Event::Failed(why), Some(_)) => return Err(why),
            (Event::Order(_) | Event::StayAwake, Some(Asleep)) => {}
            (Event::Order(new), _) => self.accept(now, new, actions)?,
            (Event::StayAwake, Some(_)) => return Err(cannot("the order was withdrawn")),
            (Event::Disconnected, Some(LastCheck(_) | HangingUp(_) | Asleep)) => {}
            (Event::Disconnected, Some(_)) => return Err(cannot("it lost the collector")),
            (Event::Inspected(ticket, found), Some(Checking(asked))) if ticket == asked => {
                self.weigh(now, &found)?;
                if self.lease.is_none() {
                    let first_end = self.close(now, actions);
                    self.lease = Some(Lease { taken: now, first_end, renewed: now });
                }
                self.go(now, Pausing);
            }
            (Event::Inspected(ticket, found), Some(Confirming(asked))) if ticket == asked => {
                let is_empty = self.weigh(now, &found)?;
                self.confirm(now, is_empty, found.gate, actions)?;
            }
            (Event::Armed(ticket, armed), Some(Arming(asked))) if ticket == asked => {
                self.judge(armed.err().as_slice())?;
                self.go(now, Ready);
            }
            (Event::Cleared(id), Some(Ready)) if order.is_some_and(|order| order.id == id) => {
                actions.push(Inspect(self.ask(now, LastCheck)));
            }
            (Event::Inspected(ticket, found), Some(LastCheck(asked))) if ticket == asked => {
                self.weigh(now, &found)?;
                if !self.holds(now, found.gate) {
                    return Err(cannot("the startd did not stay closed"));
                }
                actions.push(HangUp(self.ask(now, HangingUp)));
            }
            (Event::HungUp(ticket), Some(HangingUp(asked))) if ticket == asked => {
                // After so long a stall, the lease that the last check saw may have run out.
                if self.errand.is_some_and(|errand| now.since(errand.since) > LEASE_MARGIN / 2) {
                    return Err(cannot("the spool took too long to flush"));
                }
                self.go(now, Asleep);
                actions.push(Suspend);
            }
            _ => {}
        }
        Ok(())
    }

    /// A new order takes over from the one in hand, and from its lease.
    fn accept(
        &mut self,
        now: Moment,
        order: SleepOrder,
        actions: &mut Vec<SleepAction>,
    ) -> Result<(), Hindrance> {
        let in_hand = self.errand.map(|errand| errand.order.id);
        if [in_hand, self.refused.as_ref().map(|(id, _)| *id)].contains(&Some(order.id)) {
            return Ok(());
        }
        if self.is_silent() {
            actions.push(Redial);
        }
        let step = Step::Pausing;
        (self.errand, self.refused) =
            (Some(Errand { order, step, since: now, pause: FIRST_PAUSE }), None);
        self.judge(&self.observed)?;
        if !order.force && !order.drain && self.idle_for(now) < order.idle_for {
            return Err(Hindrance::NotIdleLongEnough);
        }
        actions.push(Inspect(self.ask(now, Step::Checking)));
        Ok(())
    }

    fn confirm(
        &mut self,
        now: Moment,
        is_empty: bool,
        gate: Gate,
        actions: &mut Vec<SleepAction>,
    ) -> Result<(), Hindrance> {
        let is_closed = self.holds(now, gate);
        let (Some(errand), Some(lease)) = (&mut self.errand, self.lease) else { return Ok(()) };
        if is_closed && is_empty {
            let alarm_after = errand.order.alarm_after;
            actions.push(Arm(self.ask(now, Step::Arming), alarm_after));
        } else if is_closed || now.since(lease.taken) < STEP_TIMEOUT {
            errand.pause = LAST_PAUSE.min(errand.pause * 2);
            self.go(now, Step::Pausing);
        } else {
            return Err(cannot("the startd does not show that it is closed"));
        }
        Ok(())
    }

    fn keep_time(&mut self, now: Moment, actions: &mut Vec<SleepAction>) -> Result<(), Hindrance> {
        if self.step_deadline().is_some_and(|due| due <= now) {
            match self.errand.map(|errand| errand.step) {
                Some(Step::Pausing) => actions.push(Inspect(self.ask(now, Step::Confirming))),
                Some(Step::Ready) => return Err(cannot("the collector did not clear it in time")),
                Some(Step::Arming(_)) => return Err(cannot("arming took too long")),
                _ => return Err(cannot("a check took too long")),
            }
        }
        if let Some(lease) = self.lease.filter(|lease| lease.renewed + RENEWAL <= now) {
            self.close(now, actions);
            self.lease = Some(Lease { renewed: now, ..lease });
        }
        Ok(())
    }

    /// Says whether the node is free of jobs and claims.
    fn weigh(&mut self, now: Moment, found: &Inspection) -> Result<bool, Hindrance> {
        self.note_use(now, &found.hindrances);
        let all = [&found.hindrances[..], &self.observed].concat();
        self.judge(&all)?;
        Ok(!all.iter().any(Hindrance::is_work))
    }

    /// Gives the first hindrance that the order in hand neither waives nor waits for.
    fn judge(&self, hindrances: &[Hindrance]) -> Result<(), Hindrance> {
        let Some(Errand { order, step, .. }) = self.errand else { return Ok(()) };
        let waits =
            order.drain && matches!(step, Step::Checking(_) | Step::Pausing | Step::Confirming(_));
        let stops = |hindrance: &&Hindrance| match hindrance {
            _ if order.force && hindrance.yields_to_force() => false,
            Hindrance::Job | Hindrance::Claim => !waits,
            // The kernel's work for a job looks like outside load.
            Hindrance::OutsideLoad => !(waits && hindrances.iter().any(Hindrance::is_work)),
            Hindrance::CannotBeWoken(_) => !order.has_other_means,
            _ => true,
        };
        hindrances.iter().find(stops).cloned().map_or(Ok(()), Err)
    }

    fn holds(&self, now: Moment, gate: Gate) -> bool {
        match gate {
            Gate::Absent => true,
            Gate::Open => false,
            Gate::ClosedUntil(end) => {
                end >= now + LEASE_MARGIN && self.lease.is_some_and(|lease| end >= lease.first_end)
            }
        }
    }

    fn note_use(&mut self, now: Moment, hindrances: &[Hindrance]) {
        if hindrances.iter().any(Hindrance::is_use) {
            self.idle_since = now;
        }
    }

    fn close(&mut self, now: Moment, actions: &mut Vec<SleepAction>) -> Moment {
        // HTCondor's clock counts whole seconds.
        self.last_lease_end = (now + LEASE).max(self.last_lease_end + Duration::from_secs(1));
        actions.push(CloseUntil(self.last_lease_end));
        self.last_lease_end
    }

    fn refuse(&mut self, why: Hindrance, actions: &mut Vec<SleepAction>) {
        actions.extend(self.lease.take().map(|_| Reopen));
        actions.extend(self.is_silent().then_some(Redial));
        self.refused = self.errand.take().map(|errand| (errand.order.id, why));
    }

    fn is_silent(&self) -> bool {
        self.errand.is_some_and(|errand| matches!(errand.step, Step::HangingUp(_) | Step::Asleep))
    }

    fn ask(&mut self, now: Moment, step: fn(Ticket) -> Step) -> Ticket {
        self.tickets += 1;
        self.go(now, step(Ticket(self.tickets)));
        Ticket(self.tickets)
    }

    fn go(&mut self, now: Moment, step: Step) {
        self.errand = self.errand.map(|errand| Errand { step, since: now, ..errand });
    }
}

fn cannot(why: &str) -> Hindrance {
    Hindrance::CannotSleep(why.to_owned())
}

#[cfg(test)]
mod tests;
