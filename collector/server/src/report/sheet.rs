//! Builds a table from rows whose cells carry their columns' names.

use roost_program::table::{Cell, Table};

pub(super) type Row = Vec<(&'static str, Cell)>;

/// The columns are those of `blank`, so that a table with no rows has them too.
pub(super) fn table(blank: &Row, rows: impl IntoIterator<Item = Row>) -> Table {
    let mut table = Table::new(blank.iter().map(|&(name, _)| name).collect::<Vec<_>>());
    rows.into_iter().for_each(|row| table.push(cells(row)));
    table
}

pub(super) fn cells(row: Row) -> Vec<Cell> {
    row.into_iter().map(|(_, cell)| cell).collect()
}

/// Writes a [`Row`] as `name: value` pairs.
macro_rules! row {
    ($($name:literal: $value:expr),* $(,)?) => {
        vec![$(($name, roost_program::table::Cell::from($value))),*]
    };
}
pub(super) use row;
