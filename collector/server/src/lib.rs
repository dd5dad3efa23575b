//! The collector: enrols agents, stores what they report, and defines the reports made from it.

mod accounts;
mod agreements;
mod collector;
mod config;
mod daemon;
mod http;
mod leader;
mod links;
pub mod power;
mod writer;

pub use agreements::AgreementOptions;
pub use collector::Collector;
pub use config::{Options, power_options};
pub use daemon::{command, main};
pub use http::{ProxySettings, WebSettings};
