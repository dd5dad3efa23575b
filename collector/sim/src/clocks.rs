//! The settings that the pool's own policy would choose for one of each of some machines.

use roost_core::power::{Menu, Step, choose};
use roost_model::power::{ClockCurve, ClockPoint};
pub use roost_sheets::curves::{Curves, Model, read};

/// The settings that keep the most work within `percent` of the draw at the highest ones. `None` is
/// a machine that is switched off.
pub fn limited(curves: &[&ClockCurve], percent: f64) -> Vec<Option<ClockPoint>> {
    let menu = |curve: &&ClockCurve| {
        let on = curve.points().iter().map(|it| Step { watts: it.watts.get(), work: it.work });
        Menu { steps: on.chain([Step { watts: 0.0, work: 0.0 }]).collect(), under: &[0] }
    };
    let full: f64 = curves.iter().map(|curve| curve.highest().watts.get()).sum();
    let picks = choose(&curves.iter().map(menu).collect::<Vec<_>>(), &[full * percent / 100.0]);
    curves.iter().zip(picks).map(|(curve, pick)| curve.points().get(pick).copied()).collect()
}
