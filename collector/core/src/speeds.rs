//! How fast each node is by HEPScore23, and whether the pool ranks its nodes by that or by kflops.

use std::collections::HashMap;

use roost_model::hardware::{CpuName, cpu_and_threads};
use roost_model::{NodeFacts, Pue};

/// A row of the admin's table: the HEPScore23 of a whole machine.
#[derive(Debug, Clone, PartialEq)]
pub struct Score {
    /// A node's hardware model, or a CPU's name.
    pub model: String,
    /// Of all its sockets. One CPU has another score in two sockets, or without its second threads.
    pub threads: u32,
    pub hs23: f64,
}

impl Score {
    /// Three times what the fastest cores score.
    pub const MOST_PER_CORE: f64 = 150.0;
}

/// A figure that cannot be one core's, such as a whole machine's, counts as none.
fn advertised(facts: &NodeFacts) -> Option<f64> {
    facts.hs23.filter(|&hs23| hs23 > 0.0 && hs23 <= Score::MOST_PER_CORE)
}

/// The table of scores, ready to be asked about nodes.
#[derive(Debug, Default)]
pub struct Scores {
    by_model: HashMap<(String, u32), Vec<f64>>,
    /// A hardware model's score and threads, since a pool has few models and many nodes.
    found: HashMap<String, Option<(f64, u32)>>,
}

impl Scores {
    /// Several rows for one model give it their median.
    pub fn new(table: &[Score]) -> Self {
        let mut by_model = HashMap::<_, Vec<f64>>::new();
        for Score { model, threads, hs23 } in table {
            let key = match cpu_and_threads(model) {
                Some(_) => model.clone(),
                None => CpuName::new(model).key(),
            };
            by_model.entry((key, *threads)).or_default().push(*hs23);
        }
        by_model.values_mut().for_each(|scores| scores.sort_by(f64::total_cmp));
        Self { by_model, found: HashMap::new() }
    }

    /// The score of one of the node's cores: by its machine ad, else its hardware model, else its
    /// CPU.
    pub fn of_one_core(&mut self, facts: &NodeFacts) -> Option<f64> {
        let own = advertised(facts);
        if own.is_some() || self.by_model.is_empty() {
            return own;
        }
        let look_up = || {
            let (cpu, threads) = cpu_and_threads(&facts.hardware)?;
            let mut keys = [facts.hardware.clone(), cpu.key()].into_iter();
            let scores = keys.find_map(|key| self.by_model.get(&(key, threads)))?;
            Some(((scores[(scores.len() - 1) / 2] + scores[scores.len() / 2]) / 2.0, threads))
        };
        let (hs23, threads) = (*self.found.entry(facts.hardware.clone()).or_insert_with(look_up))?;
        // HTCondor may count two threads as one core. With still fewer it has a part of the machine.
        Some(hs23 / f64::from(facts.cores.max(threads / 2).max(1)))
    }
}

/// The nodes' work in one unit for the whole pool: HEPScore23 if every worker has a score, and
/// otherwise kflops. The two do not convert, so a ranking never mixes them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Speeds {
    /// One core's score by hardware model and cores, for nodes whose machine ad has none.
    by_model: HashMap<String, HashMap<u32, f64>>,
    scored: usize,
    unscored: usize,
}

