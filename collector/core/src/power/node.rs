//! One node's state machine, as its agent and the passing of time move it.

use std::time::Duration;

use roost_model::power::{Hindrance, Phase, PowerStatus, STEP_TIMEOUT};
use roost_model::{NodeName, Timestamp};

use super::limits::Restraint;
use super::{
    Action, Command, Effects, Event, Means, Policy, Profile, Record, Reply, Stage, State, Stay,
    Trigger,
};

/// How long after a collector's start a node that was awake may take to redial.
const REDIAL_TIME: Duration = Duration::from_secs(90);
/// Beyond the agent's own limits on the steps of going to sleep.
const ORDER_TIMEOUT: Duration = STEP_TIMEOUT.saturating_mul(4);
/// An agent whose suspend is refused is back within this time.
const FAILURE_TIME: Duration = Duration::from_secs(3);
/// A fault that stops a sleep seldom mends sooner.
pub(super) const FAULT_PAUSE: Duration = Duration::from_secs(300);
/// Keeps a refusal that no status shows, such as a claim, from being met at every pass.
const REFUSAL_PAUSE: Duration = Duration::from_secs(5);
/// No machine takes longer to start. A later return had another cause than the wake.
const LONGEST_WAKE: Duration = Duration::from_secs(900);

/// What every move needs.
pub(super) struct Turn<'a> {
    pub now: Timestamp,
    pub policy: &'a Policy,
    pub out: &'a mut Effects,
}

#[derive(Debug, Clone)]
pub(super) struct Link {
    pub since: Timestamp,
    pub status: Option<PowerStatus>,
    pub idle_since: Timestamp,
}

/// Whether a worker that is about to sleep can still be matched with jobs afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ads {
    NotAsked,
    Asked,
    Kept,
    Missing,
}

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub name: NodeName,
    pub profile: Profile,
    record: Record,
    is_changed: bool,
    pub link: Option<Link>,
    /// When its last connection ended, or the planner started.
    pub left: Timestamp,
    /// What stopped its last sleep, and until when no other is tried.
    pub setback: Option<(Stay, Timestamp)>,
    pub ads: Ads,
    /// When the present means of waking was last used, and how often.
    pub tried: Option<(Timestamp, usize)>,
    /// Whether its last means of waking has failed outright, though it is still being tried.
    pub is_doubted: bool,
    /// It only holds the place of a node that is gone.
    pub is_forgotten: bool,
    pub restraint: Box<Restraint>,
}

