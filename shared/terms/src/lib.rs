//! What both parties to an agreement need. Nothing here reads a clock, a file or a socket.
//!
//! The parties are the broker on a submit host, and the collector for the pool.
//!
//! - [`agreement`] has the record ([`agreement::Submission`]), and the
//!   [`agreement::Negotiation`] in which the parties vote on each change to it.
//! - [`policy`] has the voters. Its page says how to add a policy.
//! - [`sla`] reads a deadline's terms ([`sla::Terms`]) and prices them ([`sla::PriceList`]).
//! - [`Money`], [`Rate`], [`Week`] and [`Calendar`] are the sums, tariffs and dates in which
//!   agreements and bills are stated.

pub mod agreement;
mod calendar;
mod money;
pub mod policy;
mod rate;
pub mod sla;
mod week;

pub use calendar::{Calendar, Month, NamedPeriod, When};
pub use money::{Currency, Money};
pub use rate::{Amount, Carbon, Cash, Co2e, Cost, Intensity, Price, Rate, Rated, Unit};
pub use week::{Band, Week, WeeklyHours};
