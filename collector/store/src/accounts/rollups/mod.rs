//! Roll-ups: the totals of settled attempts by day and by month, so that a year is read at once.
//!
//! Every stored roll-up holds exactly the attempts that are marked `rolled`, priced on the terms
//! that it names. One whose terms are no longer the ledger's is passed over, and a change to a
//! rolled attempt deletes those that hold it. Where none stands, totals read the attempts.

mod building;
mod counting;
mod imported;
mod itemised;
mod items;
mod pool;
mod stored;
mod totals;

pub(crate) use counting::{Counting, TURN, forget_imported};
pub use itemised::Needed;
pub(crate) use stored::{pack, reach};
