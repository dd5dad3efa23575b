//! Carries out the sleep protocol of [`roost_model::power::Sleeper`] on a real machine.

mod activity;
pub mod arm;
mod command;
mod config;
pub mod doctor;
mod driver;
mod ethtool;
mod inspect;
mod lease;
mod logind;
mod people;
mod ports;
mod rest;
mod systemd;
mod waking;

pub use activity::{Activity, LoadWatch};
pub use config::SleepConfig;
pub use driver::Driver;
pub use rest::{Absence, Rest, RestRequests, rest_channel};