impl Speeds {
    /// From the nodes in service, each with [`Scores::of_one_core`]. Those without HTCondor are
    /// given no jobs, so they count only where there is no worker at all.
    pub fn new<'a>(nodes: impl Iterator<Item = (&'a NodeFacts, Option<f64>)> + Clone) -> Self {
        let has_workers = nodes.clone().any(|(facts, _)| facts.machine.is_some());
        let mut speeds = Self::default();
        for (facts, hs23) in nodes {
            if facts.machine.is_some() || !has_workers {
                *if hs23.is_some() { &mut speeds.scored } else { &mut speeds.unscored } += 1;
            }
            if let Some(hs23) = hs23.filter(|_| hs23 != facts.hs23) {
                speeds
                    .by_model
                    .entry(facts.hardware.clone())
                    .or_default()
                    .insert(facts.cores, hs23);
            }
        }
        speeds
    }

    /// Whether the pool's unit is HEPScore23.
    pub fn is_by_hs23(&self) -> bool {
        self.scored > 0 && self.unscored == 0
    }

    /// How many workers it was made from.
    pub fn workers(&self) -> usize {
        self.scored + self.unscored
    }

    /// How many workers keep a pool that has scores from ranking by them.
    pub fn lacking(&self) -> usize {
        if self.scored > 0 { self.unscored } else { 0 }
    }

    /// The HEPScore23 of one of the node's cores, if that is the pool's unit.
    pub fn hs23(&self, facts: &NodeFacts) -> Option<f64> {
        let listed = || self.by_model.get(&facts.hardware)?.get(&facts.cores).copied();
        advertised(facts).or_else(listed).filter(|_| self.is_by_hs23())
    }

    fn of_one_core(&self, facts: &NodeFacts) -> Option<f64> {
        if self.is_by_hs23() { self.hs23(facts) } else { Some(facts.kflops?.0 as f64) }
    }

    /// The work of all the node's cores.
    pub fn work(&self, facts: &NodeFacts) -> Option<f64> {
        Some(self.of_one_core(facts)? * f64::from(facts.cores))
    }

    /// Its work for each watt that the facility spends on it at full load.
    pub fn work_per_facility_watt(&self, facts: &NodeFacts, pue: Pue) -> Option<f64> {
        facts.per_facility_watt(self.of_one_core(facts)?, pue)
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{KflopsSource, Watts};

    use super::*;

    const ROME: &str = "Dell Inc. R6525, AMD EPYC 7452 32-Core Processor, 128 CPUs";

    fn node(hardware: &str, cores: u32, hs23: Option<f64>) -> NodeFacts {
        NodeFacts {
            agent_version: String::new(),
            machine: Some("worker".to_owned()),
            hardware: hardware.to_owned(),
            cores,
            kflops: Some((1000, KflopsSource::Condor)),
            full_load: Watts::whole(400),
            interfaces: Vec::new(),
            interval: std::time::Duration::ZERO,
            hs23,
        }
    }

    fn scores(rows: &[(&str, u32, f64)]) -> Scores {
        let row =
            |&(model, threads, hs23): &(&str, _, _)| Score { model: model.into(), threads, hs23 };
        Scores::new(&rows.iter().map(row).collect::<Vec<_>>())
    }

    #[test]
    fn a_score_comes_from_the_ad_else_the_hardware_model_else_the_cpu() {
        let by_cpu = [("epyc 7452", 128, 1200.0), ("AMD EPYC 7452", 128, 1360.0)];
        let mut table = scores(&by_cpu);
        let each = [128, 64, 8].map(|cores| table.of_one_core(&node(ROME, cores, None)));
        assert_eq!(each, [10.0, 20.0, 20.0].map(Some));
        assert_eq!(table.of_one_core(&node(ROME, 128, Some(14.5))), Some(14.5));
        assert_eq!(table.of_one_core(&node("QEMU, AMD EPYC 7452, 8 CPUs", 8, Some(-1.0))), None);
        let mut table = scores(&[by_cpu[0], (ROME, 128, 1920.0)]);
        assert_eq!(table.of_one_core(&node(ROME, 128, None)), Some(15.0));
    }

    #[test]
    fn the_pool_ranks_by_kflops_until_every_worker_has_a_score() {
        let ratios = |nodes: &[NodeFacts]| {
            let mut table = scores(&[("epyc 7452", 128, 1600.0)]);
            let scored: Vec<_> = nodes.iter().map(|node| (node, table.of_one_core(node))).collect();
            let speeds = Speeds::new(scored.into_iter());
            let ratios = nodes.iter().map(|node| speeds.work_per_facility_watt(node, Pue::ONE));
            (ratios.collect::<Vec<_>>(), speeds.lacking())
        };
        let mut nodes = [node(ROME, 128, None), node("a", 8, Some(25.0)), node("b", 4, None)];
        assert_eq!(ratios(&nodes), (vec![Some(320.0), Some(20.0), Some(10.0)], 1));
        nodes[2].machine = None;
        assert_eq!(ratios(&nodes), (vec![Some(4.0), Some(0.5), None], 0));
    }
}
