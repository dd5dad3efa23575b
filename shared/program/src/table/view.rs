//! The flags by which a user chooses a table's columns and rows.

use super::cell::Cell;
use super::rows::{Shown, Table};
use super::units;
use crate::Failure;

// What the user asked to see of a table. No doc comment, which clap would take for a command's.
#[derive(Debug, Clone, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Table")]
pub struct View {
    /// Only these columns, by their names in --wide or CSV
    #[arg(id = "view_columns", long = "columns", value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Every column, with the names and units of CSV
    #[arg(id = "view_wide", long = "wide")]
    pub wide: bool,
    /// Put the largest or latest first, or names in their order
    #[arg(id = "view_sort", long = "sort", value_name = "COLUMN")]
    pub sort: Option<String>,
    /// Only the first N rows. The total still counts them all
    #[arg(id = "view_limit", long = "limit", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: Option<u32>,
}

impl View {
    /// Whether none of its flags was given.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The part of `table` that was asked for. Fails if a column is named that it does not have.
    pub fn of(&self, mut table: Table) -> Result<Table, Failure> {
        if let Some(at) = self.sorted_column(&table)? {
            let is_text = table.rows().iter().any(|row| matches!(row[at], Cell::Text(_)));
            table.sort_by_column(at, !is_text);
        }
        if let Some(limit) = self.limit.filter(|&limit| (limit as usize) < table.rows().len()) {
            table = table.part(0..limit as usize);
        }
        if !self.columns.is_empty() {
            let places = self.chosen_columns(&table)?;
            table.select(&places);
        }
        Ok(if self.wide || !self.columns.is_empty() { table.exact() } else { table })
    }

    /// Where the column to sort by is.
    pub fn sorted_column(&self, table: &Table) -> Result<Option<usize>, Failure> {
        self.sort.as_ref().map(|name| place(table, name)).transpose()
    }

    /// Where the columns to give are, in their order.
    pub fn chosen_columns(&self, table: &Table) -> Result<Vec<usize>, Failure> {
        if self.columns.is_empty() {
            return Ok((0..table.columns().len()).collect());
        }
        let places = self.columns.iter().map(|name| place(table, name));
        let mut places = places.collect::<Result<Vec<_>, _>>()?;
        let mut seen = std::collections::BTreeSet::new();
        places.retain(|&at| seen.insert(at));
        Ok(places)
    }
}

/// Takes a column's own name, or its heading in a terminal.
fn place(table: &Table, name: &str) -> Result<usize, Failure> {
    let name = name.trim().to_lowercase().replace('-', "_");
    let brief = match &table.shown {
        Shown::Brief(brief) => brief.as_slice(),
        _ => &[],
    };
    let mut names = brief.iter().map(|&(name, _)| name).chain(table.columns().iter().copied());
    let is_headed = |own| units::heading(own) == name || units::longer_heading(own) == name;
    let headed = names.find_map(|own| table.position(own).filter(|_| is_headed(own)));
    table.position(&name).or(headed).ok_or_else(|| {
        let (name, all) = (name.escape_debug(), table.columns().join(", "));
        Failure::bad_input(format!("there is no column `{name}`: give one of {all}"))
    })
}
