//! How much of a GPU's draw its holders pay, where HTCondor offers one GPU several times over.
//!
//! Jobs on such a GPU take turns on all of it, so whatever it draws above idle is their doing,
//! however few shares they hold. Its idle draw goes by shares, as the machine's goes by cores.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Energy, GpuDraw, Watts};

#[derive(Debug, Clone, Default)]
pub(crate) struct GpuShares {
    /// A name for each share that HTCondor can assign.
    pub offered: Vec<String>,
    /// By each GPU's first name, the least that it has drawn while no attempt held it.
    idle: BTreeMap<String, Watts>,
}

impl GpuShares {
    /// Notes what `gpu` drew over a time in which nobody held it.
    pub(super) fn note_unheld(&mut self, gpu: &GpuDraw, length: Duration) {
        if let Some((name, watts)) = gpu.names.first().zip(gpu.energy.mean_watts(length))
            && self.idle.get(name).is_none_or(|&least| watts < least)
        {
            self.idle.insert(name.clone(), watts);
        }
    }

    /// The part of `energy`, drawn over `length`, that falls to the shares that nobody holds.
    pub(super) fn unheld(
        &self,
        gpu: &GpuDraw,
        held: u128,
        energy: Energy,
        length: Duration,
    ) -> Energy {
        let offered = gpu.shares_in(&self.offered);
        let idle = gpu.names.first().and_then(|name| self.idle.get(name));
        let Some(&idle) = idle.filter(|_| held < offered) else { return Energy::ZERO };
        let idle = energy.min(idle * length);
        Energy::from_microjoules(idle.microjoules() * (offered - held) / offered)
    }
}

impl GpuDraw {
    /// How many of `names` stand for this GPU.
    pub(super) fn shares_in(&self, names: &[String]) -> u128 {
        let is_own = |name: &&String| self.names.iter().any(|own| own.eq_ignore_ascii_case(name));
        names.iter().filter(is_own).count() as u128
    }
}
