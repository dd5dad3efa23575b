//! Reads Excel's workbooks.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};

use super::error::{WorkbookError, damaged};
use super::size::{Budget, Merge};
use super::tab::{Rows, Tab, visible};

/// Stands for a formula that the program which wrote the workbook never worked out.
const UNCALCULATED: &str = "#UNCALCULATED!";

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn tabs(bytes: &[u8]) -> Result<Vec<Tab>, WorkbookError> {
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut tabs, mut budget) = (Vec::new(), Budget::default());
    for (_, name) in visible(book.sheets_metadata())? {
        let mut rows = values(&mut book, &name, &mut budget)?;
        add_formats(&mut book, &name, &mut rows, &mut budget)?;
        let merges = book.merge_cells_by_sheet_name(&name).map_err(damaged)?;
        let merges = merges.iter().map(|merge| Merge {
            column: merge.start.1 as usize,
            top: merge.start.0 as usize,
            bottom: merge.end.0 as usize,
        });
        tabs.push(rows.into_tab(name, merges.collect()));
    }
    Ok(tabs)
}

/// Cell by cell, since a range would fill in all that lies between two far cells.
fn values(book: &mut Book<'_>, name: &str, budget: &mut Budget) -> Result<Rows, WorkbookError> {
    let (mut cells, mut rows) =
        (book.worksheet_cells_reader(name).map_err(damaged)?, Rows::default());
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        let value = match Data::from(cell.value) {
            Data::Empty if cell.formula.is_some() => Data::String(UNCALCULATED.into()),
            value => value,
        };
        rows.put((cell.pos.0 as usize, cell.pos.1 as usize), &value, budget)?;
    }
    Ok(rows)
}

fn add_formats(
    book: &mut Book<'_>,
    name: &str,
    rows: &mut Rows,
    budget: &mut Budget,
) -> Result<(), WorkbookError> {
    let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
    let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
    let formats: Vec<_> = formats.map(|format| Format::parse(&format?.format_code)).collect();
    if formats.iter().all(Option::is_none) {
        return Ok(());
    }
    while let Some((row, column, style)) = cells.next_style_id().map_err(damaged)? {
        let (line, column) = (rows.0.get_mut(&(row as usize)), column as usize);
        let line = line.filter(|line| line.numbers.contains(&column));
        if let (Some(line), Some(Format { before, width, after })) = (line, &formats[style]) {
            budget.spend(0, before.len() + width + after.len())?;
            let number = &line.cells[column];
            let width = if number.starts_with('-') { 0 } else { *width };
            let shown = format!("{before}{number:0>width$}{after}");
            line.cells[column] = shown.trim().to_owned();
        }
    }
    Ok(())
}

/// What a number's format adds to its meaning: the zeros of a code such as `00420`, or the words
/// of `0.0 "kW"`. How it rounds is left aside.
struct Format {
    before: String,
    width: usize,
    after: String,
}

impl Format {
    /// The longest that Excel takes.
    const MAX_CODE_CHARS: usize = 255;

    fn parse(code: &str) -> Option<Self> {
        let code =
            code.split(';').next().filter(|code| code.chars().count() <= Self::MAX_CODE_CHARS)?;
        let (mut before, mut digits, mut after) = (String::new(), String::new(), String::new());
        let code = code.replace("General", "0");
        let mut chars = code.chars();
        while let Some(c) = chars.next() {
            let words = if digits.is_empty() { &mut before } else { &mut after };
            match c {
                '"' => words.extend(chars.by_ref().take_while(|&c| c != '"')),
                '\\' => words.extend(chars.next()),
                ' ' | '-' => words.push(c),
                '[' => _ = chars.find(|&c| c == ']'),
                '_' | '*' => _ = chars.next(),
                '0' | '#' | '?' | '.' | ',' if after.is_empty() => digits.push(c),
                // A date, a percentage, a fraction or the like.
                _ => return None,
            }
        }
        let width = if digits.chars().all(|c| c == '0') { digits.len() } else { 0 };
        let has_words = before.chars().chain(after.chars()).any(char::is_alphabetic);
        // A last comma shows thousands, so the words are not the value's unit.
        if digits.is_empty() || digits.ends_with(',') {
            return None;
        }
        match has_words {
            true => Some(Self { before, width, after }),
            false => {
                (width > 1).then(|| Self { before: String::new(), width, after: String::new() })
            }
        }
    }
}
