//! Wakes a node: in its turn, by each of its means, until its agent returns or none is left.

use std::time::Duration;

use roost_model::Timestamp;

use super::node::{Node, Turn};
use super::record::Wake;
use super::relays::Relays;
use super::{Action, Command, Hold, Means, Mode, Policy, Stage, State, Trigger};

/// Between magic packets. One may be lost, or reach a machine that is still going down.
const PACKET_PAUSE: Duration = Duration::from_secs(5);
/// How long a node under test is left asleep, so that it is all the way down.
const TEST_SLEEP: Duration = Duration::from_secs(5);
/// Beyond twice a node's usual wake time: the agent's redial, on a busy network.
const LATENESS: Duration = Duration::from_secs(20);
const LONGEST_QUARANTINE: Duration = Duration::from_secs(7 * 24 * 3600);
/// Enough to span the longest pause for jobs that never start.
const WASTED_WAKES_KEPT: usize = 8;

/// Hands out the turns to wake, so that machines do not all start at once.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stagger {
    pub next: Timestamp,
}

impl Stagger {
    pub fn take(&mut self, now: Timestamp, policy: &Policy) -> Timestamp {
        let turn = self.next.max(now);
        self.next = turn + policy.wake_gap;
        turn
    }
}

impl Node {
    /// How long each means is given.
    pub fn patience(&self, policy: &Policy) -> Duration {
        policy.wake_timeout.max(self.record().wake_time.unwrap_or_default() * 2)
    }

    /// Whether a waking node can be counted on. If not, another is woken in its place.
    pub fn is_expected(&self, policy: &Policy, now: Timestamp) -> bool {
        let record = self.record();
        let usual = record.wake_time.map_or(Duration::MAX, |usual| usual * 2 + LATENESS);
        let allowed = usual.min(self.patience(policy));
        let is_in_time = record.wake.is_some_and(|wake| now.since(wake.step_began) <= allowed);
        is_in_time && record.failures == 0 && !self.is_doubted
    }

    /// Whether the planner may wake this sleeper for jobs or as a spare.
    pub fn is_on_call(&self, relays: &Relays) -> bool {
        let record = self.record();
        record.state == State::Asleep
            && record.is_offered_offline()
            && self.task() != Some(Command::Test)
            && relays.can_wake(self)
    }

    pub fn wake(&mut self, trigger: Trigger, stagger: &mut Stagger, turn: &mut Turn<'_>) {
        if matches!(self.task(), Some(Command::Sleep { .. })) {
            self.report(Stage::Done, format!("asleep, and woken again: {trigger}"), turn);
        }
        let began = stagger.take(turn.now, turn.policy);
        let for_jobs = matches!(trigger, Trigger::Jobs(_) | Trigger::Matched { .. });
        self.edit().wake = Some(Wake { began, step: 0, step_began: began, for_jobs });
        (self.tried, self.is_doubted) = (None, false);
        if self.link.is_some() {
            self.act(Action::StayAwake, turn);
        }
        self.enter(State::Waking, trigger, turn);
    }

    /// Why a node is due to wake, apart from jobs and spares. `hours` is when its hours began.
    pub fn due_to_wake(&self, hours: Option<Timestamp>, turn: &Turn<'_>) -> Option<Trigger> {
        let (record, now) = (self.record(), turn.now);
        let is_auto = turn.policy.mode == Mode::Auto;
        let is_asleep = record.state == State::Asleep;
        if record.maintenance || record.is_held_asleep() || self.means().is_empty() {
            return None;
        }
        match (record.state, &record.task) {
            (State::Asleep, Some(task)) if task.command == Command::Test => {
                let is_down = self.link.is_none() && now.since(self.left) >= TEST_SLEEP;
                is_down.then(|| task.trigger())
            }
            (State::Asleep, _) if record.is_automatic && !is_auto => Some(Trigger::AutoIsOff),
            // A machine that was shut down the night before is started too, once.
            (State::Asleep | State::Unreachable, _)
                if hours.is_some_and(|began| {
                    record.is_automatic && is_asleep || record.since < began
                }) =>
            {
                Some(Trigger::Hours)
            }
            (State::Asleep, _) if is_auto => {
                (now > self.alarm_missed(turn.policy)?).then_some(Trigger::AlarmMissed)
            }
            (State::WakeFailed, _) if record.quarantine.is_none() => {
                let is_wanted = is_auto || record.is_automatic || record.hold.is_some();
                is_wanted.then_some(Trigger::QuarantineEnded)
            }
            _ => None,
        }
    }

    /// The time after which a sleeper's own alarm has failed.
    pub fn alarm_missed(&self, policy: &Policy) -> Option<Timestamp> {
        Some(self.record().since + self.record().order?.alarm_after + self.patience(policy))
    }

    /// A time before which [`drive`] does nothing for this waking node, whatever the others do.
    pub fn next_try(&self, policy: &Policy, now: Timestamp) -> Option<Timestamp> {
        let (wake, patience) = (self.record().wake?, self.patience(policy));
        match self.tried {
            None if now < wake.step_began => Some(wake.step_began),
            Some((at, _)) if !Relays::is_needed_by(self) => {
                Some((at + PACKET_PAUSE.min(patience / 4)).min(wake.step_began + patience))
            }
            _ => None,
        }
    }

