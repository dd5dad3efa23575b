//! What the admin declares a machine to draw, and which part of that an attempt is charged.

use roost_model::{Quality, Split, Watts};
use serde::{Deserialize, Serialize};

/// A machine's declared draw and size, by which imported attempts are charged.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// The whole machine's, with its GPUs.
    pub watts: Watts,
    /// Without them, the attempts that ran side by side divide the machine.
    pub cores: Option<u32>,
    pub gpus: Option<Gpus>,
    pub split: Split,
    /// The watts are the estimate for its hardware, and not the admin's own figure.
    #[serde(default)]
    pub is_estimated: bool,
}

/// A machine's GPUs: how many it has, and what one is declared to draw.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Gpus {
    /// Never zero.
    pub count: u32,
    pub each: Watts,
}

impl Gpus {
    /// What all of them draw together.
    pub fn watts(&self) -> f64 {
        self.each.get() * f64::from(self.count)
    }
}

impl Draw {
    /// A machine of which only the draw is known.
    pub fn new(watts: Watts) -> Self {
        Self { watts, cores: None, gpus: None, split: Split::Share, is_estimated: false }
    }

    /// How the energy that is charged by it is known.
    pub(super) fn quality(self) -> Quality {
        if self.is_estimated { Quality::Modelled } else { Quality::Declared }
    }

    /// The watts of all its GPUs, and those of the rest of it.
    pub(super) fn parts(&self) -> (f64, f64) {
        let gpus = self.gpus.map_or(0.0, |gpus| gpus.watts()).min(self.watts.get());
        (gpus, self.watts.get() - gpus)
    }

    /// The share of an attempt that holds so many of the machine's `all` cores and of its GPUs.
    pub(super) fn share(&self, cores: u32, all: u32, gpus: u32) -> Watts {
        let ((of_gpus, rest), all) = (self.parts(), all.max(1));
        let part = |watts: f64, held: u32, all| watts * f64::from(held.min(all)) / f64::from(all);
        let of_gpus = self.gpus.map_or(0.0, |own| part(of_gpus, gpus, own.count.max(1)));
        Watts::new(part(rest, cores, all) + of_gpus).unwrap_or(self.watts)
    }

    /// `first`, which keeps its figures, with the GPUs of `later` if it has none and they agree.
    pub(super) fn merged(first: Option<Self>, later: Option<Self>) -> Option<Self> {
        match first.zip(later) {
            Some((first, later)) if first == Self { gpus: None, ..later } => Some(later),
            _ => first.or(later),
        }
    }
}
