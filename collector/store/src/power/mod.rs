//! Sleep, limits and clocks: the planner's memory, people's orders, and time asleep or slowed.

mod asleep;
mod controls;
pub(crate) mod curves;
pub(crate) mod limits;
mod records;
mod requests;
pub(crate) mod restricted;
mod starts;

pub use controls::{Controls, LimitReport};
pub use curves::ModelCurve;
pub use records::PastEvent;
pub use requests::Order;
pub use starts::Counted;