    /// Lets a hold and a quarantine run out, and notes a wake for jobs that brought none.
    pub fn expire(&mut self, stagger: &mut Stagger, turn: &mut Turn<'_>) {
        let now = turn.now;
        if self.record().quarantine.is_some_and(|until| until <= now) {
            self.edit().quarantine = None;
        }
        if self.record().drains_until().is_some_and(|until| until <= now) {
            self.report(Stage::Failed, Trigger::DrainEnded, turn);
            match self.state() {
                State::Draining => self.withdraw(Trigger::DrainEnded, turn),
                _ => self.log("planner", Trigger::DrainEnded.to_string(), turn),
            }
        }
        if let Some(hold) = self.record().hold.filter(|hold| hold.until() <= now) {
            self.edit().hold = None;
            let is_due = matches!(hold, Hold::Asleep(_)) && !self.record().maintenance;
            match self.state() {
                State::Asleep if is_due && !self.means().is_empty() => {
                    self.wake(Trigger::HoldEnded, stagger, turn);
                }
                State::Draining if is_due && self.task().is_none() => {
                    self.withdraw(Trigger::HoldEnded, turn);
                }
                _ => self.log("planner", Trigger::HoldEnded.to_string(), turn),
            }
        }
        if now.since(self.record().woke) >= turn.policy.match_wait {
            self.judge_wake(turn);
        }
    }

    /// For a node that has had its time to get a job, or is going back to sleep.
    pub fn judge_wake(&mut self, turn: &mut Turn<'_>) {
        if self.state() != State::Awake || !self.record().wake.is_some_and(|wake| wake.for_jobs) {
            return;
        }
        let woke = self.record().woke;
        // The agent counts from its resume, which came before its return.
        let is_unused = |since| since <= woke + Duration::from_secs(1);
        let is_wasted = self.hindrances().is_empty()
            && self.link.as_ref().is_some_and(|link| is_unused(link.idle_since));
        let record = self.edit();
        record.wake = None;
        if is_wasted {
            let excess = (record.wasted_wakes.len() + 1).saturating_sub(WASTED_WAKES_KEPT);
            record.wasted_wakes.drain(..excess);
            record.wasted_wakes.push(woke);
            self.log("planner", "it woke for jobs, and none started on it".to_owned(), turn);
        }
    }

    /// Goes on to the next means. The last is kept on with, as the fault may pass.
    pub fn means_failed(&mut self, means: Means, why: &str, turn: &mut Turn<'_>) {
        let Some(wake) = self.record().wake.filter(|_| self.state() == State::Waking) else {
            return;
        };
        let all = self.means();
        // A repeat may fail only because the first try worked.
        if all.get(wake.step) == Some(&means) && self.tried.is_some_and(|(_, tries)| tries == 1) {
            self.log("planner", format!("{means} failed: {why}"), turn);
            match wake.step + 1 < all.len() {
                true => self.escalate(turn),
                false => self.is_doubted = true,
            }
        }
    }

    fn escalate(&mut self, turn: &mut Turn<'_>) {
        self.tried = None;
        if let Some(wake) = &mut self.edit().wake {
            (wake.step, wake.step_began) = (wake.step + 1, turn.now);
        }
    }

    fn give_up(&mut self, turn: &mut Turn<'_>) {
        let trigger = Trigger::NoReturn(self.means());
        self.end_sleep(turn.now);
        let record = self.edit();
        let quarantine =
            turn.policy.quarantine.saturating_mul(2u32.saturating_pow(record.failures));
        record.quarantine = Some(turn.now + quarantine.min(LONGEST_QUARANTINE));
        record.failures += 1;
        record.wake = record.wake.map(|wake| Wake { for_jobs: false, ..wake });
        self.report(Stage::Failed, &trigger, turn);
        self.enter(State::WakeFailed, trigger, turn);
    }
}

/// Takes every wake in progress a step further.
pub(super) fn drive(
    nodes: &mut [Node],
    active: &[usize],
    relays: &Relays,
    stagger: &mut Stagger,
    turn: &mut Turn<'_>,
) {
    let now = turn.now;
    for &index in active {
        let node = &mut nodes[index];
        let Some(wake) = node.record().wake.filter(|_| node.state() == State::Waking) else {
            continue;
        };
        let patience = node.patience(turn.policy);
        let means = node.means().get(wake.step).copied();
        let relay = relays.pick(node, node.tried.map_or(0, |(_, tries)| tries));
        let lacks_relay =
            means == Some(Means::Packet) && relay.is_none() && Relays::is_needed_by(node);
        if node.tried.is_some() && now.since(wake.step_began) >= patience
            || lacks_relay && node.has_other_means() && now >= wake.step_began
        {
            node.escalate(turn);
            // Failures come together, as when a switch is down, so these take turns too.
            if wake.step + 1 < node.means().len() && !lacks_relay {
                let next = stagger.take(now, turn.policy);
                node.edit().wake = Some(Wake { step: wake.step + 1, step_began: next, ..wake });
            }
        }
        let Some(wake) = node.record().wake.filter(|wake| now >= wake.step_began) else { continue };
        let Some(means) = node.means().get(wake.step).copied() else {
            node.give_up(turn);
            continue;
        };
        let pause = match means {
            Means::Packet => PACKET_PAUSE.min(patience / 4),
            // Once more, in case the first came while the machine was still going down.
            Means::Bmc | Means::Command => patience / 2,
        };
        if node.tried.is_some_and(|(at, _)| now.since(at) < pause) {
            continue;
        }
        if node.tried.is_none() && means == Means::Packet && lacks_relay {
            node.log("planner", "no node on its subnet is awake to send its packets".into(), turn);
        }
        node.tried = Some((now, node.tried.map_or(1, |(_, tries)| tries + 1)));
        let (sender, action) = match (means, node.record().wake_on_lan, relay) {
            (Means::Packet, Some(packet), Some(relay)) => (relay, Action::Relay(packet)),
            (Means::Packet, Some(packet), None) => (index, Action::Packet(packet)),
            (Means::Bmc, ..) => (index, Action::Bmc),
            _ => (index, Action::Command),
        };
        nodes[sender].act(action, turn);
    }
}
