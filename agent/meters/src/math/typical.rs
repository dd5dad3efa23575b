//! What is assumed of a machine that no meter has read.

use roost_model::hardware::Estimate;

use super::LoadCurve;

/// Of a power supply, for RAPL with no calibration.
const EFFICIENCY: f64 = 0.9;

#[derive(Debug, Clone, PartialEq)]
pub struct Typical {
    pub curve: LoadCurve,
    /// The watts that RAPL's packages leave out: board, disks, fans and perhaps memory.
    pub rest: f64,
    /// Whether enough is known of the machine to doubt a meter that is far from `curve`.
    pub is_firm: bool,
}

impl Typical {
    /// The rest is what full load leaves once the CPUs have their rated power. At idle, the board
    /// and its disks are about half of the draw, so it is never less than that.
    pub fn new(estimate: &Estimate, rapl_has_memory: bool) -> Self {
        let (idle, full) = (estimate.idle.get(), estimate.full.get());
        let memory = if rapl_has_memory { estimate.memory } else { 0.0 };
        Self {
            curve: LoadCurve::typical(idle, full),
            rest: (full - estimate.rated / EFFICIENCY - memory).max(idle / 2.0),
            is_firm: estimate.is_rated && !estimate.is_virtual,
        }
    }

    /// The machine less its GPUs. The `platform` zone covers the rest as well.
    pub fn beside_rapl(&self, rapl: f64, is_platform: bool) -> f64 {
        rapl / EFFICIENCY + if is_platform { 0.0 } else { self.rest }
    }
}

#[cfg(test)]
mod tests {
    use roost_model::hardware::Description;

    use super::*;

    #[test]
    fn cpus_at_their_rated_power_give_the_estimates_full_load_with_memory_counted_once() {
        let machine = Description { cpu: "2 x EPYC 9655", ..Description::default() };
        let estimate = machine.estimate().unwrap();
        let [without, with] = [false, true].map(|has_memory| Typical::new(&estimate, has_memory));
        assert!((without.beside_rapl(800.0, false) - estimate.full.get()).abs() < 1e-9);
        assert_eq!(with.rest, estimate.idle.get() / 2.0);
        assert!(with.rest < without.rest - 150.0);
    }
}
