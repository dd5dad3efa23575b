//! The lines below a header, kept in little more memory than their text.

use crate::grid::{Fault, Line};

/// Twenty columns of a million rows.
const MAX_CELLS: usize = 20_000_000;
/// Of a line, and of a cell that runs over several. Each is taken apart word by word.
pub(crate) const MAX_LINE_BYTES: usize = 1 << 20;
pub(crate) const TOO_LONG: &str = "the row is over 1 MiB; check that the file is a table";
/// In a cell's end: a workbook holds the cell as a number.
const IS_NUMBER: u32 = 1 << 31;

#[derive(Debug, Clone, Copy)]
struct Entry {
    number: u32,
    /// Its first cell's place among the ends.
    first: u32,
    cells: u16,
    is_unclosed: bool,
    opens_quoted: bool,
}

/// Every cell's text, one after the other, and where each ends.
#[derive(Debug)]
pub(crate) struct Lines {
    text: String,
    ends: Vec<u32>,
    entries: Vec<Entry>,
}

/// One of [`Lines`].
#[derive(Clone, Copy)]
pub(crate) struct LineRef<'a> {
    all: &'a Lines,
    entry: Entry,
    pub number: usize,
}

impl Lines {
    /// Leaves out the empty ones, and stops as soon as there are over `most`.
    pub fn collect(lines: impl Iterator<Item = Line>, most: usize) -> Result<Self, Fault> {
        let mut all = Self { text: String::new(), ends: vec![0], entries: Vec::new() };
        for line in lines {
            let Some(last) = line.cells.iter().rposition(|cell| !cell.is_empty()) else { continue };
            if all.entries.len() == most || all.ends.len() + last > MAX_CELLS {
                let fault = format!(
                    "the table has over {most} rows or {MAX_CELLS} cells; keep those that are \
                     needed, or split it"
                );
                return Err((line.number, fault));
            }
            if line.cells.iter().any(|cell| cell.len() > MAX_LINE_BYTES) {
                return Err((line.number, TOO_LONG.to_owned()));
            }
            let Line { is_unclosed, opens_quoted, .. } = line;
            let (number, first) = (line.number as u32, all.ends.len() as u32);
            let cells = u16::try_from(last + 1).unwrap_or(u16::MAX);
            all.entries.push(Entry { number, first, cells, is_unclosed, opens_quoted });
            for cell in &line.cells[..cells.into()] {
                all.text += cell;
                all.ends.push(all.text.len() as u32);
            }
            for &cell in line.numbers.iter().filter(|&&cell| cell < cells.into()) {
                all.ends[first as usize + cell] |= IS_NUMBER;
            }
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn at(&self, index: usize) -> LineRef<'_> {
        self.line(self.entries[index])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = LineRef<'_>> + ExactSizeIterator + Clone {
        self.entries.iter().map(|&entry| self.line(entry))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(LineRef<'_>) -> bool) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.retain(|&entry| keep(self.line(entry)));
        self.entries = entries;
    }

    pub fn remove(&mut self, index: usize) {
        self.entries.remove(index);
    }

    fn line(&self, entry: Entry) -> LineRef<'_> {
        LineRef { all: self, entry, number: entry.number as usize }
    }
}

impl<'a> LineRef<'a> {
    /// Empty beyond its last.
    pub fn cell(self, index: usize) -> &'a str {
        let Some(at) = self.place(index) else { return "" };
        let [start, end] = [at - 1, at].map(|at| (self.all.ends[at] & !IS_NUMBER) as usize);
        &self.all.text[start..end]
    }

    /// Up to its last that is not empty.
    pub fn cells(self) -> impl ExactSizeIterator<Item = &'a str> {
        (0..usize::from(self.entry.cells)).map(move |index| self.cell(index))
    }

    pub fn filled(self) -> impl Iterator<Item = &'a str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// Whether a workbook holds the cell as a number, whose point is always a decimal point.
    pub fn is_number(self, index: usize) -> bool {
        self.place(index).is_some_and(|at| self.all.ends[at] & IS_NUMBER != 0)
    }

    pub fn is_unclosed(self) -> bool {
        self.entry.is_unclosed
    }

    pub fn opens_quoted(self) -> bool {
        self.entry.opens_quoted
    }

    fn place(self, index: usize) -> Option<usize> {
        (index < self.entry.cells.into()).then_some(self.entry.first as usize + index)
    }
}
