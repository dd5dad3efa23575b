//! What is known of each attempt, apart from its energy.

mod runs;
mod stored;
mod write;

pub(crate) use runs::{places_of, review};
pub(crate) use stored::{Stored, by_row, details, read, select_attempts, unroll};
pub(crate) use write::{Noted, detail, judge, note_metered, reopen, store};
