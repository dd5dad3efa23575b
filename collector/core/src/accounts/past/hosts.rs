//! Gathers the attempts that ran on one machine, however their records spell its name.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use roost_model::matching::is_same_host;

use super::{Recorded, Site, Standing};
use crate::accounts::{NodePue, Pricing};

impl Recorded {
    /// What all the names of its machine have in common, and those of some others too.
    pub fn host_key(&self) -> String {
        let mut name = self.node_name().as_str().to_lowercase();
        if let Some(dot) = name.find('.').filter(|_| name.parse::<IpAddr>().is_err()) {
            name.truncate(dot);
        }
        name
    }

    /// Whether it held fewer cores than its machine is declared to have.
    pub fn has_part_of_machine(&self) -> bool {
        let all = self.draw.and_then(|draw| draw.cores);
        self.depends_on_others() && all > Some(self.cores.unwrap_or(1))
    }
}

/// One machine of HTCondor's files, with the attempts that ran on it.
#[derive(Debug)]
pub struct Host<'a> {
    pub site: Site,
    pub attempts: Vec<&'a Recorded>,
}

impl Host<'_> {
    /// Whether an attempt had only a part of it. If no host of the files is shared, their summed
    /// runs are [taken to have been alone](Recorded::assume_alone).
    pub fn is_shared(&self) -> bool {
        self.attempts.iter().any(|one| one.shares_machine(&self.site))
    }
}

/// The machines on which `attempts` ran, with no PUE but those that the attempts declare.
pub fn hosts(attempts: &[Recorded], pricing: Arc<Pricing>) -> impl Iterator<Item = Host<'_>> {
    let ran = attempts.iter().filter(|one| one.standing == Standing::Ran && one.attempts() > 0);
    by_machine(ran).into_iter().map(move |attempts| {
        let (node, all) = (attempts[0].node_name(), attempts.iter().copied());
        let site = Site::new(node, NodePue::default(), pricing.clone(), all);
        Host { site, attempts }
    })
}

/// Each machine's attempts. A short name that fits two domains is taken for a third machine.
pub fn by_machine<'a>(attempts: impl IntoIterator<Item = &'a Recorded>) -> Vec<Vec<&'a Recorded>> {
    let attempts = Vec::from_iter(attempts);
    let is_alike = |a: &&Recorded, b: &&Recorded| a.node == b.node && a.address == b.address;
    if attempts.chunk_by(is_alike).count() == 1 {
        return vec![attempts];
    }
    let mut by_name = BTreeMap::<String, Vec<&Recorded>>::new();
    for alike in attempts.chunk_by(is_alike) {
        // With the dot, a name sorts just before those that extend it.
        let name = alike[0].node_name().as_str().trim_end_matches('.').to_lowercase() + ".";
        by_name.entry(name).or_default().extend_from_slice(alike);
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
