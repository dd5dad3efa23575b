//! Writes rows as a table for people, as CSV or as JSON.
//!
//! A command makes a [`Table`] with every column, named for its unit. [`Table::brief`] says which
//! few a terminal shows, and a [`View`] is what the user asked for in their place.

mod cell;
mod layout;
mod rows;
#[cfg(test)]
mod tests;
mod units;
mod view;
mod write;

pub use cell::{Cell, SortKey};
pub use layout::{WIDTH, hanging, paragraph};
pub use rows::{Table, has_words};
pub use units::{duration_for_people, energy_for_people, watts_for_people};
pub use view::View;
pub use write::{Format, print_lines, print_text};
