//! `roost-collector`: the daemon that stores what agents report, plans power and serves HTTP.
//!
//! [`main`] is the program, and [`Collector::start`] runs one from its [`Options`]. Agents and
//! brokers come in through `links`, and what they send reaches the ledger through `writer`. The
//! loops are in `accounts`, `power` and `agreements`: start a new one in `collector.rs`.
//!
//! `http` serves every entry of [`roost_commands::ROUTES`], so an API route is added there. A new
//! file of the dashboard is listed in `http/dashboard.rs`.

mod accounts;
mod agreements;
mod collector;
mod config;
mod daemon;
mod http;
mod leader;
mod links;
mod mail;
mod polling;
pub mod power;
mod writer;

pub use agreements::AgreementOptions;
pub use collector::Collector;
pub use config::{Options, power_options};
pub use daemon::{command, main};
pub use http::{ProxySettings, WebSettings};
