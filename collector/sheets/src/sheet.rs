//! A table that has been read, and its rows.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use jiff::civil::Date;
use roost_program::{Failure, files};

use crate::cells::{Cells, Value};
use crate::column::Kind;
use crate::grid::Fault;
use crate::header::{self, Place};
use crate::numbers::common_mark;
use crate::source::{Grid, listed, refusal};
use crate::times::common_order;
use crate::{Column, Decimal, rows};

/// A table's rows, with each cell read as its column's type.
#[derive(Debug)]
pub struct Sheet {
    /// Never empty.
    pub rows: Vec<Row>,
    /// The columns and lines that were left out, as sentences for standard error.
    pub notes: Vec<String>,
}

/// Its getters give `None` for an empty cell or a missing column, and panic for a column that the
/// caller did not ask for with that kind.
#[derive(Debug)]
pub struct Row {
    pub line: usize,
    file: Arc<str>,
    values: Vec<(&'static str, Value)>,
}

impl Sheet {
    /// Reads the table at `path`, which is text or a workbook.
    pub fn read(path: &Path, columns: &[Column]) -> Result<Self, Failure> {
        Self::parse(&path.display().to_string(), files::read_bytes(path)?, columns)
    }

    /// As [`Self::read`], for the `bytes` of a file called `file`.
    pub fn parse(file: &str, bytes: impl AsRef<[u8]>, columns: &[Column]) -> Result<Self, Failure> {
        let mut grid = Grid::read(file, bytes.as_ref(), |line| header::score(line, columns))?;
        Self::of(&mut grid, columns).map_err(|(line, fault)| refusal(&grid.name, line, fault))
    }

    fn of(grid: &mut Grid, columns: &[Column]) -> Result<Self, Fault> {
        let mut places = header::places(&grid.header, columns)?;
        let first = placed(columns, &places).find(|(_, place)| place.cell == 0).map(|it| it.0);
        let texts = placed(columns, &places).filter(|(column, _)| column.kind == Kind::Text);
        let texts: Vec<usize> = texts.map(|(_, place)| place.cell).collect();
        let left_out = rows::keep_data(grid, first, &texts)?;
        if grid.lines.first().is_some_and(|line| rows::take_units(line, columns, &mut places)) {
            grid.lines.remove(0);
        }
        let Grid { name, header, lines, .. } = &*grid;
        if lines.is_empty() {
            return Err((header.number, "there are no rows below this header".to_owned()));
        }
        let mut table = Vec::new();
        for (column, place) in columns.iter().zip(&places) {
            table.push(place.as_ref().map(|place| Cells::parse(column, place, lines)).transpose()?);
        }
        let mark = common_mark(table.iter().flatten().flat_map(Cells::numbers));
        let order = common_order(table.iter().flatten().flat_map(Cells::times));
        let file = Arc::<str>::from(&**name);
        let mut rows: Vec<Row> = (lines.iter())
            .map(|line| Row { line: line.number, file: file.clone(), values: Vec::new() })
            .collect();
        for (column, cells) in columns.iter().zip(&table) {
            let values = match cells {
                Some(cells) => cells.values(mark, order)?,
                None => vec![Value::Blank; rows.len()],
            };
            for (row, value) in rows.iter_mut().zip(values) {
                row.values.push((column.name, value));
            }
        }
        let notes = unused(grid, &places).into_iter().chain(left_out).collect();
        Ok(Self { rows, notes })
    }
}

/// The columns that were found.
fn placed<'a, 'b>(
    columns: &'a [Column],
    places: &'b [Option<Place>],
) -> impl Iterator<Item = (&'a Column, &'b Place)> {
    columns.iter().zip(places).filter_map(|(column, place)| Some((column, place.as_ref()?)))
}

fn unused(grid: &Grid, places: &[Option<Place>]) -> Option<String> {
    let is_used = |at| places.iter().flatten().any(|place| place.cell == at);
    let headings = grid.header.cells.iter().enumerate();
    let unused = headings.filter(|(at, heading)| !heading.is_empty() && !is_used(*at));
    let unused = listed(unused.map(|(_, heading)| heading.as_str()));
    (!unused.is_empty()).then(|| format!("{}: columns not used: {unused}", grid.name))
}

macro_rules! getter {
    ($name:ident, $variant:ident, $kind:ty) => {
        /// `None` for a blank cell. It panics if no column of this name and kind was asked for.
        pub fn $name(&self, column: &str) -> Option<$kind> {
            match self.values.iter().find(|(name, _)| *name == column) {
                Some((_, Value::Blank)) => None,
                Some((_, Value::$variant(value))) => Some(value.to_owned()),
                _ => panic!("no {} column `{column}` was asked for", stringify!($name)),
            }
        }
    };
}

impl Row {
    getter!(text, Text, String);
    getter!(number, Number, Decimal);
    getter!(date, Date, Date);

    /// Bad input in this row, for what only the caller can judge.
    pub fn refuse(&self, fault: impl Display) -> Failure {
        refusal(&self.file, self.line, fault)
    }
}
