//! Sends a node what the limits ask of it, and renews that before it lapses.

use super::LimitId;
use super::gauge::{Held, Reading};
use super::restraint::Sent;
use crate::power::node::{Node, Turn};
use crate::power::{Action, Policy, State, Stay, Trigger};
use roost_model::Timestamp;
use roost_model::power::{Restriction, RestrictionOrder};
use std::time::Duration;

/// How long a node stays restricted after the collector's last word. It outlasts a restart.
const LEASE: Duration = Duration::from_secs(900);
/// An order that the node has not confirmed by then is sent again.
const RESEND: Duration = Duration::from_secs(10);
/// Only so near to a limit's end is an order made to last until the node's turn to be lifted. So a
/// collector that dies before then leaves nothing past the end.
const LAST_CALL: Duration = Duration::from_secs(10);

impl Node {
    pub(in crate::power) fn metered(&mut self, reading: Reading, now: Timestamp) {
        let (idle, restraint) = (self.idle_watts(), &mut *self.restraint);
        let to = restraint.in_force();
        let gpu_watts = to.gpu_watts.map(|each| restraint.gpu_limit(each.get()));
        // No running machine draws so little: the meter has failed.
        if reading.watts.get() > idle / 10.0 {
            let held = Held { to, since: restraint.changed, gpu_watts, idle };
            restraint.gauge.note(reading, held, now);
        } else {
            restraint.forget_load();
        }
    }

    pub(super) fn idle_watts(&self) -> f64 {
        let slept = self.record().sleep.map(|sleep| sleep.idle_watts);
        self.status().map(|status| status.idle_watts).or(slept).unwrap_or_default().get()
    }

    /// Whether a limit has no room for it to take jobs, or to be woken.
    pub(in crate::power) fn is_shut_out(&self) -> bool {
        self.restraint.decision.is_shut_out
    }

    /// The limit that wants it asleep, and when that ends.
    pub(in crate::power) fn limit_to_sleep_for(&self) -> Option<(LimitId, Timestamp)> {
        let decision = &self.restraint.decision;
        decision.limit.filter(|_| decision.sleeps).map(|id| (id, decision.until))
    }

    /// What keeps it awake against a limit. Its hours, the spares and its idle time do not.
    pub(in crate::power) fn limit_stay(&self, policy: &Policy, now: Timestamp) -> Option<Stay> {
        let record = self.record();
        let has_just_woken = matches!(record.trigger, Trigger::WokenBy(_) | Trigger::WokeUnasked)
            && now.since(record.woke) < policy.min_awake;
        self.own_stay(false, policy, now).or(has_just_woken.then_some(Stay::JustWoke))
    }

    /// Whether a limit put it to sleep, and it is to be woken for that reason alone. While a limit
    /// lasts, automatic sleep wakes it only when it is needed.
    pub(in crate::power) fn is_let_back(&self, is_auto: bool) -> bool {
        let record = self.record();
        record.is_down_for_limit()
            && record.state == State::Asleep
            && record.is_offered_offline()
            && !(is_auto && self.restraint.decision.limit.is_some())
    }

    /// Sends its order if that is new, lost or running out. Says whether there is any to look after.
    pub(super) fn keep_order(&mut self, turn: &mut Turn<'_>) -> bool {
        let (now, restraint) = (turn.now, &mut *self.restraint);
        let decision = restraint.decision;
        if now < restraint.lift_at {
            return true;
        }
        let Some(status) = restraint.status.as_ref().filter(|_| restraint.is_heard) else {
            // What it was last told lapses by itself, or is lifted when it is back.
            if decision.restriction.is_none() {
                self.note_order(Restriction::NONE, turn);
            }
            return false;
        };
        let (wanted, in_force) = (status.offer.grant(decision.restriction), status.in_force);
        let last = decision.until + restraint.turn;
        let end = if now + LAST_CALL >= decision.until { last } else { decision.until };
        let end = end.min(now + LEASE);
        restraint.differs = (in_force != wanted).then(|| restraint.differs.unwrap_or(now));
        let is_due = restraint.sent.map_or(!wanted.is_none() || !in_force.is_none(), |sent| {
            let is_running_out = sent.end < end && sent.end < now + LEASE / 2;
            sent.restriction != wanted
                || in_force != wanted && now.since(sent.at) >= RESEND
                || !wanted.is_none() && (is_running_out || sent.end > last)
        });
        if is_due {
            restraint.sent = Some(Sent { restriction: wanted, at: now, end });
            let order = RestrictionOrder { restriction: wanted, lasts: end.since(now) };
            self.act(Action::Restrict(order), turn);
        }
        self.note_order(wanted, turn);
        !wanted.is_none() || !in_force.is_none()
    }

    fn note_order(&mut self, restriction: Restriction, turn: &mut Turn<'_>) {
        let decision = self.restraint.decision;
        let limit = decision.limit.filter(|_| !restriction.is_none() && decision.is_limited());
        let before = self.record();
        let is_news = before.restriction != restriction;
        if is_news || before.limit != limit {
            let record = self.edit();
            (record.restriction, record.limit) = (restriction, limit);
        }
        if is_news {
            let what = self.record().restricted().unwrap_or("its restriction is lifted".into());
            self.log("planner", what, turn);
        }
    }
}
