//! The admin's table of machines, and which of its rows is an attempt's node.

use std::collections::BTreeMap;
use std::net::IpAddr;

use roost_model::matching::is_same_host;
use roost_model::{InvalidValue, NodeName, Pue, Split, Watts};

use super::{Draw, Gpus, Recorded};
use crate::NodePattern;

/// What a row says of its machines.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Machine {
    pub watts: Option<Watts>,
    /// The watts are the estimate for its `cpu`.
    pub is_estimated: bool,
    pub pue: Option<Pue>,
    pub cores: Option<u32>,
    pub gpus: Option<Gpus>,
    pub memory_mib: Option<u32>,
    /// The HEPScore23 of one core.
    pub hs23: Option<f64>,
    /// The row says so, and does not only leave the cell empty.
    pub has_no_gpus: bool,
}

/// A name, an address with or without its port, or a glob. Letter case does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listing {
    Exact(String),
    Glob(NodePattern),
}

impl Listing {
    /// What one cell lists. A range stands for its names, each of them exact.
    pub fn all(text: &str) -> Result<Vec<Self>, InvalidValue> {
        // As HTCondor prints an address: `<10.0.0.1:9618?addrs=…>`.
        let contact = text.strip_prefix('<').and_then(|inner| inner.split(['?', '>']).next());
        let text = contact.unwrap_or(text).to_lowercase();
        if let Ok(address) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Ok(vec![Self::Exact(address.to_string())]);
        }
        if text.parse::<std::net::SocketAddr>().is_ok() {
            return Ok(vec![Self::Exact(text)]);
        }
        let mut all = Vec::new();
        for part in text.parse::<NodePattern>()?.parts() {
            if part.has_wildcards() {
                all.push(Self::Glob(part));
            } else {
                all.extend(part.names()?.iter().map(|name| Self::Exact(name.to_string())));
            }
        }
        Ok(all)
    }
}

/// The machines table: each machine's declared draw, by name or by pattern.
#[derive(Debug, Clone, Default)]
pub struct Machines {
    exact: BTreeMap<String, Machine>,
    /// The most specific first.
    globs: Vec<(NodePattern, Machine)>,
    /// For machines that are not listed, and for the cells that a row leaves empty.
    otherwise: Machine,
}

impl Machines {
    /// An empty table, in which every machine has the figures of `otherwise`.
    pub fn new(otherwise: Machine) -> Self {
        Self { otherwise, ..Self::default() }
    }

    /// Returns false, and keeps the first, if it is already listed with other figures.
    #[must_use]
    pub fn list(&mut self, listing: Listing, machine: Machine) -> bool {
        let pattern = match listing {
            Listing::Exact(name) => return *self.exact.entry(name).or_insert(machine) == machine,
            Listing::Glob(pattern) => pattern,
        };
        if let Some((_, first)) = self.globs.iter().find(|(known, _)| *known == pattern) {
            return *first == machine;
        }
        let at = self.globs.partition_point(|(known, _)| fixed(known) >= fixed(&pattern));
        self.globs.insert(at, (pattern, machine));
        true
    }

    /// An exact match beats a glob, and a name beats an address.
    pub fn of(&self, attempt: &Recorded) -> Machine {
        let name = attempt.node.as_deref().map(str::to_lowercase);
        let address = attempt.address.as_deref().map(str::to_lowercase);
        let short = name.as_deref().filter(|name| name.parse::<IpAddr>().is_err());
        let short = short.and_then(|name| name.split('.').next()).map(str::to_owned);
        let keys = [name.clone(), address, attempt.host_address().map(str::to_lowercase), short];
        let names: Vec<NodeName> = keys.iter().flatten().flat_map(|key| key.parse()).collect();
        let glob = || {
            let mut globs = self.globs.iter();
            globs.find(|(glob, _)| glob.as_str() == "*" || names.iter().any(|n| glob.matches(n)))
        };
        let listed = (keys.iter().flatten().find_map(|key| self.exact.get(key)))
            .or_else(|| self.with_domain(name.as_deref()?))
            .or_else(|| glob().map(|(_, machine)| machine));
        let Some(&listed) = listed else { return self.otherwise };
        let Machine { watts, pue, cores, .. } = self.otherwise;
        let (watts, pue, cores) =
            (listed.watts.or(watts), listed.pue.or(pue), listed.cores.or(cores));
        Machine { watts, pue, cores, ..listed }
    }

    /// The one machine that is listed as `name` and a domain.
    fn with_domain(&self, name: &str) -> Option<&Machine> {
        let mut longer = (self.exact.range(format!("{name}.")..))
            .take_while(|(listed, _)| is_same_host(listed, name) && listed.len() > name.len());
        longer.next().filter(|_| longer.next().is_none()).map(|(_, machine)| machine)
    }
}

impl Machine {
    /// What it is declared to draw, or `None` if its watts are not given.
    pub fn draw(&self, split: Split) -> Option<Draw> {
        let Self { cores, gpus, is_estimated, .. } = *self;
        Some(Draw { watts: self.watts?, cores, gpus, split, is_estimated })
    }
}

/// How specific a glob is, by its literal characters and then its one-character wildcards, so
/// that sorting the table changes nothing.
fn fixed(glob: &NodePattern) -> (usize, usize, usize) {
    let mut parts = glob.as_str().split('[');
    let first = parts.next().unwrap_or_default();
    let after_sets: Vec<&str> =
        parts.map(|part| part.split_once(']').map_or("", |p| p.1)).collect();
    let outside = first.to_owned() + &after_sets.concat();
    let literal = outside.chars().filter(|c| !"*?".contains(*c)).count();
    (literal, after_sets.len(), outside.matches('?').count())
}
