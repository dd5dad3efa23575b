//! A node's power meters, load model and calibration.

mod access;
pub mod calibrate;
mod calibration;
mod config;
mod doctor;
mod hardware;
mod load;
mod math;
mod memory;
mod meters;
pub mod probe;
mod reading;
mod source;
mod stopwatch;

pub use access::grant_access;
pub use calibration::{own_calibration, restore_calibration};
pub use config::{MeterConfig, RedfishConfig};
pub use doctor::{check, examine};
pub use hardware::hardware_model;
pub use load::busy_time;
pub use math::LoadCurve;
pub use meters::{Interval, Meters};
pub use source::Kind;
