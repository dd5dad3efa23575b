//! What the driver is told.

use roost_model::power::{ClockCurve, Offer, RestrictionOrder};

pub enum Event {
    Order(RestrictionOrder),
    /// The collector's curve for this model.
    Curve(Option<ClockCurve>),
    Offer(Offer),
    Tick,
    Stop,
}
