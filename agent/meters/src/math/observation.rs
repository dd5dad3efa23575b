//! What the meters gave for one interval.

use std::time::Duration;

use roost_model::{Energy, GpuDraw, Watts};

use super::SlowReading;
use crate::Kind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RaplReading {
    pub energy: Energy,
    /// It is `psys`, which covers the board as well.
    pub platform: bool,
    /// The counters stand still, so `energy` says nothing of the draw.
    pub stuck: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub awake: Duration,
    pub busy: Duration,
    /// The machine slept meanwhile.
    pub suspended: bool,
    pub load: f64,
    /// The best whole-machine meter that has a reading.
    pub machine: Option<(Kind, Energy)>,
    /// The best that has only a slow mean, where no other has a reading.
    pub slow: Option<SlowReading>,
    /// Meters that have turned out slow, or an enclosure's. What they taught is wrong.
    pub unfit: Vec<Kind>,
    pub rapl: Option<RaplReading>,
    pub gpus: Vec<GpuDraw>,
    /// The least that the GPUs which have stopped answering were seen to draw.
    pub silent_gpus: Option<Watts>,
}

impl Observation {
    /// The chosen meter's reading, slow or not.
    pub fn whole_machine(&self) -> Option<(Kind, Energy)> {
        self.machine.or(self.slow.map(|slow| (slow.kind, slow.watts * self.awake)))
    }

    pub fn gpu_energy(&self) -> Energy {
        self.gpus.iter().map(|gpu| gpu.energy).sum()
    }

    pub fn moving_rapl(&self) -> Option<RaplReading> {
        self.rapl.filter(|rapl| !rapl.stuck)
    }

    pub fn watts(&self, energy: Energy) -> f64 {
        energy.mean_watts(self.awake).map_or(0.0, Watts::get)
    }
}
