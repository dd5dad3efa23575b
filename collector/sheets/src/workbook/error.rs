//! Why a workbook cannot be read.

use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub(crate) enum WorkbookError {
    #[error("is an .xls workbook, or has a password; save it as .xlsx, .ods or CSV, with none")]
    OldOrLocked,
    #[error("is a zip archive, but no .xlsx or .ods workbook; unpack it, or save the sheet as CSV")]
    OtherArchive,
    #[error("cannot be read as a workbook ({0}); save it again, or save the sheet as CSV")]
    Damaged(String),
    #[error("{0}; put the table alone in a new workbook, or save its sheet as CSV")]
    TooLarge(Excess),
}

pub(super) fn damaged(cause: impl Display) -> WorkbookError {
    WorkbookError::Damaged(cause.to_string().escape_debug().take(200).collect())
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Excess {
    #[error("unpacks to over {} MiB", MAX_BYTES >> 20)]
    Bytes,
    #[error("has over {MAX_CELLS} cells, counting the empty ones between the others")]
    Cells,
    #[error("has over {MAX_SHEETS} sheets")]
    Sheets,
}

/// A year of quarter-hours in twenty columns is 30 MiB of XML, and 700,000 cells.
pub(super) const MAX_BYTES: usize = 128 << 20;

pub(super) const MAX_CELLS: usize = 2_000_000;

pub(super) const MAX_SHEETS: usize = 100;
