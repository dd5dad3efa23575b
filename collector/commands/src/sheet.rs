//! Builds a table from rows whose cells carry their columns' names.

use roost_program::table::{Cell, Table};

pub(super) type Row = Vec<(&'static str, Cell)>;

/// The columns are those of `blank`, so that a table with no rows has them too.
pub(super) fn table(blank: &Row, rows: impl IntoIterator<Item = Row>) -> Table {
    let mut table = Table::new(blank.iter().map(|&(name, _)| name).collect::<Vec<_>>());
    rows.into_iter().for_each(|row| table.push(cells(row)));
    table
}

/// For people: without the columns of detail that say nothing in this table.
pub(super) fn abridged(table: &Table) -> Table {
    const BY_QUALITY: [&str; 4] =
        ["measured_joules", "calibrated_joules", "modelled_joules", "declared_joules"];
    let any = |name: &str, is: fn(&Cell) -> bool| {
        let at = table.columns().iter().position(|&column| column == name);
        at.is_some_and(|at| table.rows().iter().any(|row| is(&row[at])))
    };
    let is_known = |name: &str| any(name, |cell| *cell != Cell::Unknown);
    let is_above_zero = |name: &str| any(name, |cell| matches!(cell, Cell::Number(n) if *n > 0.0));
    let is_mixed = BY_QUALITY.iter().filter(|name| is_above_zero(name)).count() > 1;
    let says_something = |name: &str| match name {
        "cost" | "pool_cost" | "currency" => is_known("currency"),
        "co2e_kg" | "pool_co2e_kg" | "group" | "slot" | "checkpoint" | "note" => is_known(name),
        "no_price_kwh" | "pool_no_price_kwh" => is_known("currency") && is_above_zero(name),
        "no_carbon_kwh" => is_known("co2e_kg") && is_above_zero(name),
        "pool_no_carbon_kwh" => is_known("pool_co2e_kg") && is_above_zero(name),
        "double_charged_joules" | "gpu_joules" | "wasted_unknown_seconds" => is_above_zero(name),
        _ if BY_QUALITY.contains(&name) => is_mixed && is_above_zero(name),
        _ => true,
    };
    let is_kept = |&(at, name): &(usize, &'static str)| at == 0 || says_something(name);
    let (places, names): (Vec<usize>, Vec<_>) =
        table.columns().iter().copied().enumerate().filter(is_kept).unzip();
    let mut abridged = Table::new(names);
    for row in table.rows() {
        abridged.push(places.iter().map(|&at| row[at].clone()).collect::<Vec<_>>());
    }
    abridged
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
