//! Which nodes a command is about.

use std::collections::HashSet;

use roost_core::{GroupName, NodePattern};
use roost_program::Failure;
use roost_store::{Ledger, Node};

#[derive(Debug, clap::Args)]
#[group(id = "targets")]
pub struct Targets {
    /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
    #[arg(value_name = "NODE-OR-GLOB")]
    nodes: Vec<NodePattern>,
    /// The nodes of a group, as `roost group` keeps them
    #[arg(long, value_name = "GROUP")]
    group: Vec<GroupName>,
}

impl Targets {
    /// In order of name, and all if none is named. What names no node is an error, since the rest
    /// of a command with a slip in it should not be carried out either.
    pub(crate) fn find(&self, ledger: &Ledger) -> Result<Vec<Node>, Failure> {
        let mut nodes = ledger.nodes()?;
        if self.nodes.is_empty() && self.group.is_empty() {
            return Ok(nodes);
        }
        let book = ledger.pue_book()?;
        let is_in = |node: &Node, group| book.groups().of(&node.name).contains(group);
        let known: HashSet<_> = nodes.iter().map(|node| &node.name).collect();
        for part in self.nodes.iter().flat_map(NodePattern::parts) {
            let lost = match known.iter().any(|name| part.matches(name)) {
                false => Some(part.to_string()),
                true if part.has_wildcards() => None,
                true => {
                    part.names()?.iter().find(|name| !known.contains(name)).map(ToString::to_string)
                }
            };
            if let Some(lost) = lost {
                return Err(Failure::bad_input(format!(
                    "no node matches {lost}: see `roost nodes`"
                )));
            }
        }
        if let Some(lost) = self.group.iter().find(|group| !nodes.iter().any(|n| is_in(n, *group)))
        {
            let fix = "see `roost group list`";
            return Err(Failure::bad_input(format!("no node is in group {lost}: {fix}")));
        }
        nodes.retain(|node| {
            self.nodes.iter().any(|pattern| pattern.matches(&node.name))
                || self.group.iter().any(|group| is_in(node, group))
        });
        Ok(nodes)
    }
}
