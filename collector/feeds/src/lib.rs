//! Fetches prices and carbon intensities from ENTSO-E, Energy-Charts, NESO and Electricity Maps.
//!
//! [`Request::source`] checks what an admin asks for. A [`Client`] then fetches a period once, and
//! [`poll`] brings a followed feed up to date. Each service is one file in `services/`, which
//! builds its requests and reads its answers. An answer is taken whole or not at all.

mod client;
mod fault;
mod http;
mod poll;
mod request;
mod services;
mod token;
mod xml;

pub use client::Client;
pub use poll::poll;
pub use request::Request;
