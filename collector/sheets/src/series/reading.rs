//! A file on its way to becoming a series. The sibling modules each add a step.

use std::fmt::Display;

use super::choices::{Choices, Quantity};
use super::publishers::Publisher;
use crate::grid::Fault;
use crate::source::Grid;

/// A table, with all that is known of it from outside.
pub(super) struct Reading<'a> {
    pub grid: Grid,
    pub quantity: Quantity<'a>,
    pub choices: &'a Choices,
    pub publisher: &'static Publisher,
}

impl Reading<'_> {
    /// A fault of the whole table.
    pub(super) fn fault(&self, fault: impl Display) -> Fault {
        (self.grid.header.number, fault.to_string())
    }

    pub(super) fn headings(&self) -> impl Iterator<Item = (usize, &str)> {
        let all = self.grid.header.cells.iter().map(String::as_str).enumerate();
        all.filter(|(_, heading)| !heading.is_empty())
    }

    /// Enough of a column's values to tell what it holds.
    pub(super) fn sample(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = self.grid.lines.iter().map(move |line| line.cell(column));
        cells.filter(|cell| !crate::cells::is_blank(cell)).take(300)
    }
}
