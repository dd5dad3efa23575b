//! Finds the enrolled node that HTCondor's records mean by a name or an address.

use std::collections::BTreeMap;
use std::net::IpAddr;

use roost_model::matching::is_same_host;

use crate::Node;

/// The enrolled nodes, by their addresses and by the first part of HTCondor's name for each.
pub(super) struct Directory<'a>(BTreeMap<String, Vec<&'a Node>>);

impl<'a> Directory<'a> {
    pub(super) fn new(nodes: &'a [Node]) -> Self {
        let mut all = BTreeMap::<String, Vec<&Node>>::new();
        for node in nodes {
            let interfaces = node.facts.iter().flat_map(|facts| &facts.interfaces);
            let addresses = interfaces.flat_map(|one| &one.networks).map(|(at, _)| at.to_string());
            for key in addresses.chain([Self::short(Self::machine(node))]) {
                all.entry(key).or_default().push(node);
            }
        }
        Self(all)
    }

    fn machine(node: &Node) -> &str {
        node.facts.as_ref().and_then(|facts| facts.machine.as_deref()).unwrap_or(node.name.as_str())
    }

    fn short(name: &str) -> String {
        name.split('.').next().unwrap_or(name).to_lowercase()
    }

    /// The one node that has this name or address.
    pub(super) fn find(&self, name: &str) -> Option<&'a Node> {
        let is_address = name.parse::<IpAddr>().is_ok();
        let found = self.0.get(&if is_address { name.to_owned() } else { Self::short(name) })?;
        let mut found =
            found.iter().filter(|node| is_address || is_same_host(Self::machine(node), name));
        found.next().copied().filter(|first| found.all(|other| other.id == first.id))
    }
}
