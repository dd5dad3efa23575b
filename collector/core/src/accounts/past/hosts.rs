//! Gathers the attempts that ran on one machine, however their records spell its name.

use std::collections::BTreeMap;
use std::net::IpAddr;

use roost_model::matching::is_same_host;

use super::Recorded;

impl Recorded {
    /// What all the names of its machine have in common, and those of some others too.
    pub fn host_key(&self) -> String {
        let name = self.node_name().as_str().to_lowercase();
        match name.split_once('.') {
            Some((short, _)) if name.parse::<IpAddr>().is_err() => short.to_owned(),
            _ => name,
        }
    }
}

/// Each machine's attempts. A short name that fits two domains is taken for a third machine.
pub fn by_machine<'a>(attempts: impl IntoIterator<Item = &'a Recorded>) -> Vec<Vec<&'a Recorded>> {
    let mut by_name = BTreeMap::<String, Vec<&Recorded>>::new();
    for one in attempts {
        // With the dot, a name sorts just before those that extend it.
        let name = one.node_name().as_str().trim_end_matches('.').to_lowercase() + ".";
        by_name.entry(name).or_default().push(one);
    }
    let mut machines = BTreeMap::<String, Vec<&Recorded>>::new();
    for (name, attempts) in by_name.into_iter().rev() {
        let short = name.trim_end_matches('.');
        let mut longer = (machines.range_mut(name.clone()..))
            .take_while(|(known, _)| is_same_host(known, short));
        match (longer.next(), longer.next()) {
            (Some((_, machine)), None) => machine.extend(attempts),
            _ => drop(machines.insert(name, attempts)),
        }
    }
    machines.into_values().collect()
}
