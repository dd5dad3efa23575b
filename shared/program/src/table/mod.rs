//! Writes rows as an aligned table, as CSV or as JSON.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use roost_model::Timestamp;
use unicode_width::UnicodeWidthStr;

use crate::{Failure, printable};

/// What `--format` chooses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// A value that knows how each [`Format`] writes it.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Unknown,
    Text(String),
    Count(u64),
    Flag(bool),
    /// Rounded in a table, whole in CSV and JSON.
    Number(f64),
    /// An exact decimal such as `-12.30`, written as it is in every format.
    Decimal(String),
    Time(Timestamp),
}

/// Rows under named columns: the result of every command that reports.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    columns: Vec<&'static str>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(columns: impl Into<Vec<&'static str>>) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    /// Panics unless the row has one cell for each column.
    pub fn push(&mut self, row: impl Into<Vec<Cell>>) {
        let row = row.into();
        assert_eq!(row.len(), self.columns.len(), "a row has one cell for each column");
        self.rows.push(row);
    }

    /// The names, which are also the CSV's header and the JSON's keys.
    pub fn columns(&self) -> &[&'static str] {
        &self.columns
    }

    /// In the order in which they are written.
    pub fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    /// A copy with only these rows, which must exist.
    pub fn part(&self, rows: Range<usize>) -> Self {
        Self { columns: self.columns.clone(), rows: self.rows[rows].to_vec() }
    }

    /// Unknowns come last either way, and equal rows keep their order.
    pub fn sort_by_column(&mut self, column: usize, is_falling: bool) {
        self.rows.sort_by(|a, b| {
            let ((a_number, a_text), (b_number, b_text)) = (a[column].rank(), b[column].rank());
            let order = a_number.total_cmp(&b_number).then(a_text.cmp(b_text));
            let unknowns = (a[column] == Cell::Unknown).cmp(&(b[column] == Cell::Unknown));
            unknowns.then(if is_falling { order.reverse() } else { order })
        });
    }

    /// Writes to standard output. A reader that stops early, as `head` does, is no failure.
    pub fn print(&self, format: Format) -> Result<(), Failure> {
        printed(self.write(format, &mut io::BufWriter::new(io::stdout().lock())))
    }

    /// Writes the whole table, and flushes `out`.
    pub fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Table => self.write_aligned(out)?,
            Format::Csv => self.write_csv(out)?,
            Format::Json => self.write_json(out)?,
        }
        out.flush()
    }

    fn write_aligned(&self, out: &mut impl Write) -> io::Result<()> {
        let mut lines = vec![self.columns.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()];
        lines.extend(self.rows.iter().map(|row| row.iter().map(Cell::for_people).collect()));
        let layout: Vec<(usize, bool)> = (0..self.columns.len())
            .map(|column| {
                let width = lines.iter().map(|line| line[column].width()).max();
                (width.unwrap_or(0), self.rows.iter().any(|row| row[column].is_number()))
            })
            .collect();
        for line in lines {
            let padded = line.iter().zip(&layout).map(|(text, &(width, is_number))| {
                let gap = " ".repeat(width - text.width());
                if is_number { gap + text } else { text.clone() + &gap }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }

    fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        // Through a buffer, because the csv crate's errors hide the kind of an I/O error.
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(&self.columns)?;
        for row in &self.rows {
            csv.write_record(row.iter().map(Cell::for_csv))?;
        }
        out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
    }

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "[")?;
        for (index, row) in self.rows.iter().enumerate() {
            let pairs = self.columns.iter().zip(row);
            let pairs: Vec<String> =
                pairs.map(|(name, cell)| format!("\"{name}\":{}", cell.for_json())).collect();
            write!(out, "{}\n{{{}}}", if index == 0 { "" } else { "," }, pairs.join(","))?;
        }
        writeln!(out, "{}]", if self.rows.is_empty() { "" } else { "\n" })
    }
}

/// Prints `text` on standard output, with no character that would drive a terminal.
pub fn print_text(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    printed(out.write_all(printable::page(text).as_bytes()).and_then(|()| out.flush()))
}

fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

