//! The arithmetic from readings to watts. Nothing here reads a clock, a file or a socket.

mod correction;
mod counter;
mod curve;
mod estimator;
#[cfg(test)]
mod estimator_tests;
#[cfg(test)]
mod field_data;
mod fit;
mod held;
mod history;
mod lent;
mod line;
mod observation;
mod slowing;
mod typical;

pub use correction::{Pairs, SlowReading};
pub use counter::{Counter, LONG_ENOUGH, Step};
pub use curve::LoadCurve;
pub use estimator::Estimator;
pub use fit::{Errors, Fit};
pub use held::Held;
pub use history::{History, Window};
pub use lent::Lent;
pub use observation::{Observation, RaplReading};
use roost_model::Watts;
pub use roost_model::hardware::Point;
pub use slowing::{ByClock, Cap, Slowing};
pub use typical::Typical;

/// A computed figure as watts: a fit may stray below zero.
pub fn clamped(watts: f64) -> Watts {
    Watts::new(watts.clamp(0.0, Watts::MAX.get())).unwrap_or_default()
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The least and the greatest.
fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)))
}
