//! Turns every maker's GPU readings into the draws that jobs can hold.

use roost_model::{Energy, GpuDraw, Watts, apportion};

use super::meter::Slices;
use super::polled::Mean;
use crate::math::{Observation, clamped};

pub fn add(cards: Vec<Mean>, seen: &mut Observation) {
    let all: Vec<String> = cards.iter().flat_map(|card| card.answer.names.clone()).collect();
    for Mean { mut answer, watts, least } in cards {
        // A name that two GPUs claim, such as `OCL0` with two makers' cards, identifies neither.
        answer.names.retain(|name| all.iter().filter(|&other| other == name).count() == 1);
        match (watts, least) {
            (Some(watts), _) => {
                seen.gpus.extend(answer.slices.divide(watts * seen.awake, &answer.names));
            }
            (None, Some(least)) => {
                let others = seen.silent_gpus.map_or(0.0, Watts::get);
                seen.silent_gpus = Some(clamped(others + least.get()));
            }
            (None, None) => {}
        }
    }
}

impl Slices {
    /// A card has one meter, so each slice takes the share of its size. Every part also goes by
    /// the card's own names, so that a job which holds the card holds all of it.
    fn divide(&self, energy: Energy, card: &[String]) -> Vec<GpuDraw> {
        let mut parts: Vec<_> =
            self.devices.iter().map(|(name, size)| (Some(name), *size)).collect();
        let uncut = self.card.max(1).saturating_sub(parts.iter().map(|part| part.1).sum());
        parts.extend((uncut > 0).then_some((None, uncut)));
        let sizes: Vec<u128> = parts.iter().map(|part| part.1.into()).collect();
        let shares = apportion(energy.microjoules(), &sizes).unwrap_or_default();
        let draw = |((name, _), share): ((Option<&String>, u32), u128)| GpuDraw {
            names: name.into_iter().chain(card).cloned().collect(),
            energy: Energy::from_microjoules(share),
        };
        parts.into_iter().zip(shares).map(draw).collect()
    }
}
