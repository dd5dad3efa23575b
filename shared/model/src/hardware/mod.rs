//! What a machine draws, judged by what it is made of, and the readings that its like can lend it.
//!
//! Start at [`Description::estimate`]. A new CPU is an entry in `cpus.txt`. A change there or in
//! the formula is checked against metered servers by `field_data.rs`, which prints the
//! coefficients to ship.

mod cpu;
mod estimate;
#[cfg(test)]
mod field_data;
mod name;
mod readings;
#[cfg(test)]
mod tests;

pub use cpu::Form;
pub use estimate::{Description, Estimate};
pub use name::{CpuName, cpu_and_threads};
pub use readings::{NodeReadings, Point};
