//! Refuses a workbook that would not fit in memory, before it is unpacked there.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::error::{Excess, MAX_BYTES, MAX_CELLS, MAX_SHEETS, WorkbookError, damaged};

pub(super) enum Format {
    Xlsx,
    /// With its merged cells, each by the index of its sheet, since calamine does not tell them.
    Ods(Vec<(usize, Merge)>),
}

/// What the sheets of one workbook have taken so far.
#[derive(Default)]
pub(super) struct Budget {
    cells: usize,
    bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, cells: usize, bytes: usize) -> Result<(), WorkbookError> {
        self.cells = self.cells.saturating_add(cells);
        self.bytes = self.bytes.saturating_add(bytes);
        within(self.cells, MAX_CELLS, Excess::Cells)?;
        within(self.bytes, MAX_BYTES, Excess::Bytes)
    }
}

fn within(amount: usize, limit: usize, excess: Excess) -> Result<(), WorkbookError> {
    if amount > limit { Err(WorkbookError::TooLarge(excess)) } else { Ok(()) }
}

pub(super) fn count_sheets(count: usize) -> Result<(), WorkbookError> {
    within(count, MAX_SHEETS, Excess::Sheets)
}

/// Unpacks every part to nowhere, since an archive may lie about their sizes.
pub(super) fn measure(bytes: &[u8]) -> Result<Format, WorkbookError> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let stated = archive.decompressed_size().unwrap_or(0);
    within(stated.try_into().unwrap_or(usize::MAX), MAX_BYTES, Excess::Bytes)?;
    let (mut unpacked, mut contents, mut is_xlsx) = (Budget::default(), Vec::new(), false);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = part.name().map_err(damaged)?.to_lowercase();
        let length = io::copy(&mut part.take(MAX_BYTES as u64 + 1), &mut io::sink());
        unpacked.spend(0, length.map_err(damaged)? as usize)?;
        is_xlsx |= name.ends_with("workbook.xml");
        contents.extend(name.ends_with("content.xml").then_some((index, name == "content.xml")));
    }
    if is_xlsx {
        return Ok(Format::Xlsx);
    }
    let (mut expanded, mut format) = (Budget::default(), Err(WorkbookError::OtherArchive));
    for (index, is_main) in contents {
        let content = BufReader::new(archive.by_index(index).map_err(damaged)?);
        let merges = measure_ods(content, &mut expanded)?;
        if is_main {
            format = Ok(Format::Ods(merges));
        }
    }
    format
}

/// The extent of an .ods sheet so far. One row or cell there can stand for a million alike, and
/// calamine makes them all, and the whole rectangle around them, as it opens the file.
#[derive(Default)]
struct Extent {
    /// Down to the end of the row being read, and how many rows that one stands for.
    rows: usize,
    repeats: usize,
    /// Up to the end of the cell being read, and how many cells that one stands for.
    columns: usize,
    cell_repeats: usize,
    /// The width and the area of the rectangle around the values.
    width: usize,
    area: usize,
}

fn measure_ods(
    content: impl BufRead,
    budget: &mut Budget,
) -> Result<Vec<(usize, Merge)>, WorkbookError> {
    let (mut merges, mut sheets) = (Vec::new(), 0);
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(content), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut sheet, mut laid_out) = (Extent::default(), Budget::default());
    let (mut is_in_row, mut has_value) = (false, false);
    loop {
        buffer.clear();
        let bytes = match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Eof => return Ok(merges),
            Event::Start(tag) => match (tag.name().0, is_in_row) {
                ("table:table" | "table:table-row", true) => {
                    return Err(damaged("a table stands inside a row"));
                }
                ("table:table-row", false) => {
                    sheet.repeats = count(&tag, "table:number-rows-repeated")?;
                    sheet.rows = sheet.rows.saturating_add(sheet.repeats);
                    (sheet.columns, sheet.cell_repeats, is_in_row) = (0, 0, true);
                    0
                }
                ("table:table-cell" | "table:covered-table-cell", _) => {
                    // Empty cells are made too, unless they end their row.
                    laid_out.spend(sheet.cell_repeats / 4, 0)?;
                    sheet.cell_repeats = count(&tag, "table:number-columns-repeated")?;
                    sheet.columns = sheet.columns.saturating_add(sheet.cell_repeats);
                    let attributes = tag.attributes_raw();
                    has_value = ["office:", "calcext:", "table:formula"]
                        .iter()
                        .any(|sign| attributes.contains(sign));
                    if has_value {
                        sheet.width = sheet.width.max(sheet.columns);
                        let area = sheet.width.saturating_mul(sheet.rows.max(1));
                        budget.spend(area - sheet.area, 0)?;
                        sheet.area = area;
                        let below = count(&tag, "table:number-rows-spanned")?.saturating_sub(1);
                        let (top, column) =
                            (sheet.rows - sheet.repeats, sheet.columns - sheet.cell_repeats);
                        let merge = Merge { column, top, bottom: top.saturating_add(below) };
                        merges.extend((below > 0).then_some((sheets, merge)));
                    }
                    attributes.len()
                }
                ("text:s", _) => count(&tag, "text:c")?,
                _ => 1,
            },
            Event::End(tag) => {
                match tag.name().0 {
                    "table:table-row" => (is_in_row, has_value) = (false, false),
                    "table:table" => (sheet, sheets) = (Extent::default(), sheets + 1),
                    _ => {}
                }
                0
            }
            Event::Text(text) => text.len(),
            _ => 4,
        };
        if has_value {
            let copies = sheet.repeats.max(1).saturating_mul(sheet.cell_repeats.max(1));
            budget.spend(0, bytes.saturating_mul(copies))?;
        }
    }
}

fn count(tag: &BytesStart<'_>, attribute: &str) -> Result<usize, WorkbookError> {
    let given = tag.try_get_attribute(attribute).map_err(damaged)?;
    given.map_or(Ok(1), |given| given.value.parse().map_err(damaged))
}

/// A cell that stands for those below it, down to row `bottom`. Rows count from 0.
#[derive(Debug, Clone, Copy)]
pub(super) struct Merge {
    pub column: usize,
    pub top: usize,
    pub bottom: usize,
}
