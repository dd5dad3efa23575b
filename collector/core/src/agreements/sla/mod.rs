//! Service-level agreements: their terms, allocation and prices, for the live pool and the simulator.

mod nearly;
mod negotiation;
mod order;
mod profile;
mod quote;
mod resource;
mod risk;
mod workflow;

pub use negotiation::{Deal, Negotiated, PATIENCE, Protocol, Wording, negotiate};
pub use order::{best_weights, in_order};
pub use profile::Profile;
pub use quote::{
    Answer, Booked, Footprint, Hold, MAX_TASKS, Node, Pool, Quote, Request, Reservation, Size,
    Slowing, Task,
};
pub use resource::{Allocation, Booking, Resource};
pub use risk::{Margin, Progress, Risk, risk};
pub use workflow::{Step, Windows, windows};
