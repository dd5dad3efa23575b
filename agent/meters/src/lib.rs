//! A node's power meters, load model and calibration.
//!
//! The way in is [`Meters`]: it finds the meters that a [`MeterConfig`] allows, and gives the
//! node's draw over each [`Interval`]. `source` reads the hardware, with one file for each
//! [`Kind`] of meter, and `math` turns the readings into watts.
//!
//! To add a meter:
//! 1. Copy `source/command.rs`, the smallest. It has a `search`, and implements the `Meter` trait
//!    of `source/meter.rs`.
//! 2. Name it in `kind.rs` and list it in `Kind::METERS`. Call its `search` from
//!    `Sources::search` in `source/mod.rs`.
//! 3. Put its settings, if it has any, in [`MeterConfig`], and a test in `tests/meters`.

mod access;
pub mod calibrate;
mod calibration;
pub mod clocks;
mod config;
mod doctor;
pub mod estimate;
mod hardware;
mod interval;
mod kind;
mod lending;
mod load;
mod math;
mod memory;
mod meters;
pub mod probe;
mod reading;
mod source;
mod stopwatch;
mod sysfs;

pub use access::grant_access;
pub use calibration::{own_calibration, restore_calibration};
pub use config::{MeterConfig, RedfishConfig};
pub use doctor::{check, examine};
pub use hardware::hardware_model;
pub use interval::Interval;
pub use kind::Kind;
pub use load::busy_time;
pub use math::{Cap, LoadCurve};
pub use meters::Meters;
