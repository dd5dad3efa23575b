//! What both parties to an agreement need: money, terms, agreements, voting and policies. It has no I/O.

pub mod agreement;
mod calendar;
mod decimal;
mod money;
pub mod policy;
mod rate;
pub mod sla;
mod text;
mod week;

pub use calendar::{Calendar, Month, NamedPeriod, When};
pub use money::{Currency, Money};
pub use rate::{Amount, Carbon, Cash, Co2e, Cost, Intensity, Price, Rate, Rated, Unit};
pub use week::{Band, Week};
