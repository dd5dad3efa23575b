//! The experiments in Yarmolenko's slides on SLA-aware systems (2008), each over many seeds.

mod estimates;
mod interval;
mod negotiation;
mod ordering;
mod trials;

use super::SimulationError;
pub use interval::Interval;
pub use trials::{Finding, Measure, Scale};

/// With fewer, an interval says little.
pub const FEWEST_SEEDS: u32 = 5;

/// One of the published experiments that the simulator repeats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Experiment {
    Ordering,
    Negotiation,
    Estimates,
}

roost_model::named!(Experiment {
    Ordering = "ordering",
    Negotiation = "negotiation",
    Estimates = "estimates",
});

impl Experiment {
    /// Simulates it over many seeds. An error in any simulation fails the whole.
    pub fn run(self, scale: Scale) -> Result<Vec<Finding>, SimulationError> {
        match self {
            Self::Ordering => ordering::run(scale),
            Self::Negotiation => negotiation::run(scale),
            Self::Estimates => estimates::run(scale),
        }
    }

    /// The published result that it tests, as a sentence for the report.
    pub fn claim(self) -> &'static str {
        match self {
            Self::Ordering => "Ordering by two parameters beats one, and three beat two.",
            Self::Negotiation => {
                "Expressive terms improve negotiation, in one round and in several."
            }
            Self::Estimates => {
                "Estimates give 20% better utilisation than maxima, and 3 to 7% of agreements fail."
            }
        }
    }
}
