//! Sleeping and waking: the planner's memory, people's orders, and time asleep.

mod asleep;
mod records;
mod requests;
mod starts;

pub use records::PastEvent;
pub use requests::Order;
pub use starts::Counted;
