//! The pool's policy for deadlines ([`Deadlines`]), and what follows from agreed terms: bookings,
//! demand for sleeping nodes, and settlement.
//!
//! Add a new policy to [`roost_terms::policy`], unless it needs facts from the ledger.

mod account;
mod booking;
mod deadline;
mod demand;
mod settings;
mod settlement;
mod workflow;

pub use crate::accounts::{Surcharge, Surcharges};
pub use account::{Account, Fulfilment};
pub use booking::{Booking, Market};
pub use deadline::{Deadlines, NAME as DEADLINE};
pub use demand::{Lot, waiting};
pub use settings::Settings;
pub use settlement::Finished;
