//! Sleeps a node: what keeps it awake, the order, and the clearance.

use std::time::Duration;

use roost_model::Timestamp;
use roost_model::power::{Hindrance, OrderId, Phase, SleepOrder};

use super::node::{Ads, FAULT_PAUSE, Node, Turn};
use super::{Action, Command, Hold, Policy, Sleep, State, Stay, Trigger};

/// An alarm for a node that should stay down. Many real-time clocks reach only a month ahead.
const FAR_ALARM: Duration = Duration::from_secs(27 * 24 * 3600);
/// Lets the collector's wake come before the alarm that backs it up.
const ALARM_MARGIN: Duration = Duration::from_secs(300);
/// Alarms are spread over this many turns to wake, since nodes that sleep together would
/// otherwise start together.
const ALARM_TURNS: u64 = 1024;

/// Gives out ids that no earlier run of the collector can have used.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct OrderIds {
    pub last: u64,
}

impl OrderIds {
    fn next(&mut self, now: Timestamp) -> OrderId {
        self.last = (self.last + 1).max(now.micros().unsigned_abs());
        OrderId(self.last)
    }
}

impl Node {
    /// The first thing that its agent has reported which would stop an order.
    pub fn hindrance(&self, force: bool, drain: bool) -> Option<Hindrance> {
        let is_working = self.hindrances().contains(&Hindrance::Job);
        let stops = |hindrance: &&Hindrance| match hindrance {
            _ if force && hindrance.yields_to_force() => false,
            Hindrance::Job | Hindrance::Claim => !drain,
            Hindrance::OutsideLoad => !(drain && is_working),
            Hindrance::CannotBeWoken(_) => !self.has_other_means(),
            _ => true,
        };
        self.hindrances().iter().find(stops).cloned()
    }

    pub fn idle_for(&self, now: Timestamp) -> Duration {
        self.link.as_ref().map_or(Duration::ZERO, |link| now.since(link.idle_since))
    }

    pub fn idle_needed(&self, policy: &Policy, now: Timestamp) -> Duration {
        let wear = policy.wear_delay.saturating_mul(self.record().sleeps_in_day(now));
        policy.idle_for.saturating_add(wear)
    }

    /// What keeps it awake whatever the pool needs, apart from its timers.
    pub fn own_stay(&self, is_in_hours: bool, policy: &Policy, now: Timestamp) -> Option<Stay> {
        let record = self.record();
        Some(match (record.hold, self.hindrance(false, false), &self.setback) {
            _ if record.maintenance => Stay::Maintenance,
            (Some(hold @ Hold::Awake(_)), ..) => Stay::Held(hold),
            _ if self.status().is_none() => Stay::Silent,
            (_, Some(hindrance), _) => Stay::Hindered(hindrance),
            (None, ..) if is_in_hours => Stay::Hours,
            _ if record.quarantine.is_some() => Stay::Quarantined,
            _ if record.sleeps_in_day(now) >= policy.sleeps_per_day => Stay::Worn,
            (.., Some((stay, until))) if now < *until => stay.clone(),
            _ => return None,
        })
    }

    pub fn timer_stay(&self, policy: &Policy, now: Timestamp) -> Option<Stay> {
        if now.since(self.record().woke) < policy.min_awake {
            return Some(Stay::JustWoke);
        }
        (self.idle_for(now) < self.idle_needed(policy, now))
            .then_some(Stay::Hindered(Hindrance::NotIdleLongEnough))
    }

    /// Orders it to sleep: for its task if it has one, else for its hold, else unasked.
    pub fn order_sleep(&mut self, ids: &mut OrderIds, turn: &mut Turn<'_>) {
        self.judge_wake(turn);
        let (now, policy, record) = (turn.now, turn.policy, self.record());
        let limit = self.limit_to_sleep_for();
        let trigger = match (&record.task, record.hold) {
            (Some(task), _) => task.trigger(),
            (None, Some(hold)) => Trigger::Held(hold),
            (None, None) => limit.map_or(Trigger::Idle, |(id, _)| Trigger::Limit(id)),
        };
        let (force, drain, idle_for, until) = match self.task() {
            Some(Command::Sleep { force, drain, until }) => (force, drain, policy.idle_for, until),
            Some(_) => {
                let tries = self.patience(policy).saturating_mul(self.means().len() as u32);
                (false, false, Duration::ZERO, Some(now + tries))
            }
            None if matches!(trigger, Trigger::Limit(_)) => {
                let end = limit.map(|(_, end)| end).filter(|&end| end < now + policy.alarm);
                (false, false, Duration::ZERO, end)
            }
            None => (false, false, self.idle_needed(policy, now), record.hold.map(Hold::until)),
        };
        let id = ids.next(now);
        let alarm = match until {
            _ if record.maintenance => FAR_ALARM,
            Some(until) => (until.since(now) + ALARM_MARGIN).min(FAR_ALARM),
            None => policy.alarm,
        };
        let spread = policy.wake_gap.saturating_mul((id.0 % ALARM_TURNS) as u32).min(alarm / 4);
        let (alarm_after, has_other_means) = (alarm + spread, self.has_other_means());
        let order = SleepOrder { id, idle_for, force, drain, has_other_means, alarm_after };
        let record = self.edit();
        (record.order, record.is_automatic) =
            (Some(order), matches!(trigger, Trigger::Idle | Trigger::Limit(_)));
        record.wake = None;
        self.ads = Ads::NotAsked;
        self.act(Action::Sleep(order), turn);
        self.enter(State::Draining, trigger, turn);
    }

    /// The order for which its agent waits to be cleared.
    pub fn ready_for(&self) -> Option<SleepOrder> {
        let order = self.record().order.filter(|_| self.state() == State::Draining)?;
        (self.status()?.phase == Phase::Ready(order.id)).then_some(order)
    }

    /// Clears a node that is ready, once its ads are kept. Only a person may sleep it without.
    pub fn finish(&mut self, id: OrderId, turn: &mut Turn<'_>) {
        match self.ads {
            Ads::NotAsked if self.profile.machine.is_some() => {
                self.ads = Ads::Asked;
                self.act(Action::KeepAds(id), turn);
            }
            Ads::Asked => {}
            Ads::Missing if self.record().is_automatic => {
                self.setback = Some((Stay::NotInPool, turn.now + FAULT_PAUSE));
                self.withdraw(Trigger::Withdrawn(Stay::NotInPool), turn);
            }
            _ => self.clear(id, turn),
        }
    }

    fn clear(&mut self, id: OrderId, turn: &mut Turn<'_>) {
        let Some(status) = self.status() else { return };
        let (asleep_watts, idle_watts) = (status.asleep_watts, status.idle_watts);
        let task = self.task();
        let record = self.edit();
        record.sleep = Some(Sleep { since: turn.now, until: None, asleep_watts, idle_watts });
        record.count_sleep(turn.now);
        if let Some(Command::Sleep { until, .. }) = task {
            record.hold = until.map(Hold::Asleep);
        }
        let trigger = record.trigger.clone();
        self.restraint.forget_load();
        self.act(Action::Clear(id), turn);
        self.enter(State::Asleep, trigger, turn);
    }
}
