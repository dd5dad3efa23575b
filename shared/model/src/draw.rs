//! What a node drew over one interval, and how that is known.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Energy;

/// How a figure is known, strongest first: the weakest of several is their maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Quality {
    /// A whole-machine meter.
    Measured,
    /// Part meters or load, fitted to this machine or to others of its model.
    Calibrated,
    /// An uncalibrated estimate.
    Modelled,
    /// A constant from the admin.
    Declared,
}

crate::named!(Quality {
    Measured = "measured",
    Calibrated = "calibrated",
    Modelled = "modelled",
    Declared = "declared",
});

/// The meters' verdict on one interval in which the node was awake.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// The whole machine, GPUs included.
    pub total: Energy,
    /// What the machine would have drawn with nothing to do, less the GPUs in `gpus`.
    pub idle: Energy,
    pub gpus: Vec<GpuDraw>,
    pub quality: Quality,
    pub inputs: Inputs,
}

/// The draw of one GPU, or of one MIG slice of it, over an interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GpuDraw {
    /// Every name under which HTCondor may assign it. The first identifies it.
    pub names: Vec<String>,
    pub energy: Energy,
}

/// The raw readings behind a [`Draw`]. `None` is no reading.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The name of the source that decided the draw, such as `redfish`, `rapl` or `model`.
    pub meter: String,
    /// The length of the interval that the readings cover.
    pub interval: Duration,
    /// The CPU time used by the whole machine.
    pub busy: Duration,
    /// A whole-machine meter's reading.
    pub machine: Option<Energy>,
    pub rapl: Option<Energy>,
    pub gpus: Option<Energy>,
}

impl Inputs {
    const ASLEEP: &str = "asleep";

    pub(crate) fn asleep(interval: Duration) -> Self {
        Self { meter: Self::ASLEEP.to_owned(), interval, ..Self::default() }
    }

    /// Whether these stand for an interval in which the node was not running, so read nothing.
    pub fn is_asleep(&self) -> bool {
        self.meter == Self::ASLEEP
    }
}
