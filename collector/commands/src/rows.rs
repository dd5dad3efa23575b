//! Builds a table from rows whose cells carry their columns' names.

use roost_program::table::{Cell, Format, Table};
use roost_terms::{Amount, Unit};

/// Cells with the names of their columns. Write one with [`row!`].
pub(crate) type Row = Vec<(&'static str, Cell)>;

/// The columns are those of `blank`, so that a table with no rows has them too.
pub(crate) fn table(blank: &Row, rows: impl IntoIterator<Item = Row>) -> Table {
    let mut table = Table::new(blank.iter().map(|&(name, _)| name).collect::<Vec<_>>());
    rows.into_iter().for_each(|row| table.push(cells(row)));
    table
}

/// Money or kilograms. A table shows two decimals or three significant digits, whichever is more.
pub(crate) fn amount<U: Unit>(amount: Amount<U>, format: Format) -> Cell {
    let mut places = (2..=Amount::<U>::PLACES).take_while(|_| format == Format::Table);
    Cell::Decimal(match places.find(|&places| amount.rounded(places).abs() >= 100) {
        Some(places) => amount.to_places(places),
        None => amount.to_string(),
    })
}

/// The parts one after another. Unlike `concat`, it copies no text.
pub(crate) fn joined<const N: usize>(mut parts: [Row; N]) -> Row {
    let mut row = Row::with_capacity(parts.iter().map(Vec::len).sum());
    for part in &mut parts {
        row.append(part);
    }
    row
}

/// The row without its names.
pub(crate) fn cells(row: Row) -> Vec<Cell> {
    row.into_iter().map(|(_, cell)| cell).collect()
}

/// Writes a [`Row`] as `name: value` pairs.
macro_rules! row {
    ($($name:literal: $value:expr),* $(,)?) => {
        vec![$(($name, roost_program::table::Cell::from($value))),*]
    };
}
pub(crate) use row;

/// Writes a table with a row for each item: `for item in items;`, any `let`s, then the columns as
/// `name: value` pairs.
macro_rules! table_of {
    (
        for $item:pat in $items:expr;
        $(let $local:pat = $local_value:expr;)*
        $($name:literal: $value:expr),* $(,)?
    ) => {{
        let mut table = roost_program::table::Table::new([$($name),*]);
        for $item in $items {
            $(let $local = $local_value;)*
            table.push([$(roost_program::table::Cell::from($value)),*]);
        }
        table
    }};
}
pub(crate) use table_of;
