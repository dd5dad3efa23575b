//! A table's columns, rows and total.

use std::ops::Range;

use jiff::tz::TimeZone;
use roost_model::Decimal;

use super::cell::Cell;

/// More than any amount has.
const SUM_PLACES: i32 = 12;

/// Which columns a terminal shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Shown {
    /// All that hold a value, in units for people.
    #[default]
    Known,
    /// These, in units for people, each with whether it may be dropped to make room.
    Brief(Vec<(&'static str, bool)>),
    /// All, under their own names and in their own units, however wide.
    Exact,
}

/// Rows under named columns: the result of every command that reports.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    columns: Vec<&'static str>,
    rows: Vec<Vec<Cell>>,
    total: Option<Vec<Cell>>,
    /// The rows that were cut off, which the total still counts.
    pub(super) left_out: usize,
    pub(super) shown: Shown,
    /// `None` for this machine's.
    pub(super) zone: Option<TimeZone>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(columns: impl Into<Vec<&'static str>>) -> Self {
        Self { columns: columns.into(), ..Self::default() }
    }

    /// Panics unless the row has one cell for each column.
    pub fn push(&mut self, row: impl Into<Vec<Cell>>) {
        let row = self.checked(row.into());
        self.rows.push(row);
    }

    fn checked(&self, row: Vec<Cell>) -> Vec<Cell> {
        assert_eq!(row.len(), self.columns.len(), "a row has one cell for each column");
        row
    }

    /// Names the few columns that a terminal shows, in their order and parted by spaces.
    ///
    /// One that ends in `?` is dropped if there is no room, the last first. One that the table
    /// lacks, or that holds no value, is passed over.
    pub fn brief(mut self, names: &'static str) -> Self {
        let named = |name: &'static str| (name.trim_end_matches('?'), name.ends_with('?'));
        self.shown = Shown::Brief(names.split_whitespace().map(named).collect());
        self
    }

    /// Has a terminal show every column under its own name and in its own unit, however wide.
    pub fn exact(self) -> Self {
        Self { shown: Shown::Exact, ..self }
    }

    /// Has a terminal show its times in `zone`, unless it has a zone already.
    pub fn in_zone(mut self, zone: TimeZone) -> Self {
        self.zone.get_or_insert(zone);
        self
    }

    /// Gives it a total, which a terminal shows last and the API beside the rows. CSV has none.
    pub fn with_total(mut self, row: impl Into<Vec<Cell>>) -> Self {
        self.total = Some(self.checked(row.into()));
        self
    }

    /// Gives it a total that sums the named columns, where it has them. Decimals add up exactly.
    pub fn summing(self, names: &str) -> Self {
        let sum = |(at, name): (usize, &&str)| {
            let mut cells = self.rows.iter().map(|row| &row[at]).filter(|&it| *it != Cell::Unknown);
            match *name {
                "currency" => cells.next().cloned().into(),
                _ if names.split_whitespace().any(|summed| summed == *name) => sum(cells),
                _ => Cell::Unknown,
            }
        };
        let total: Vec<Cell> = self.columns.iter().enumerate().map(sum).collect();
        self.with_total(total)
    }

    /// The names, which are also the CSV's header and the JSON's keys.
    pub fn columns(&self) -> &[&'static str] {
        &self.columns
    }

    /// Where the column of that name is.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|&column| column == name)
    }

    /// In the order in which they are written.
    pub fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    /// The total of all its rows, those that were cut off included.
    pub fn total(&self) -> Option<&[Cell]> {
        self.total.as_deref()
    }

    /// A copy with only these rows, which must exist.
    pub fn part(&self, rows: Range<usize>) -> Self {
        Self {
            columns: self.columns.clone(),
            left_out: self.left_out + self.rows.len() - rows.len(),
            rows: self.rows[rows].to_vec(),
            total: self.total.clone(),
            shown: self.shown.clone(),
            zone: self.zone.clone(),
        }
    }

    /// Keeps the rows that have each of these words in some text, in any letter case. The total goes,
    /// since it was of them all.
    pub fn search(&mut self, words: &str) {
        self.total = None;
        self.rows.retain(|row| has_words(row, words));
    }

    /// Says that its rows were taken from so many, which its total counts.
    pub fn out_of(self, all: usize) -> Self {
        Self { left_out: all.saturating_sub(self.rows.len()), ..self }
    }

    /// Keeps only the columns at these places, in this order.
    pub(super) fn select(&mut self, places: &[usize]) {
        self.columns = places.iter().map(|&at| self.columns[at]).collect();
        for row in self.rows.iter_mut().chain(&mut self.total) {
            *row = places.iter().map(|&at| row[at].clone()).collect();
        }
    }

    /// Unknowns come last either way, and equal rows keep their order.
    pub fn sort_by_column(&mut self, column: usize, is_falling: bool) {
        self.rows.sort_by_cached_key(|row| row[column].sort_key(is_falling));
    }
}

/// Whether each of these words is in some text of the row, in any letter case.
pub fn has_words<'a>(row: impl IntoIterator<Item = &'a Cell>, words: &str) -> bool {
    let texts = row.into_iter().filter_map(|cell| match cell {
        Cell::Text(text) => Some(text.to_lowercase()),
        _ => None,
    });
    let (texts, words): (Vec<String>, _) = (texts.collect(), words.to_lowercase());
    words.split_whitespace().all(|word| texts.iter().any(|text| text.contains(word)))
}

fn sum<'a>(mut cells: impl Iterator<Item = &'a Cell>) -> Cell {
    let exact = |text: &str| Decimal::parse(text)?.rounded(SUM_PLACES);
    let places = |text: &str| text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
    let add = |sum: Cell, cell: &Cell| match (&sum, cell) {
        (Cell::Count(a), Cell::Count(b)) => Some(Cell::Count(a + b)),
        (Cell::Number(a), Cell::Number(b)) => Some(Cell::Number(a + b)),
        (Cell::Decimal(a), Cell::Decimal(b)) => {
            let (sum, places) = (exact(a)?.checked_add(exact(b)?)?, places(a).max(places(b)));
            let sum = Decimal::new(sum, -SUM_PLACES).rounded(places as i32)?;
            Some(Cell::Decimal(Decimal::fixed(sum, places)))
        }
        _ => None,
    };
    cells.next().and_then(|first| cells.try_fold(first.clone(), add)).into()
}
