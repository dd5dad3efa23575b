//! The connections of agents and brokers.

mod admission;
pub mod enrolment;
mod session;

pub(crate) use session::Sessions;