impl Node {
    pub fn new(name: NodeName, profile: Profile, record: Record, now: Timestamp) -> Self {
        let (link, setback, ads, tried, is_doubted) = (None, None, Ads::NotAsked, None, false);
        let (is_changed, left, restraint) = (false, now, Box::new(Restraint::new(&record)));
        Self {
            name,
            profile,
            record,
            is_changed,
            link,
            left,
            setback,
            ads,
            tried,
            is_doubted,
            is_forgotten: false,
            restraint,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn edit(&mut self) -> &mut Record {
        self.is_changed = true;
        &mut self.record
    }

    pub fn save(&mut self, out: &mut Effects) {
        if std::mem::take(&mut self.is_changed) {
            out.records.push((self.name.clone(), self.record.clone()));
        }
    }

    pub fn state(&self) -> State {
        self.record.state
    }

    pub fn status(&self) -> Option<&PowerStatus> {
        self.link.as_ref()?.status.as_ref()
    }

    pub fn hindrances(&self) -> &[Hindrance] {
        self.status().map_or(&[], |status| &status.hindrances)
    }

    pub fn task(&self) -> Option<Command> {
        self.record.task.as_ref().map(|task| task.command)
    }

    pub fn has_other_means(&self) -> bool {
        self.profile.has_bmc || self.profile.has_command
    }

    pub fn means(&self) -> Vec<Means> {
        let has =
            [self.record.wake_on_lan.is_some(), self.profile.has_bmc, self.profile.has_command];
        let all = [Means::Packet, Means::Bmc, Means::Command].into_iter().zip(has);
        all.filter_map(|(means, has)| has.then_some(means)).collect()
    }

    /// The only way in which its state changes.
    pub fn enter(&mut self, state: State, trigger: Trigger, turn: &mut Turn<'_>) {
        let (by, what) = (trigger.author().to_owned(), trigger.to_string());
        let record = self.edit();
        (record.state, record.since, record.trigger) = (state, turn.now, trigger);
        (record.stay, record.is_observed) = (None, false);
        self.log(&by, what, turn);
    }

    pub fn log(&self, by: &str, what: String, turn: &mut Turn<'_>) {
        let (node, state, by) = (self.name.clone(), self.state(), by.to_owned());
        turn.out.events.push(Event { at: turn.now, node, state, by, what });
    }

    pub fn act(&self, action: Action, turn: &mut Turn<'_>) {
        turn.out.actions.push((self.name.clone(), action));
    }

    /// Tells whoever gave its task how far that has come.
    pub fn report(&mut self, stage: Stage, text: impl ToString, turn: &mut Turn<'_>) {
        let Some(task) = &self.record.task else { return };
        let reply = |&request| Reply { request, stage, text: text.to_string() };
        turn.out.replies.extend(self.record.followers.iter().chain([&task.id]).map(reply));
        if stage >= Stage::Done {
            let record = self.edit();
            (record.task, record.followers) = (None, Vec::new());
        }
    }

    pub fn connected(&mut self, turn: &mut Turn<'_>) {
        if self.state() == State::Draining {
            self.lose_contact(turn);
        }
        self.restraint.lose_touch();
        self.link = Some(Link { since: turn.now, status: None, idle_since: turn.now });
        if self.state() == State::Unreachable {
            self.edit().woke = turn.now;
            self.enter(State::Awake, Trigger::Connected, turn);
        }
    }

    pub fn disconnected(&mut self, turn: &mut Turn<'_>) {
        (self.link, self.left) = (None, turn.now);
        self.restraint.lose_touch();
        match self.state() {
            State::Awake | State::Draining => self.lose_contact(turn),
            State::Asleep if self.task() != Some(Command::Test) => {
                self.report(Stage::Cleared, "asleep", turn);
            }
            _ => {}
        }
    }

    /// An order dies with its connection. A drain is ordered again when the node is back.
    fn lose_contact(&mut self, turn: &mut Turn<'_>) {
        if !matches!(self.task(), Some(Command::Sleep { drain: true, .. })) {
            self.report(Stage::Failed, Trigger::Disconnected, turn);
        }
        self.enter(State::Unreachable, Trigger::Disconnected, turn);
    }

    pub fn heard(&mut self, status: PowerStatus, turn: &mut Turn<'_>) {
        let Some(link) = &mut self.link else { return };
        let (phase, order) = (status.phase, self.record.order.map(|order| order.id));
        let refused = status.refused.clone().filter(|(id, _)| Some(*id) == order);
        let packet = status.wake_on_lan;
        link.idle_since = turn.now - status.idle_for;
        let is_news = link.status.replace(status).is_none_or(|before| before.phase != phase);
        if packet != self.record.wake_on_lan {
            self.edit().wake_on_lan = packet;
        }
        match (self.state(), phase, refused) {
            (State::Draining, Phase::Open, Some((_, why))) => self.refused(why, turn),
            (State::Asleep | State::Waking | State::WakeFailed, Phase::Open, refused) => {
                self.returned(refused.map(|(_, why)| why), turn);
            }
            (_, Phase::Open, _) => {}
            (State::Draining, Phase::Draining(id), _) if Some(id) == order => {
                if is_news {
                    self.report(Stage::Begun, "draining", turn);
                }
            }
            // The next plan clears it, if that is still right.
            (State::Draining | State::Asleep, Phase::Ready(id), _) if Some(id) == order => {}
            // About an earlier order, from which the one on its way takes over.
            (State::Draining, ..) => {}
            _ => self.act(Action::StayAwake, turn),
        }
    }

    fn refused(&mut self, why: Hindrance, turn: &mut Turn<'_>) {
        let pause = match why {
            Hindrance::CannotSleep(_) | Hindrance::CannotBeWoken(_) => FAULT_PAUSE,
            _ => REFUSAL_PAUSE,
        };
        self.setback = Some((Stay::Refused(why.clone()), turn.now + pause));
        self.report(Stage::Failed, &why, turn);
        self.enter(State::Awake, Trigger::Refused(why), turn);
    }

    /// Its agent is open for jobs after being cleared or woken. With `refused`, it never slept.
    fn returned(&mut self, refused: Option<Hindrance>, turn: &mut Turn<'_>) {
        let (now, state) = (turn.now, self.state());
        let is_asleep = self.record.sleep.is_some_and(|sleep| sleep.until.is_none());
        if let Some(why) = refused.filter(|_| is_asleep) {
            self.end_sleep(Timestamp::MIN);
            self.edit().sleeps.pop();
            if state == State::Asleep || self.task() == Some(Command::Test) {
                return self.refused(why, turn);
            }
            self.report(Stage::Done, "awake", turn);
            return self.enter(State::Awake, Trigger::Refused(why), turn);
        }
        let wake = self.record.wake.filter(|_| state == State::Waking && self.tried.is_some());
        let means = wake.and_then(|wake| self.means().get(wake.step).copied());
        // Its idle time restarts on resume, so it has been up at least that long, if out of reach.
        let slept = self.record.sleep.map(|sleep| sleep.since);
        let up = self.link.as_ref().map(|link| link.idle_since).filter(|&up| Some(up) > slept);
        self.end_sleep(wake.map_or(now, |wake| wake.step_began).min(up.unwrap_or(now)));
        self.edit().woke = now;
        if let Some((wake, means)) = wake.zip(means) {
            self.learn(now.since(wake.step_began));
            (self.record.failures, self.record.quarantine) = (0, None);
            let took = now.since(wake.began).as_secs_f64();
            self.report(Stage::Done, format!("woke in {took:.1} s, after {means}"), turn);
            return self.enter(State::Awake, Trigger::WokenBy(means), turn);
        }
        if let Some(failed) = self.record.wake.filter(|_| state == State::WakeFailed) {
            self.learn(now.since(failed.began));
        }
        match self.task() {
            Some(Command::Test) => self.report(Stage::Failed, "it woke before it was woken", turn),
            Some(Command::Sleep { .. }) => self.report(Stage::Done, "slept, and woke again", turn),
            _ => self.report(Stage::Done, "awake", turn),
        }
        self.enter(State::Awake, Trigger::WokeUnasked, turn);
    }

    pub fn end_sleep(&mut self, at: Timestamp) {
        if let Some(sleep) = self.edit().sleep.as_mut().filter(|sleep| sleep.until.is_none()) {
            sleep.until = Some(at.max(sleep.since));
        }
    }

    fn learn(&mut self, took: Duration) {
        if took <= LONGEST_WAKE {
            let mean = self.record.wake_time.map_or(took, |mean| (mean * 3 + took) / 4);
            self.edit().wake_time = Some(mean);
        }
    }

    /// Gives up on what an agent should have said by now.
    pub fn keep_time(&mut self, turn: &mut Turn<'_>) {
        let now = turn.now;
        match (self.state(), &self.link) {
            (State::Awake | State::Draining, None) if now.since(self.left) > REDIAL_TIME => {
                self.lose_contact(turn);
            }
            (State::Draining, Some(_)) => {
                let is_waiting = self.record.order.is_some_and(|order| {
                    order.drain && self.status().is_some_and(|s| s.phase != Phase::Open)
                });
                if !is_waiting && now.since(self.record.since) > ORDER_TIMEOUT {
                    self.report(Stage::Failed, Trigger::Unanswered, turn);
                    self.withdraw(Trigger::Unanswered, turn);
                }
            }
            (State::Asleep, None) if now.since(self.left) >= FAILURE_TIME => {
                if matches!(self.task(), Some(Command::Sleep { .. })) {
                    self.report(Stage::Done, "asleep", turn);
                }
            }
            // An agent that knows nothing of sleep, so sends no status.
            (State::Asleep | State::Waking | State::WakeFailed, Some(link))
                if link.status.is_none() && now.since(link.since) > STEP_TIMEOUT =>
            {
                self.returned(None, turn);
            }
            _ => {}
        }
    }

    /// Takes back an order to sleep that has not been cleared.
    pub fn withdraw(&mut self, trigger: Trigger, turn: &mut Turn<'_>) {
        self.act(Action::StayAwake, turn);
        self.enter(State::Awake, trigger, turn);
    }
}
