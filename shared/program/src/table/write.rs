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
            Format::Csv => self.write_csv(out)?,
            Format::Json => self.write_json(out)?,
        }
        out.flush()
    }

    /// Its total as a JSON object, or `null`.
    pub fn total_as_json(&self) -> String {
        self.total().map_or_else(|| "null".to_owned(), |total| self.object(total))
    }

    fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        // Through a buffer, because the csv crate's errors hide the kind of an I/O error.
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(self.columns())?;
        for row in self.rows() {
            csv.write_record(row.iter().map(Cell::for_csv))?;
        }
        out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
    }

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "[")?;
        for (index, row) in self.rows().iter().enumerate() {
            write!(out, "{}\n{}", if index == 0 { "" } else { "," }, self.object(row))?;
        }
        writeln!(out, "{}]", if self.rows().is_empty() { "" } else { "\n" })
    }

    fn object(&self, row: &[Cell]) -> String {
        let pairs = self.columns().iter().zip(row);
        let pairs: Vec<String> =
            pairs.map(|(name, cell)| format!("\"{name}\":{}", cell.for_json())).collect();
        format!("{{{}}}", pairs.join(","))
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
