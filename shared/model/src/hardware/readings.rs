//! A whole-machine meter's readings by load, as a node keeps them and lends them to its like.

use serde::{Deserialize, Serialize};

use crate::{NodeName, Watts};

/// Mean readings over one stretch of time, in watts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// From 0 to 1.
    pub load: f64,
    /// The whole machine.
    pub watts: f64,
    pub rapl: Option<f64>,
    pub gpus: f64,
}

impl Point {
    /// Below this load a machine counts as idle.
    pub const IDLE_LOAD: f64 = 0.025;
    /// The most that a node lends: two for each band.
    pub const MOST_LENT: usize = 24;

    /// The machine less its metered GPUs.
    pub fn host(&self) -> f64 {
        (self.watts - self.gpus).max(0.0)
    }

    /// Idle, 5% and each tenth of full load are one band each.
    pub fn band(&self) -> u8 {
        match self.load {
            ..Self::IDLE_LOAD => 0,
            ..0.075 => 1,
            load => (load * 10.0).round() as u8 + 1,
        }
    }

    /// Whether a running machine could have given it.
    pub fn is_possible(&self) -> bool {
        let mut watts = [self.watts, self.gpus].into_iter().chain(self.rapl);
        (0.0..=1.0).contains(&self.load) && self.watts > 0.0 && watts.all(|w| Watts::new(w).is_ok())
    }
}

/// What one metered node has read at its highest clock.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeReadings {
    pub node: NodeName,
    pub points: Vec<Point>,
}
