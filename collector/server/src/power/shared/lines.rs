//! Makes one connection for each node out of what several collectors report.
//!
//! A collector takes a while to notice that a node has left it, so two may claim the same node.
//! The planner hears of a connection only once the ledger says that the node was last heard there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use roost_core::power::Reading;
use roost_model::power::{PowerStatus, RestrictionStatus};
use roost_model::{NodeFacts, NodeName};

use super::letters::{Heard, Report};

/// What the planner is to be told. It knows a connection by a number that only rises.
#[derive(Debug, PartialEq)]
pub(super) enum Change<C> {
    Connected { node: NodeName, number: u64, facts: NodeFacts, via: (C, u64) },
    Facts(NodeName, u64, NodeFacts),
    Status(NodeName, u64, PowerStatus),
    Restricted(NodeName, u64, RestrictionStatus),
    Reading(NodeName, u64, Reading),
    Disconnected(NodeName, u64),
}

struct Line {
    connection: u64,
    facts: NodeFacts,
    status: Option<Heard<PowerStatus>>,
    restricted: Option<Heard<RestrictionStatus>>,
    /// Once the planner knows of it.
    number: Option<u64>,
}

/// `C` names a collector.
pub(super) struct Lines<C> {
    by_node: BTreeMap<NodeName, BTreeMap<C, Line>>,
    /// The nodes with a line of which the planner does not know.
    in_doubt: BTreeSet<NodeName>,
    numbered: u64,
    pub changes: Vec<Change<C>>,
}

impl<C: Copy + Ord> Lines<C> {
    pub fn new() -> Self {
        Self { by_node: BTreeMap::new(), in_doubt: BTreeSet::new(), numbered: 0, changes: vec![] }
    }

    pub fn take(&mut self, from: C, report: Report) {
        match report {
            Report::Afresh => {
                for node in self.by_node.keys().cloned().collect::<Vec<_>>() {
                    self.remove(from, &node);
                }
            }
            Report::Connected(node, connection, facts) => {
                self.remove(from, &node);
                let line = Line { connection, facts, status: None, restricted: None, number: None };
                self.by_node.entry(node.clone()).or_default().insert(from, line);
                self.in_doubt.insert(node);
            }
            Report::Facts(node, connection, facts) => {
                let Some(line) = self.line(from, &node, connection) else { return };
                line.facts = facts.clone();
                let change = line.number.map(|number| Change::Facts(node, number, facts));
                self.changes.extend(change);
            }
            Report::Status(node, connection, status) => {
                let Some(line) = self.line(from, &node, connection) else { return };
                line.status = Some(Heard(status.clone(), Instant::now()));
                let change = line.number.map(|number| Change::Status(node, number, status));
                self.changes.extend(change);
            }
            Report::Restricted(node, connection, status) => {
                let Some(line) = self.line(from, &node, connection) else { return };
                line.restricted = Some(Heard(status.clone(), Instant::now()));
                let change = line.number.map(|number| Change::Restricted(node, number, status));
                self.changes.extend(change);
            }
            Report::Reading(node, connection, reading) => {
                let number = self.line(from, &node, connection).and_then(|line| line.number);
                self.changes.extend(number.map(|number| Change::Reading(node, number, reading)));
            }
            Report::Disconnected(node, connection) => {
                if self.line(from, &node, connection).is_some() {
                    self.remove(from, &node);
                }
            }
        }
    }

    pub fn in_doubt(&self) -> Vec<NodeName> {
        self.in_doubt.iter().cloned().collect()
    }

    /// The ledger says that `node` was last heard through `collector`.
    pub fn confirm(&mut self, node: NodeName, collector: C) {
        let Some(lines) = self.by_node.get_mut(&node) else { return };
        if lines.get(&collector).is_none_or(|line| line.number.is_some()) {
            return;
        }
        for (&theirs, line) in lines.iter_mut() {
            line.number = (theirs == collector).then_some(self.numbered + 1);
        }
        self.numbered += 1;
        let (Line { connection, facts, status, restricted, .. }, number) =
            (&lines[&collector], self.numbered);
        let (facts, via) = (facts.clone(), (collector, *connection));
        self.changes.push(Change::Connected { node: node.clone(), number, facts, via });
        let status = status.as_ref().map(|heard| heard.now());
        self.changes.extend(status.map(|status| Change::Status(node.clone(), number, status)));
        let restricted = restricted.as_ref().map(|heard| heard.now());
        self.changes.extend(restricted.map(|it| Change::Restricted(node.clone(), number, it)));
        if lines.len() == 1 {
            self.in_doubt.remove(&node);
        }
    }

    fn line(&mut self, from: C, node: &NodeName, connection: u64) -> Option<&mut Line> {
        self.by_node.get_mut(node)?.get_mut(&from).filter(|line| line.connection == connection)
    }

    fn remove(&mut self, from: C, node: &NodeName) {
        let Some(lines) = self.by_node.get_mut(node) else { return };
        if let Some(number) = lines.remove(&from).and_then(|line| line.number) {
            self.changes.push(Change::Disconnected(node.clone(), number));
        }
        if lines.values().all(|line| line.number.is_some()) {
            self.in_doubt.remove(node);
        }
        if lines.is_empty() {
            self.by_node.remove(node);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node() -> NodeName {
        "w1".parse().unwrap()
    }

    fn connected(connection: u64) -> Report {
        let facts = NodeFacts {
            agent_version: "1.0".into(),
            machine: None,
            hardware: "box".into(),
            cores: 4,
            kflops: None,
            full_load: roost_model::Watts::whole(100),
            interfaces: Vec::new(),
            interval: std::time::Duration::from_secs(10),
            hs23: None,
        };
        Report::Connected(node(), connection, facts)
    }

    fn told(lines: &mut Lines<char>) -> Vec<String> {
        let word = |change| match change {
            Change::Connected { number, via: (on, _), .. } => format!("{number} on {on}"),
            Change::Disconnected(_, number) => format!("{number} ends"),
            other => format!("{other:?}"),
        };
        lines.changes.drain(..).map(word).collect()
    }

    #[test]
    fn a_connection_that_the_node_has_left_neither_hides_the_new_one_nor_outlives_it() {
        let mut lines = Lines::new();
        lines.take('b', connected(7));
        lines.take('a', connected(7));
        lines.confirm(node(), 'b');
        lines.confirm(node(), 'b');
        assert_eq!(told(&mut lines), ["1 on b"]);
        lines.take('b', Report::Disconnected(node(), 7));
        assert_eq!(told(&mut lines), ["1 ends"]);
        lines.take('a', Report::Disconnected(node(), 7));
        assert_eq!((told(&mut lines), lines.in_doubt()), (vec![], vec![]));
    }

    #[test]
    fn a_node_that_moves_is_not_lost_when_its_old_collector_notices_or_goes() {
        for goodbye in [Report::Disconnected(node(), 1), Report::Afresh] {
            let mut lines = Lines::new();
            for collector in ['a', 'b'] {
                lines.take(collector, connected(1));
                lines.confirm(node(), collector);
            }
            lines.take('a', goodbye);
            assert_eq!(told(&mut lines), ["1 on a", "2 on b"]);
            assert_eq!(lines.in_doubt(), []);
            lines.take('b', Report::Afresh);
            assert_eq!(told(&mut lines), ["2 ends"]);
        }
    }
}
