//! Chooses the whole-machine reading to go by.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::Watts;
use roost_program::duration;

use super::enclosure::{Coverage, Doubt, Enclosure, LONGEST_MEAN};
use super::polled::Mean;
use crate::math::{Observation, SlowReading};
use crate::{Kind, MeterConfig};

/// A mean over longer than the usual time between samples would carry one job's draw to the next.
pub const SLOW: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Choice {
    trusted: Vec<Kind>,
    enclosure: Enclosure,
    /// From the last interval: the meter that won, and the doubts and slow means among them all.
    chosen: Option<Kind>,
    doubts: BTreeMap<Kind, Doubt>,
    slow: BTreeMap<Kind, Duration>,
}

impl Choice {
    pub fn new(config: &MeterConfig) -> Self {
        let (chosen, doubts, slow) = Default::default();
        let enclosure = Enclosure::new(config.sysfs());
        Self { trusted: config.trust.clone(), enclosure, chosen, doubts, slow }
    }

    /// Gives `seen` the best of the `meters` that is the node's own, and a slow one only if there
    /// is no other. They come best first.
    pub fn choose(&mut self, meters: &[(Kind, Mean)], seen: &mut Observation) {
        let checked = meters.iter().filter(|(kind, _)| !self.trusted.contains(kind));
        let signs: Vec<Coverage> = checked.map(|(_, mean)| mean.answer.coverage).collect();
        self.enclosure.note(seen, &signs);
        self.doubts.clear();
        self.slow.clear();
        for &(kind, ref mean) in meters {
            let own = self.own_reading(kind, mean, seen.awake);
            if let Some((watts, _)) = own.filter(|&(_, over)| over <= SLOW) {
                seen.machine = seen.machine.or(Some((kind, watts * seen.awake)));
                continue;
            }
            if mean.answer.coverage.mean_over > SLOW || self.enclosure.proved(kind).is_some() {
                seen.unfit.push(kind);
            }
            self.slow.extend(own.map(|(_, over)| (kind, over)));
            let usable = own.filter(|&(_, over)| over <= LONGEST_MEAN);
            seen.slow = seen.slow.or(usable.map(|(watts, over)| SlowReading { kind, watts, over }));
        }
        seen.slow = seen.slow.filter(|_| seen.machine.is_none());
        self.chosen = seen.machine.map(|(kind, _)| kind).or(seen.slow.map(|slow| slow.kind));
    }

    /// The node's own watts, and the time that they are a mean over.
    fn own_reading(
        &mut self,
        kind: Kind,
        mean: &Mean,
        awake: Duration,
    ) -> Option<(Watts, Duration)> {
        let coverage = &mean.answer.coverage;
        let is_slow = coverage.mean_over > SLOW;
        // A slow mean is wanted as the meter gave it, so that its changes can be seen.
        let watts = mean.watts.and_then(|held| match is_slow {
            true => mean.answer.watts.clone().ok(),
            false => Some(held),
        })?;
        let doubt = match self.trusted.contains(&kind) {
            true => None,
            false => self.enclosure.doubt(kind, watts, coverage, awake),
        };
        self.doubts.extend(doubt.map(|doubt| (kind, doubt)));
        match doubt {
            None => Some((watts, coverage.mean_over)),
            Some(Doubt::AboveStatistics) => {
                coverage.statistics.and_then(|s| Some((s.mean?, s.over)))
            }
            Some(Doubt::Unexplained) => None,
        }
    }

    pub fn findings(&self, meter: Kind) -> Vec<String> {
        let doubt = self.doubts.get(&meter).map(|doubt| doubt.explain(meter));
        let mean =
            self.slow.get(&meter).map(|&over| format!("a mean over {}", duration::show(over)));
        let standing = match (self.chosen, mean) {
            (Some(chosen), None) if chosen == meter => Some("gives the machine's draw".to_owned()),
            (Some(chosen), Some(mean)) if chosen == meter => {
                Some(format!("gives only {mean}, to which the estimate is corrected"))
            }
            (_, Some(mean)) => Some(format!("passed over: it gives only {mean}")),
            (Some(chosen), None) if chosen < meter && doubt.is_none() => {
                Some(format!("passed over while {} answers", chosen.name()))
            }
            (_, None) => None,
        };
        doubt.into_iter().chain(standing).collect()
    }
}

#[cfg(test)]
mod tests;
