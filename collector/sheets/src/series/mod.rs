//! Reads prices and carbon intensities through time, as markets, suppliers and grids give them out.
//!
//! Such files share no headings, so each column is known by the words in its heading and by what
//! its cells hold. What a file leaves open is taken from [`Choices`], or refused with the flag that
//! settles it.

mod choices;
mod filters;
mod point;
mod publishers;
mod reading;
mod stamps;
mod time_columns;
mod time_headings;
mod value_columns;
mod values;

use std::fmt::Display;
use std::path::Path;

use jiff::tz::TimeZone;
use roost_program::{Failure, files};

use crate::grid::{Fault, Line};
use crate::source::{Grid, Score, refusal};
use crate::times::Hint;
use crate::{Column, rows};
use publishers::Publisher;
use reading::Reading;
use stamps::Times;
use time_headings::TimeHeading;

pub use crate::times::Order;
pub use choices::{Choices, Emissions, Filter, Quantity, Stamps, zone};
pub use point::Point;

/// Nineteen years of five minutes each.
const MAX_ROWS: usize = 2_000_000;

/// A file's prices or intensities, and how its times and units were read.
#[derive(Debug)]
pub struct Series {
    /// In the file's order. At least one has a value.
    pub points: Vec<Point>,
    pub stamps: Stamps,
    /// The zone of the times that named none themselves.
    pub zone: TimeZone,
    /// That of the values.
    pub heading: String,
    /// The currency that the prices name: an ISO 4217 code, or `$`, `¥` or `kr`.
    pub currency: Option<&'static str>,
    /// How the file was read, as sentences for standard error.
    pub notes: Vec<String>,
    name: String,
}

impl Series {
    /// Reads the table at `path`. Times whose zone nothing tells are in `site`.
    pub fn read(
        path: &Path,
        quantity: Quantity<'_>,
        choices: &Choices,
        site: &TimeZone,
    ) -> Result<Self, Failure> {
        Self::parse(&path.display().to_string(), files::read_bytes(path)?, quantity, choices, site)
    }

    /// As [`Self::read`], for the `bytes` of a file called `file`.
    pub fn parse(
        file: &str,
        bytes: impl AsRef<[u8]>,
        quantity: Quantity<'_>,
        choices: &Choices,
        site: &TimeZone,
    ) -> Result<Self, Failure> {
        let grid = Grid::read((file, bytes), MAX_ROWS, |line| score(line, quantity, choices))?;
        let (name, publisher) = (grid.name.clone(), Publisher::of(&grid.header));
        let series = Reading { grid, quantity, choices, publisher }.series(site);
        series.map_err(|(line, fault)| refusal(&name, line, fault))
    }

    /// Bad input in this row, for what only the caller can judge.
    pub fn refuse(&self, point: &Point, fault: impl Display) -> Failure {
        refusal(&self.name, point.line(), fault)
    }
}

impl Reading<'_> {
    fn series(mut self, site: &TimeZone) -> Result<Series, Fault> {
        let mut notes = rows::keep_data(&mut self.grid, Some(&Column::date("start")), &[])?;
        self.join_second_header();
        if self.grid.lines.is_empty() {
            return Err(self.fault("there are no rows below this header"));
        }
        self.keep_chosen_rows()?;
        let columns = self.time_columns()?;
        let times = self.written_times(&columns, site)?;
        // Both at once, so that one more try is enough.
        let (areas, column) = (self.refuse_several_areas(&times), self.value_column());
        let column = match (areas, column) {
            (Err((line, areas)), Err((_, column))) => {
                Err((line, format!("{areas}. Also, {column}")))
            }
            (areas, column) => areas.and(column),
        }?;
        let values = self.values(column)?;
        let mut points = times.points(&values.numbers, self.choices.prefix)?;
        points.retain(|point| point.value().is_some() || !self.publisher.pads_rows);
        let heading = self.grid.header.cell(column).to_owned();
        if points.iter().all(|point| point.value().is_none()) {
            return Err(self.fault(format!("no row has a value for `{}`", heading.escape_debug())));
        }
        let source = format!("{} are from `{}`", self.quantity.plural(), heading.escape_debug());
        let Times { stamps, zone, note, .. } = times;
        let said = [Some(source), self.publisher.note(), values.note, note];
        let (name, currency) = (self.grid.name, values.currency);
        notes.extend(said.into_iter().flatten().map(|note| format!("{name}: {note}")));
        Ok(Series { points, stamps, zone, heading, currency, notes, name })
    }

    /// A row of words below the header, such as units, adds to the headings.
    fn join_second_header(&mut self) {
        let Grid { header, lines, .. } = &mut self.grid;
        let is_data = |cell: &str| {
            cell.starts_with(char::is_numeric) || time_columns::start_of(cell).is_some()
        };
        let Some(second) = lines.iter().next().filter(|line| !line.filled().any(is_data)) else {
            return;
        };
        for (heading, below) in header.cells.iter_mut().zip(second.cells()) {
            let is_of_use = TimeHeading::parse(heading).is_none() || Hint::parse(below).is_some();
            if !below.is_empty() && is_of_use {
                *heading = format!("{heading} [{below}]").trim_start().to_owned();
            }
        }
        lines.remove(0);
    }
}

/// A header has a time and a value. Of two that have, the wider is no title.
fn score(line: &Line, quantity: Quantity<'_>, choices: &Choices) -> Score {
    let has_time = line.filled().any(|cell| TimeHeading::parse(cell).is_some());
    let is_chosen = |cell: &str| choices.column.as_ref().is_some_and(|it| filters::is_in(it, cell));
    // A line that was not split is one cell, which can read as both.
    let mut others = line.filled().filter(|cell| TimeHeading::parse(cell).is_none());
    let has_value = others.any(|cell| quantity.is_named_by(cell) || is_chosen(cell));
    let width = if has_time { 1 + line.filled().count() } else { usize::from(has_value) };
    (has_time && has_value, width)
}
