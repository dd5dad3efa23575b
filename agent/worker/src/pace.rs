//! What a restriction does to the node's draw and to its jobs' speed.

use roost_link::Settings;
use roost_meters::Cap;
use roost_model::power::{ClockCurve, Frequency, GpuRange, Restriction};
use roost_model::{NodeFacts, Restricted, Watts};

/// The node as it is held, against the node left alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    pub restriction: Restriction,
    /// The CPUs' work, and the machine's draw at full load, as shares of those at full clock.
    cpu_speed: f64,
    draw: f64,
    /// Whether those two come from a curve that was measured.
    is_measured: bool,
    gpu_speed: f64,
}

impl Pace {
    pub const FULL: Self = Self {
        restriction: Restriction::NONE,
        cpu_speed: 1.0,
        draw: 1.0,
        is_measured: true,
        gpu_speed: 1.0,
    };

    /// With no `curve`, the guess from the `highest` clock and the watts idle and at full load.
    pub fn new(
        restriction: Restriction,
        curve: Option<&ClockCurve>,
        (highest, idle, full): (Option<Frequency>, Watts, Watts),
        gpus: &[GpuRange],
    ) -> Self {
        let mut pace = Self { restriction, ..Self::FULL };
        if let Some(cap) = restriction.clock {
            let both = highest.filter(|&highest| cap < highest).map(|highest| [cap, highest]);
            // A machine declared to draw nothing still slows down.
            let full = if full.get() > 0.0 { full } else { Watts::whole(1) };
            let guess = both.and_then(|both| ClockCurve::guess(&both, idle, full));
            pace.is_measured = curve.is_some();
            if let Some(curve) = curve.or(guess.as_ref()) {
                pace.cpu_speed = curve.speed(Some(cap)).min(Restricted::MAX_SPEED);
                pace.draw = curve.at(Some(cap)).watts.get() / curve.highest().watts.get();
            }
        }
        // A GPU loses less speed than power, so this errs in its users' favour.
        if let Some(limit) = restriction.gpu_watts {
            let share = |gpu: &GpuRange| limit.get().max(gpu.least.get()) / gpu.default.get();
            pace.gpu_speed = gpus.iter().map(share).fold(1.0, f64::min);
        }
        pace
    }

    /// The share of full speed at which the slowest job runs, unless it is paused.
    pub fn running_speed(&self) -> f64 {
        if self.gpu_speed < 1.0 { self.cpu_speed.min(self.gpu_speed) } else { self.cpu_speed }
    }

    /// The same, with a pause as no speed at all.
    pub fn speed(&self) -> f64 {
        if self.restriction.is_paused { 0.0 } else { self.running_speed() }
    }

    /// The node's figures at this clock, for its machine ad.
    pub fn of_facts(&self, facts: NodeFacts) -> NodeFacts {
        let slowed = |kflops: u64| (kflops as f64 * self.cpu_speed).round() as u64;
        NodeFacts {
            kflops: facts.kflops.map(|(kflops, source)| (slowed(kflops), source)),
            full_load: Watts::new(facts.full_load.get() * self.draw).unwrap_or(facts.full_load),
            ..facts
        }
    }

    /// The same for what the collector says of it.
    pub fn of_settings(&self, settings: Settings) -> Settings {
        Settings { hs23: settings.hs23.map(|hs23| hs23 * self.cpu_speed), ..settings }
    }

    /// What the meters need to know.
    pub fn cap(&self) -> Option<Cap> {
        let Self { draw, is_measured, .. } = *self;
        self.restriction.clock.map(|clock| Cap { clock, draw, is_measured })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_curve_work_and_the_draw_above_idle_fall_with_the_clock() {
        let ghz = |ghz| Frequency::from_ghz(ghz).ok();
        let node = (ghz(3.0), Watts::whole(100), Watts::whole(400));
        let capped = Restriction { clock: ghz(1.5), ..Restriction::NONE };
        let pace = Pace::new(capped, None, node, &[]);
        assert_eq!((pace.speed(), pace.draw, pace.is_measured), (0.5, 0.625, false));
        assert_eq!(
            Pace::new(Restriction { is_paused: true, ..capped }, None, node, &[]).speed(),
            0.0
        );

        let gpu = GpuRange { least: Watts::whole(100), default: Watts::whole(250) };
        let limited = Restriction { gpu_watts: Some(Watts::whole(50)), ..Restriction::NONE };
        let pace = Pace::new(limited, None, node, &[gpu]);
        assert_eq!((pace.speed(), pace.cpu_speed, pace.draw), (0.4, 1.0, 1.0));
    }
}
