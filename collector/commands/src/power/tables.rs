//! What is shown of sleeping and waking, for every program that shows it.

use roost_core::accounts::silence_limit;
use roost_core::power::{Hold, Record, State, Trigger};
use roost_model::{Period, Timestamp, Watts};
use roost_program::table::{Cell, Table};
use roost_store::{Ledger, LedgerError, Node};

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

    /// What keeps the planner from moving the node.
    pub fn hold(record: &Record) -> Cell {
        let drain =
            record.drains_until().map(|until| format!("draining or {}", Hold::Asleep(until)));
        let hold = drain.or(record.hold.map(|hold| hold.to_string()));
        record.maintenance.then(|| "maintenance".to_owned()).or(hold).into()
    }
}

pub fn why(
    store: &Ledger,
    nodes: &[Node],
    collector_runs: bool,
    now: Timestamp,
) -> Result<Table, LedgerError> {
    let mut records = store.power_records()?;
    let mut table = Table::new([
        "node",
        "state",
        "since",
        "reason",
        "trigger",
        "hold",
        "quarantine_until",
        "sleeps_24h",
        "wake_seconds",
        "wake_on_lan",
    ]);
    for node in nodes {
        let record = records.remove(&node.name).unwrap_or_default();
        let standing = Standing::of(node, &record, collector_runs, now);
        table.push([
            node.name.as_str().into(),
            Cell::text(standing.state),
            standing.since.into(),
            standing.reason.into(),
            (standing.state == record.state).then(|| record.trigger.to_string()).into(),
            Standing::hold(&record),
            record.quarantine.into(),
            u64::from(record.sleeps_in_day(now)).into(),
            record.wake_time.into(),
            record.wake_on_lan.map(|packet| packet.mac.to_string()).into(),
        ]);
    }
    Ok(table)
}

/// Oldest first.
pub fn history(store: &Ledger, nodes: &[Node], period: Period) -> Result<Table, LedgerError> {
    let mut events = Vec::new();
    for node in nodes {
        events.extend(store.power_history(node.id, period)?.into_iter().map(|event| (node, event)));
    }
    events.sort_by_key(|(_, event)| event.number);
    let mut table = Table::new(["time", "node", "state", "by", "event"]);
    for (node, event) in events {
        let (at, node) = (event.at.into(), node.name.as_str().into());
        table.push([at, node, event.state.into(), event.by.into(), event.what.into()]);
    }
    Ok(table)
}
