//! The meters as the agent uses them, on scratch sysfs trees and stand-ins for hardware.

mod access;
mod calibration;
mod clocks;
mod gpus;
mod ipmi;
mod machine;
mod rapl;
mod support;
