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
        let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
        printed(self.write_records(format, &mut out, each).and_then(|()| out.flush()))
    }

    /// The same into `out`, which it does not flush.
    pub fn write_records(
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
                written =
                    [before, record].iter().try_for_each(|text| out.write_all(text.as_bytes()));
            }
        })?;
        written?;
        out.write_all(if is_empty { empty_tail } else { tail }.as_bytes())
    }
}

/// Appends a line of CSV, without its end.
fn csv_line<'a>(cells: impl IntoIterator<Item = &'a Cell>, text: &mut String) {
    for cell in cells {
        cell.push_csv(text);
        text.push(',');
    }
    text.pop();
    // Readers pass over an empty line.
    if text.is_empty() {
        text.push_str("\"\"");
    }
}

/// Prints `text` on standard output, with no character that would drive a terminal.
pub fn print_text(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    printed(out.write_all(printable::page(text).as_bytes()).and_then(|()| out.flush()))
}

/// The same for text that may be too long to hold.
pub fn print_lines(mut text: impl io::BufRead) -> Result<(), Failure> {
    let (mut out, mut line) = (io::BufWriter::with_capacity(1 << 16, io::stdout().lock()), vec![]);
    let mut copy = || {
        while text.read_until(b'\n', &mut line)? > 0 {
            let (words, end) = line.split_at(line.len() - usize::from(line.ends_with(b"\n")));
            out.write_all(printable::page(&String::from_utf8_lossy(words)).as_bytes())?;
            out.write_all(end)?;
            line.clear();
        }
        out.flush()
    };
    printed(copy())
}

fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
