//! A node's state, as every table and metric shows it.

use roost_core::accounts::silence_limit;
use roost_core::power::{Hold, Record, State, Trigger};
use roost_model::power::Restriction;
use roost_model::{Quality, Timestamp, Watts};
use roost_program::table::Cell;
use roost_store::Node;
use roost_store::power::Controls;

/// A node's state as it truly is. The planner's record may be behind, or left by a collector
/// that is no longer running.
#[derive(Debug, Clone, PartialEq)]
pub struct Standing {
    pub state: State,
    pub since: Option<Timestamp>,
    pub reason: String,
    /// Its draw, if it is taken to be asleep.
    pub asleep_watts: Option<Watts>,
}

impl Standing {
    /// Sets the planner's record against what was last heard from the node.
    pub fn of(node: &Node, record: &Record, collector_runs: bool, now: Timestamp) -> Self {
        let is_heard = |seen| now.since(seen) <= silence_limit(node.interval());
        let is_reporting = collector_runs && node.connected && node.last_seen.is_some_and(is_heard);
        let (state, since, reason) = match (record.state, is_reporting) {
            (State::Unreachable, true) => (State::Awake, None, Trigger::Connected.to_string()),
            (State::Awake | State::Draining, false) => {
                let why = if collector_runs { "its agent is silent" } else { "no collector runs" };
                (State::Unreachable, node.last_seen, why.to_owned())
            }
            (state, _) => (state, Some(record.since), record.reason()),
        };
        let sleep = record.sleep.filter(|sleep| sleep.until.is_none());
        let since = since.filter(|&since| since > Timestamp::MIN);
        Self { state, since, reason, asleep_watts: sleep.map(|sleep| sleep.asleep_watts) }
    }

    /// What its agent says that it is held to, which is known only of a node that is reporting.
    pub fn restriction(&self, controls: Option<&Controls>) -> Option<Restriction> {
        let is_reporting = matches!(self.state, State::Awake | State::Draining);
        Some(controls?.status.as_ref().filter(|_| is_reporting)?.in_force)
    }

    /// Its draw now, and how that is known. The last reading of a node that is lost is not that.
    pub fn present_draw(&self, node: &Node) -> Option<(f64, Quality)> {
        match self.state {
            State::Unreachable | State::WakeFailed => None,
            State::Asleep | State::Waking => Some((self.asleep_watts?.get(), Quality::Modelled)),
            State::Awake | State::Draining => node.watts.zip(node.quality),
        }
    }

    /// What keeps the planner from moving the node.
    pub(crate) fn hold(record: &Record) -> Cell {
        let drain =
            record.drains_until().map(|until| format!("draining or {}", Hold::Asleep(until)));
        let hold = drain.or(record.hold.map(|hold| hold.to_string()));
        record.maintenance.then(|| "maintenance".to_owned()).or(hold).into()
    }
}
