//! Sleeping and waking: the planner's memory, people's orders, and time asleep.

mod asleep;
mod records;
mod requests;

pub use records::PastEvent;
pub use requests::Order;
