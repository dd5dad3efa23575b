//! The policy modules of both parties to an agreement, one to a file.

mod account;
mod booking;
mod deadline;
mod demand;
mod settings;
mod settlement;
mod surcharge;
mod workflow;

pub use account::{Account, Fulfilment};
pub use booking::{Booking, Market};
pub use deadline::{Deadlines, NAME as DEADLINE};
pub use demand::{Lot, waiting};
pub use settings::Settings;
pub use settlement::Finished;
pub use surcharge::{Surcharge, Surcharges};
