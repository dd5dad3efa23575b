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

/// More than any pool has users or machines. A row of cost centres takes over a kilobyte to load.
const MAX_ROWS: usize = 150_000;
/// As many as the largest workload has. A series may have more rows still.
const MAX_JOBS: usize = 500_000;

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
    head: Arc<Head>,
    /// One for each column that the table has.
    values: Vec<Value>,
}

/// What the rows of a sheet share.
#[derive(Debug)]
struct Head {
    file: String,
    /// The names of the columns that were asked for: first those that the table has.
    columns: Vec<&'static str>,
}

impl Sheet {
    /// Reads the table at `path`, which is text or a workbook.
    pub fn read(path: &Path, columns: &[Column]) -> Result<Self, Failure> {
        Self::parse(&path.display().to_string(), files::read_bytes(path)?, columns)
    }

    /// As [`Self::read`], for the `bytes` of a file called `file`.
    pub fn parse(file: &str, bytes: impl AsRef<[u8]>, columns: &[Column]) -> Result<Self, Failure> {
        Self::parse_up_to(MAX_ROWS, (file, bytes), columns)
    }

    /// The same for a table of jobs, which may be longer.
    pub fn parse_jobs(file: &str, bytes: &[u8], columns: &[Column]) -> Result<Self, Failure> {
        Self::parse_up_to(MAX_JOBS, (file, bytes), columns)
    }

    fn parse_up_to(
        most_rows: usize,
        file: (&str, impl AsRef<[u8]>),
        columns: &[Column],
    ) -> Result<Self, Failure> {
        let mut grid = Grid::read(file, most_rows, |line| header::score(line, columns))?;
        Self::of(&mut grid, columns).map_err(|(line, fault)| refusal(&grid.name, line, fault))
    }

    fn of(grid: &mut Grid, columns: &[Column]) -> Result<Self, Fault> {
        let mut places = header::places(&grid.header, columns)?;
        let first = placed(columns, &places).find(|(_, place)| place.cell == 0).map(|it| it.0);
        let texts = placed(columns, &places).filter(|(column, _)| column.kind == Kind::Text);
        let texts: Vec<usize> = texts.map(|(_, place)| place.cell).collect();
        let left_out = rows::keep_data(grid, first, &texts)?;
        if grid.lines.iter().next().is_some_and(|line| rows::take_units(line, columns, &mut places))
        {
            grid.lines.remove(0);
        }
        let Grid { name, header, lines, .. } = &*grid;
        if lines.is_empty() {
            return Err((header.number, "there are no rows below this header".to_owned()));
        }
        let table = placed(columns, &places).map(|(column, at)| Cells::parse(column, at, lines));
        let table: Vec<Cells> = table.collect::<Result<_, _>>()?;
        let mark = common_mark(table.iter().flat_map(|cells| &cells.marks).copied());
        let order = common_order(table.iter().flat_map(|cells| &cells.orders).copied());
        let missing = columns.iter().zip(&places).filter(|(_, place)| place.is_none());
        let all = placed(columns, &places).map(|it| it.0).chain(missing.map(|it| it.0));
        let head = Arc::new(Head { file: name.clone(), columns: all.map(|it| it.name).collect() });
        let row = |line| Row { line, head: head.clone(), values: Vec::with_capacity(table.len()) };
        let mut rows: Vec<Row> = lines.iter().map(|line| row(line.number)).collect();
        for cells in &table {
            for (row, value) in rows.iter_mut().zip(cells.values(mark, order)) {
                row.values.push(value?);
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
            let place = self.head.columns.iter().position(|name| *name == column);
            match place.map(|place| self.values.get(place)) {
                Some(None | Some(Value::Blank)) => None,
                Some(Some(Value::$variant(value))) => Some(value.to_owned()),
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
        refusal(&self.head.file, self.line, fault)
    }
}
