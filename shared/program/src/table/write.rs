//! Writes a table in the format that was asked for.

use std::io::{self, Write};

use super::cell::Cell;
use super::layout;
use super::rows::Table;
use crate::{Failure, printable};

/// What `--format` chooses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

impl Table {
    /// Writes to standard output. A reader that stops early, as `head` does, is no failure.
    pub fn print(&self, format: Format) -> Result<(), Failure> {
        printed(self.write(format, &mut io::BufWriter::new(io::stdout().lock())))
    }

    /// Writes the whole table, and flushes `out`.
    pub fn write(&self, format: Format, out: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Table => layout::write(self, out)?,
            Format::Csv | Format::Json => self.write_records(format, out, |give| {
                let mut text = String::new();
                for row in self.rows() {
                    self.record(format, row, &mut text);
                    give(&text);
                }
                Ok(())
            })?,
        }
        out.flush()
    }

    /// Its total as a JSON object, or `null`.
    pub fn total_as_json(&self) -> String {
        let mut text = "null".to_owned();
        if let Some(total) = self.total() {
            self.record(Format::Json, total, &mut text);
        }
        text
    }

    /// Sets `text` to a row under its columns: an object for JSON, or else a line of CSV.
    pub fn record<'a>(
        &self,
        format: Format,
        row: impl IntoIterator<Item = &'a Cell>,
        text: &mut String,
    ) {
        text.clear();
        if format != Format::Json {
            return csv_line(row, text);
        }
        text.push('{');
        for (at, (name, cell)) in self.columns().iter().zip(row).enumerate() {
            text.extend([if at == 0 { "\"" } else { ",\"" }, name, "\":"]);
            cell.push_json(text);
        }
        text.push('}');
    }

    /// Prints CSV or JSON as it comes, with each [`Self::record`] that `each` gives for its rows.
    pub fn print_records(
        &self,
        format: Format,
        each: impl FnOnce(&mut dyn FnMut(&str)) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        printed(self.write_records(format, &mut out, each).and_then(|()| out.flush()))
    }

    fn write_records(
        &self,
        format: Format,
        out: &mut impl Write,
        each: impl FnOnce(&mut dyn FnMut(&str)) -> io::Result<()>,
    ) -> io::Result<()> {
        let (head, between, tail, empty_tail) = match format {
            Format::Json => ("[".to_owned(), ",\n", "\n]\n", "]\n"),
            _ => (self.columns().join(","), "\n", "\n", "\n"),
        };
        let (mut written, mut is_empty) = (out.write_all(head.as_bytes()), true);
        each(&mut |record: &str| {
            let before = if std::mem::take(&mut is_empty) { "\n" } else { between };
            if written.is_ok() {
                written = write!(out, "{before}{record}");
            }
        })?;
        written?;
        out.write_all(if is_empty { empty_tail } else { tail }.as_bytes())
    }
}

/// Appends a line of CSV, without its end.
fn csv_line<'a>(cells: impl IntoIterator<Item = &'a Cell>, text: &mut String) {
    const SOUND: &str = "memory takes all, and text stays UTF-8";
    let (bytes, mut field) = (std::mem::take(text).into_bytes(), String::new());
    let mut csv = csv::WriterBuilder::new().buffer_capacity(512).from_writer(bytes);
    for cell in cells {
        field.clear();
        cell.push_csv(&mut field);
        csv.write_field(&field).expect(SOUND);
    }
    csv.write_record(None::<&[u8]>).expect(SOUND);
    *text = String::from_utf8(csv.into_inner().expect(SOUND)).expect(SOUND);
    text.pop();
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
