//! Carries out the collector's [`Restriction`](roost_model::power::Restriction)s on a real machine.
//!
//! No part depends on the agent to end one. The clocks are set by a second process, the
//! [`holder`], which puts them back at the order's end or when the agent is gone. A closure and a
//! pause are times in the machine ad, which the startd compares with its own clock.

mod calibrate;
pub mod doctor;
mod driver;
mod event;
mod helper;
pub mod holder;
mod offer;

pub use calibrate::calibrate;
pub use driver::Restrictor;
pub use event::Event;
use helper::{Helper, Route};
