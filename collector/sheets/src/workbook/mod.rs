//! Reads the sheets of an .xlsx or .ods workbook as lines of cells.

mod error;
mod size;
mod tab;
mod xlsx;

use std::io::Cursor;

use calamine::{Ods, Reader};

use error::damaged;
use size::{Budget, Format, Merge};
use tab::{Rows, visible};

pub(crate) use error::WorkbookError;
pub(crate) use tab::Tab;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Excel 97, and of any workbook with a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// Whether a file with this beginning is for a spreadsheet program, and is not text.
pub fn is_workbook(head: &[u8]) -> bool {
    head.starts_with(ZIP) || head.starts_with(COMPOUND_FILE)
}

/// The sheets that are not hidden.
pub(crate) fn tabs(bytes: &[u8]) -> Result<Vec<Tab>, WorkbookError> {
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(WorkbookError::OldOrLocked);
    }
    match size::measure(bytes)? {
        Format::Xlsx => xlsx::tabs(bytes),
        Format::Ods(merges) => ods_tabs(bytes, &merges),
    }
}

/// `merges` come with the index of their sheet.
fn ods_tabs(bytes: &[u8], merges: &[(usize, Merge)]) -> Result<Vec<Tab>, WorkbookError> {
    let mut book = Ods::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut tabs, mut budget) = (Vec::new(), Budget::default());
    for (index, name) in visible(book.sheets_metadata())? {
        let range = book.worksheet_range(&name).map_err(damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        let mut rows = Rows::default();
        for (row, column, value) in range.used_cells() {
            rows.put((top as usize + row, left as usize + column), value, &mut budget)?;
        }
        let own = merges.iter().filter(|(sheet, _)| *sheet == index).map(|&(_, merge)| merge);
        tabs.push(rows.into_tab(name, own.collect()));
    }
    Ok(tabs)
}
