//! Carries out the sleep protocol of [`roost_model::power::Sleeper`] on a real machine.

pub mod arm;
mod command;
pub mod doctor;
mod driver;
mod ethtool;
mod inspect;
mod lease;
mod logind;
mod people;
mod ports;
mod systemd;
mod waking;

pub use driver::Driver;