impl Cell {
    /// The value as it displays itself.
    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string())
    }

    fn rank(&self) -> (f64, &str) {
        match self {
            Self::Unknown => (0.0, ""),
            Self::Text(text) => (f64::INFINITY, text),
            Self::Count(count) => (*count as f64, ""),
            Self::Flag(flag) => (u8::from(*flag).into(), ""),
            Self::Number(number) => (*number, ""),
            Self::Decimal(text) => (text.parse().unwrap_or_default(), ""),
            Self::Time(time) => (time.micros() as f64, ""),
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Count(_) | Self::Number(_) | Self::Decimal(_))
    }

    /// The cell as a table shows it: rounded, and with no character that would drive a terminal.
    pub fn for_people(&self) -> String {
        match self {
            Self::Unknown => "-".to_owned(),
            Self::Text(text) => printable::line(text).into_owned(),
            Self::Number(number) => rounded(*number),
            Self::Time(time) => Timestamp::from_seconds(time.seconds()).to_string(),
            Self::Count(_) | Self::Flag(_) | Self::Decimal(_) => self.for_csv(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            Self::Unknown => String::new(),
            // A spreadsheet would run such text as a formula.
            Self::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", printable::line(text))
            }
            Self::Text(text) | Self::Decimal(text) => printable::line(text).into_owned(),
            Self::Count(count) => count.to_string(),
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Time(time) => time.to_string(),
        }
    }

    fn for_json(&self) -> String {
        match self {
            Self::Unknown => "null".to_owned(),
            Self::Text(text) => printable::json(text),
            Self::Time(time) => format!("\"{time}\""),
            Self::Count(_) | Self::Flag(_) | Self::Number(_) | Self::Decimal(_) => self.for_csv(),
        }
    }
}

/// Three decimals, or three significant digits for a number below 0.1.
fn rounded(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    let text = format!("{number:.*}", decimals.clamp(3.0, 12.0) as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Unknown }
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

/// In seconds.
impl From<Duration> for Cell {
    fn from(duration: Duration) -> Self {
        Self::Number(duration.as_micros() as f64 / 1e6)
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: Format) -> String {
        let mut table = Table::new(["user", "kwh"]);
        table.push(["=cmd(\"x\")".into(), 0.000083333.into()]);
        table.push(["\u{1b}[2J".into(), Cell::Unknown]);
        table.push(["ann".into(), 1200.0.into()]);
        let mut out = Vec::new();
        table.write(format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_table_rounds_and_escapes_control_characters() {
        let expected = "user             kwh\n=cmd(\"x\")  0.0000833\n\\u{1b}[2J          -\nann             1200\n";
        assert_eq!(written(Format::Table), expected);
    }

    #[test]
    fn columns_line_up_after_wide_and_combining_characters() {
        let mut table = Table::new(["user", "n"]);
        table.push(["山田太".into(), 1_u64.into()]);
        table.push(["e\u{301}".into(), 2_u64.into()]);
        let mut out = Vec::new();
        table.write(Format::Table, &mut out).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "user    n\n山田太  1\ne\u{301}       2\n");
    }

    #[test]
    fn csv_keeps_a_formula_as_text_and_numbers_whole() {
        let expected = "user,kwh\n\"'=cmd(\"\"x\"\")\",0.000083333\n\\u{1b}[2J,\nann,1200\n";
        assert_eq!(written(Format::Csv), expected);
    }

    #[test]
    fn no_format_passes_on_a_control_or_direction_character() {
        let name = "é\u{202e}a\u{9b}b\r\n\u{2066}שלום\u{7f}";
        let mut table = Table::new(["user"]);
        table.push([name.into()]);
        let written = |format| {
            let mut out = Vec::new();
            table.write(format, &mut out).unwrap();
            String::from_utf8(out).unwrap()
        };
        let escaped = "user\né\\u{202e}a\\u{9b}b\\r\\n\\u{2066}שלום\\u{7f}\n";
        assert_eq!([Format::Table, Format::Csv].map(written), [escaped; 2]);
        let json = written(Format::Json);
        assert!(json.contains(r"é\u202ea\u009bb\r\n\u2066שלום\u007f"), "{json}");
        assert_eq!(json.parse::<serde_json::Value>().unwrap()[0]["user"], name);
    }

    #[test]
    fn json_is_an_array_of_objects_with_nulls() {
        let expected = serde_json::json!([
            {"user": "=cmd(\"x\")", "kwh": 0.000083333},
            {"user": "\u{1b}[2J", "kwh": null},
            {"user": "ann", "kwh": 1200},
        ]);
        assert_eq!(written(Format::Json).parse::<serde_json::Value>().unwrap(), expected);
    }
}
