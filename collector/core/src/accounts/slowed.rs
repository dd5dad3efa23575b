//! What lower clocks and pauses cost in time, and what the clocks saved in energy.

use std::ops::AddAssign;
use std::time::Duration;

use roost_model::power::ClockCurve;
use roost_model::{Period, Quality, Restricted, Watts};

use super::{Audit, NodePue, Pricing};

/// How a node's jobs were held back over some period.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Delay {
    /// The time under a lower clock or a GPU's lower power limit.
    pub slowed: Duration,
    pub paused: Duration,
    /// How much sooner the same work would have been done without either.
    pub lost: Duration,
}

impl Delay {
    /// Adds up the parts of `stretches` that lie in `period`.
    pub fn of(stretches: &[Restricted], period: Period) -> Self {
        let mut sum = Self::default();
        for stretch in stretches {
            let Some(time) = within(stretch, period).map(Period::length) else { continue };
            *if stretch.restriction.is_paused { &mut sum.paused } else { &mut sum.slowed } += time;
            sum.lost += time.mul_f64((1.0 - stretch.speed).clamp(0.0, 1.0));
        }
        sum
    }
}

fn within(stretch: &Restricted, period: Period) -> Option<Period> {
    Period::new(stretch.start, stretch.end()).overlap(period)
}

/// What lower clocks saved, against doing the same work at the highest clock.
///
/// A clock that a limit needs can take more energy for the same work, so there are two sums, and
/// the saving is their difference.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ClockSaving {
    pub delay: Delay,
    pub saved: Audit,
    pub extra: Audit,
    /// The time under a lower clock whose saving is unknown, for want of a curve.
    pub unknown: Duration,
}

impl ClockSaving {
    /// Adds the part of `stretch` that lies in `period`: time × load × (speed × watts at the
    /// highest clock − watts at its own), at the PUE, price and carbon intensity of that time.
    pub fn add(
        &mut self,
        stretch: &Restricted,
        curve: Option<&ClockCurve>,
        period: Period,
        pue: &NodePue,
        pricing: &Pricing,
    ) {
        let Some(part) = within(stretch, period) else { return };
        *self += Self { delay: Delay::of(&[*stretch], period), ..Self::default() };
        // A pause only puts work off.
        if stretch.restriction.clock.is_none() || stretch.restriction.is_paused {
            return;
        }
        let Some(curve) = curve else {
            self.unknown += part.length();
            return;
        };
        let watts = saved_watts(stretch, curve);
        let sum = if watts >= 0.0 { &mut self.saved } else { &mut self.extra };
        let watts = Watts::new(watts.abs()).unwrap_or(Watts::MAX);
        for (part, factors) in pricing.steady_parts(pue, part) {
            *sum += Audit::term(factors, watts * part.length(), part.length(), Quality::Modelled);
        }
    }
}

/// The node's load is the part of the way from its idle draw to its curve's that it drew.
fn saved_watts(stretch: &Restricted, curve: &ClockCurve) -> f64 {
    let (clock, seconds) = (stretch.restriction.clock, stretch.elapsed.as_secs_f64());
    let (drawn, idle) = (stretch.energy.joules() / seconds, stretch.idle.joules() / seconds);
    let full = curve.at(clock).watts.get();
    let load = if drawn > idle { (drawn - idle) / (full.max(drawn) - idle) } else { 0.0 };
    load * (curve.speed(clock) * curve.highest().watts.get() - full)
}

impl AddAssign for ClockSaving {
    fn add_assign(&mut self, more: Self) {
        self.delay.slowed += more.delay.slowed;
        self.delay.paused += more.delay.paused;
        self.delay.lost += more.delay.lost;
        self.saved += more.saved;
        self.extra += more.extra;
        self.unknown += more.unknown;
    }
}
