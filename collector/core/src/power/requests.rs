//! Carries out people's orders, in every mode.

use std::mem::discriminant;
use std::time::Duration;

use roost_model::power::Hindrance;

use super::node::{Node, Turn};
use super::relays::Relays;
use super::sleeping::OrderIds;
use super::waking::Stagger;
use super::{Command, Hold, Reply, Request, Stage, State, Stay, Trigger};

/// An order that no collector took in this time has been given up on by whoever gave it.
pub const REQUEST_LIFETIME: Duration = Duration::from_secs(60);

/// What a request calls for.
enum Step {
    Nothing(String),
    Mark(bool),
    Sleep,
    Wake,
    /// It is on its way there already, or need only be held.
    Join,
}

/// Carries out or refuses people's requests, within one turn of the planner.
pub(super) struct Dispatcher<'a> {
    pub relays: &'a mut Relays,
    pub ids: &'a mut OrderIds,
    pub stagger: &'a mut Stagger,
}

impl Dispatcher<'_> {
    pub fn serve(&mut self, index: usize, node: &mut Node, request: Request, turn: &mut Turn<'_>) {
        let (id, is_dry) = (request.id, request.dry_run);
        let (stage, text) = match self.judge(node, &request, turn) {
            Err(why) => {
                if !is_dry {
                    let is_sleep = matches!(request.command, Command::Sleep { .. });
                    let verb = if is_sleep { "sleep" } else { "wake" };
                    let what = format!("did not {verb} ({}): {why}", request.trigger());
                    node.log(&request.by, what, turn);
                }
                (Stage::Failed, why)
            }
            Ok(Step::Nothing(why)) => (Stage::Done, why),
            Ok(step) if is_dry => (Stage::Done, self.rehearse(node, &step, request.command)),
            Ok(step) => return self.carry_out(index, node, step, request, turn),
        };
        turn.out.replies.push(Reply { request: id, stage, text });
    }

    fn judge(&self, node: &Node, request: &Request, turn: &Turn<'_>) -> Result<Step, String> {
        let (state, now) = (node.state(), turn.now);
        match (request.command, state) {
            (Command::Maintenance(on), _) if on == node.record().maintenance => {
                Ok(Step::Nothing(format!("maintenance was already {}", on_or_off(on))))
            }
            (Command::Maintenance(on), _) => Ok(Step::Mark(on)),
            _ if now.since(request.at) > REQUEST_LIFETIME => {
                Err("no collector took the order in time".to_owned())
            }
            (Command::Sleep { .. }, State::Asleep) => Ok(Step::Join),
            (Command::Wake { .. }, State::Awake | State::Draining) => Ok(Step::Join),
            (Command::Wake { .. } | Command::Test, _) if node.record().maintenance => {
                Err(format!("{}: end that with `roost maintenance off`", Stay::Maintenance))
            }
            (Command::Wake { .. } | Command::Test, State::Waking) => Ok(Step::Join),
            (Command::Test, State::Draining) => Err("it is already draining".to_owned()),
            (Command::Test, State::Awake) => {
                self.may_sleep(node, false, false).and(Ok(Step::Sleep))
            }
            (Command::Wake { .. } | Command::Test, _) if node.means().is_empty() => {
                Err(Stay::NoMeans.to_string())
            }
            (Command::Wake { .. } | Command::Test, _) => Ok(Step::Wake),
            (Command::Sleep { force, drain, .. }, State::Awake | State::Draining) => {
                self.may_sleep(node, force, drain)?;
                match force || drain || node.idle_for(now) >= turn.policy.idle_for {
                    true => Ok(Step::Sleep),
                    false => Err(Hindrance::NotIdleLongEnough.to_string()),
                }
            }
            (Command::Sleep { .. } | Command::Matched, _) => Err(format!("it is {state}")),
        }
    }

    fn may_sleep(&self, node: &Node, force: bool, drain: bool) -> Result<(), String> {
        let stay = match node.hindrance(force, drain) {
            _ if node.status().is_none() => Some(Stay::Silent),
            Some(hindrance) => Some(Stay::Hindered(hindrance)),
            None => self.relays.objection(node).filter(|_| !force),
        };
        stay.map_or(Ok(()), |stay| Err(stay.to_string()))
    }

    fn rehearse(&mut self, node: &Node, step: &Step, command: Command) -> String {
        match (step, command) {
            (Step::Sleep, Command::Test) => "would sleep and be woken".to_owned(),
            (Step::Sleep, _) => {
                // So that the last node of a subnet is answered as it would be in earnest.
                if node.state() == State::Awake {
                    self.relays.leave(node);
                }
                "would sleep".to_owned()
            }
            (Step::Wake, _) => {
                let means: Vec<_> = node.means().iter().map(ToString::to_string).collect();
                format!("would be woken by {}", means.join(", then "))
            }
            _ if node.state() == State::Draining => "would reopen".to_owned(),
            _ => format!("already {}", node.state()),
        }
    }

    fn carry_out(
        &mut self,
        index: usize,
        node: &mut Node,
        step: Step,
        request: Request,
        turn: &mut Turn<'_>,
    ) {
        let (trigger, command, state) = (request.trigger(), request.command, node.state());
        if let Step::Mark(on) = step {
            let text = format!("maintenance is {}", on_or_off(on));
            node.edit().maintenance = on;
            node.log(&request.by, format!("{text} ({trigger})"), turn);
            if on && state == State::Waking {
                call_off(node, trigger, turn);
            }
            return turn.out.replies.push(Reply { request: request.id, stage: Stage::Done, text });
        }
        match node.record().task.as_ref().map(|earlier| (earlier.id, earlier.command)) {
            Some((id, earlier)) if discriminant(&earlier) == discriminant(&command) => {
                node.edit().followers.push(id);
            }
            Some((_, Command::Sleep { .. })) if state == State::Asleep => {
                node.report(Stage::Done, "asleep", turn);
            }
            _ => node.report(Stage::Failed, format!("overruled by {}", request.by), turn),
        }
        let hold = match command {
            Command::Wake { until } => until.map(Hold::Awake),
            Command::Sleep { until, .. } if state == State::Asleep => until.map(Hold::Asleep),
            // A sleep's hold begins only when the agent has agreed.
            _ => node.record().hold,
        };
        if hold != node.record().hold {
            let what = hold.map_or("its hold is lifted".to_owned(), |h| format!("held {h}"));
            node.log(&request.by, format!("{what} ({trigger})"), turn);
        }
        let record = node.edit();
        (record.task, record.hold) = (Some(request), hold);
        match (step, state) {
            (Step::Sleep, _) => {
                if state == State::Awake {
                    self.relays.leave(node);
                }
                node.order_sleep(self.ids, turn);
            }
            (Step::Wake, _) | (_, State::Waking) => {
                if state != State::Waking {
                    node.wake(trigger, self.stagger, turn);
                }
                node.report(Stage::Begun, "waking", turn);
            }
            (_, State::Draining) => {
                node.report(Stage::Done, "reopened", turn);
                node.withdraw(trigger, turn);
                // Else the planner would order it to sleep again at once.
                node.edit().woke = turn.now;
                self.relays.join(index, node);
            }
            _ => {
                // It now sleeps because a person wants it to, whatever the mode.
                node.edit().is_automatic &= state != State::Asleep;
                node.report(Stage::Done, format!("already {state}"), turn);
            }
        }
    }

    /// Orders again a drain that a lost connection cut short.
    pub fn resume(&mut self, node: &mut Node, turn: &mut Turn<'_>) {
        let Some(Command::Sleep { force, drain, .. }) = node.task() else { return };
        if node.state() != State::Awake || node.status().is_none() {
            return;
        }
        match self.may_sleep(node, force, drain) {
            Ok(()) => {
                self.relays.leave(node);
                node.order_sleep(self.ids, turn);
            }
            Err(why) => {
                node.log("planner", format!("did not go on draining: {why}"), turn);
                node.report(Stage::Failed, why, turn);
            }
        }
    }
}

/// Stops waking a node. It is asleep still, if it was when the wake began.
fn call_off(node: &mut Node, trigger: Trigger, turn: &mut Turn<'_>) {
    node.report(Stage::Failed, Stay::Maintenance, turn);
    let is_asleep = node.record().sleep.is_some_and(|sleep| sleep.until.is_none());
    node.enter(if is_asleep { State::Asleep } else { State::WakeFailed }, trigger, turn);
}

fn on_or_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}
