//! A table that has been read, and its rows.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use roost_model::Timestamp;
use roost_program::{Failure, files};

use crate::cells::{Cells, Fault, Value};
use crate::header::Header;
use crate::{Column, Decimal, rows, units};

#[derive(Debug)]
pub struct Sheet {
    /// Never empty.
    pub rows: Vec<Row>,
    /// The columns and lines that were left out, as sentences for standard error.
    pub notes: Vec<String>,
    /// The currency that the prices name: an ISO 4217 code, or `$`, `¥` or `kr`.
    pub currency: Option<&'static str>,
    headings: Vec<(&'static str, String)>,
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
    /// Reads the table at `path`. Times that name no zone, and whose heading names none, are in
    /// `zone`.
    pub fn read(path: &Path, columns: &[Column], zone: &TimeZone) -> Result<Self, Failure> {
        Self::parse(&path.display().to_string(), &files::read_any_text(path)?, columns, zone)
    }

    /// As [`Self::read`], for the decoded `text` of a file called `file`.
    pub fn parse(
        file: &str,
        text: &str,
        columns: &[Column],
        zone: &TimeZone,
    ) -> Result<Self, Failure> {
        // A zip archive (.xlsx, .ods), or the older Excel's file as Windows-1252 decodes it.
        if text.starts_with("PK\u{3}\u{4}") || text.starts_with("ÐÏ\u{11}à") {
            let fix = "save the sheet as CSV, and give that file";
            return Err(Failure::bad_input(format!("{file} is a workbook, not text; {fix}")));
        }
        if text.contains('\0') {
            return Err(Failure::bad_input(format!("{file} is not text; save the table as CSV")));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Self::from_text(file.into(), &text, columns, zone)
            .map_err(|(line, fault)| refusal(file, line, fault))
    }

    fn from_text(
        file: Arc<str>,
        text: &str,
        columns: &[Column],
        zone: &TimeZone,
    ) -> Result<Self, Fault> {
        let mut header = Header::find(text, columns)?;
        let (lines, skipped) = rows::data(text, columns, &mut header)?;
        if lines.is_empty() {
            return Err((header.line.number, "there are no rows below this header".to_owned()));
        }
        let mut table = Vec::new();
        for (column, place) in columns.iter().zip(&header.places) {
            table
                .push(place.as_ref().map(|place| Cells::parse(column, place, &lines)).transpose()?);
        }
        let present: Vec<&Cells> = table.iter().flatten().collect();
        let mut rows: Vec<Row> = (lines.iter())
            .map(|line| Row { line: line.number, file: file.clone(), values: Vec::new() })
            .collect();
        let mut currency = None;
        for (column, cells) in columns.iter().zip(&table) {
            let values = match cells {
                Some(cells) => cells.currency(&mut currency).and(cells.values(&present, zone))?,
                None => vec![Value::Blank; rows.len()],
            };
            for (row, value) in rows.iter_mut().zip(values) {
                row.values.push((column.name, value));
            }
        }
        let headings = columns.iter().zip(&header.places).filter_map(|(column, place)| {
            Some((column.name, header.line.cell(place.as_ref()?.cells[0]).to_owned()))
        });
        let notes = notes(&file, &header, &skipped);
        Ok(Self { rows, notes, currency, headings: headings.collect() })
    }

    /// The heading under which a column was found, as it is written.
    pub fn heading(&self, column: &str) -> Option<&str> {
        self.headings.iter().find(|(name, _)| *name == column).map(|(_, heading)| &**heading)
    }

    /// Whether the prices can be in the currency with this ISO 4217 code.
    pub fn could_be_in(&self, code: &str) -> bool {
        self.currency.is_none_or(|named| units::is_same_currency(named, code))
    }
}

fn notes(file: &str, header: &Header, skipped: &[usize]) -> Vec<String> {
    let is_used = |at| header.places.iter().flatten().any(|place| place.cells.contains(&at));
    let unused: Vec<String> = (header.line.cells.iter().enumerate())
        .filter(|(at, heading)| !heading.is_empty() && !is_used(*at))
        .map(|(_, heading)| format!("`{}`", heading.escape_debug()))
        .collect();
    let columns = format!("{file}: columns not used: {}", unused.join(", "));
    let lines =
        skipped.iter().map(|line| format!("{file}, line {line}: left out as a total or a note"));
    (!unused.is_empty()).then_some(columns).into_iter().chain(lines).collect()
}

fn refusal(file: &str, line: usize, fault: impl Display) -> Failure {
    Failure::bad_input(format!("{file}, line {line}: {fault}"))
}

macro_rules! getter {
    ($(#[$doc:meta])* $name:ident, $variant:ident, $kind:ty) => {
        $(#[$doc])*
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
    getter!(time, Time, Timestamp);
    getter!(date, Date, Date);
    getter!(
        /// In seconds since midnight; `24:00` is 86400.
        time_of_day,
        TimeOfDay,
        u32
    );

    /// Bad input in this row, for what only the caller can judge.
    pub fn refuse(&self, fault: impl Display) -> Failure {
        refusal(&self.file, self.line, fault)
    }
}
