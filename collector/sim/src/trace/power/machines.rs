//! The simulated pool: some kinds of node, whose draw is linear in their busy cores.

use std::sync::Arc;
use std::time::Duration;

use roost_model::Watts;
use roost_model::power::{ClockCurve, ClockPoint, Frequency};

/// The clocks of a node that has no curve, in tenths of its highest.
const GUESSED_CLOCKS: std::ops::RangeInclusive<u32> = 4..=10;

/// Some equal nodes.
#[derive(Debug, Clone)]
pub struct Kind {
    pub nodes: u32,
    pub cores: u32,
    /// Also drawn while a node wakes or goes to sleep.
    pub idle: Watts,
    /// With every core busy, at the highest clock.
    pub full: Watts,
    pub asleep: Watts,
    /// It runs from `full` down. Without one, a lower clock is taken to save no energy.
    pub curve: Option<Arc<ClockCurve>>,
}

/// A whole pool.
#[derive(Debug, Clone)]
pub struct Machines {
    /// At least one.
    pub kinds: Vec<Kind>,
    pub wake_time: Duration,
    pub sleep_time: Duration,
}

impl Machines {
    /// Of all kinds.
    pub fn nodes(&self) -> u64 {
        self.kinds.iter().map(|kind| u64::from(kind.nodes)).sum()
    }

    /// Of all nodes.
    pub fn cores(&self) -> u64 {
        self.kinds.iter().map(|kind| u64::from(kind.nodes) * u64::from(kind.cores)).sum()
    }

    /// The draw with every node in the same state.
    pub fn watts(&self, of_one: impl Fn(&Kind) -> Watts) -> f64 {
        self.kinds.iter().map(|kind| f64::from(kind.nodes) * of_one(kind).get()).sum()
    }
}

impl Kind {
    /// Gives it the shape of a curve that was measured on a machine which idles at `idle`.
    pub fn shape(&mut self, curve: &ClockCurve, idle: Option<Watts>) {
        let top = curve.highest().watts.get();
        let idle = idle.map_or(top * self.idle.get() / self.full.get(), Watts::get);
        let scale = (self.full.get() - self.idle.get()) / (top - idle);
        let point = |point: &ClockPoint| {
            let active = ((point.watts.get() - idle) * scale).max(0.0);
            Some(ClockPoint { watts: Watts::new(self.idle.get() + active).ok()?, ..*point })
        };
        let points = curve.points().iter().map(point).collect::<Option<_>>().filter(|_| top > idle);
        let scaled = points.and_then(|points| ClockCurve::new(points).ok());
        self.curve = scaled.map(Arc::new);
    }

    /// What it truly does at each clock.
    pub(super) fn true_curve(&self) -> ClockCurve {
        let guess = || {
            let clocks = GUESSED_CLOCKS.map(|tenths| Frequency::from_khz(tenths * 300_000));
            ClockCurve::guess(&clocks.collect::<Vec<_>>(), self.idle, self.full)
        };
        self.curve.as_deref().cloned().or_else(guess).expect("a node draws more than 0 W")
    }

    /// What a node adds to the draw for each of its cores, when it is woken and filled.
    pub(super) fn watts_per_core(&self) -> f64 {
        (self.full.get() - self.asleep.get()) / f64::from(self.cores)
    }
}
