//! Tells the rows of data from the units, comments, totals and footnotes around them.

use crate::Column;
use crate::cells::{Fault, is_spreadsheet_error};
use crate::column::Kind;
use crate::grid::{self, Line};
use crate::header::Header;
use crate::units::words;
use crate::written_time::WrittenTime;

const TOTALS: [&str; 12] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "average",
    "mean",
    "summe",
    "gesamt",
    "totaal",
    "totale",
    "somme",
];

/// The rows of data below `header`, and the numbers of the lines that were totals or footnotes.
pub(crate) fn data(
    text: &str,
    columns: &[Column],
    header: &mut Header,
) -> Result<(Vec<Line>, Vec<usize>), Fault> {
    let below = grid::lines(text, header.separator).filter(|line| line.number > header.line.number);
    let is_empty = |line: &Line| line.filled().all(|cell| cell.chars().all(|c| "-–=".contains(c)));
    let mut lines: Vec<Line> = below
        .filter(|line| !is_empty(line) && !is_comment(line))
        .filter(|line| !line.filled().eq(header.line.filled()))
        .collect();
    if let Some(line) = lines.iter().find(|line| line.is_unclosed) {
        return Err((line.number, "a quote (\") opens here and is never closed".to_owned()));
    }
    if lines.first().is_some_and(|line| take_units(line, columns, header)) {
        lines.remove(0);
    }
    let mut skipped = Vec::new();
    while let Some(line) = lines.pop_if(|line| is_footnote(line)) {
        skipped.push(line.number);
    }
    let totals = lines.extract_if(.., |line| is_total(line, columns, header));
    skipped.extend(totals.map(|line| line.number));
    skipped.sort_unstable();
    let width = header.line.cells.len();
    if let Some(line) = lines.iter().find(|l| l.cells.iter().skip(width).any(|c| !c.is_empty())) {
        let fault = format!(
            "the row has more cells than the header's {width}; put quotes around a value that \
             has `{}` in it",
            header.separator.escape_debug()
        );
        return Err((line.number, fault));
    }
    Ok((lines, skipped))
}

/// Takes the units from a second header row, if `line` is one.
fn take_units(line: &Line, columns: &[Column], header: &mut Header) -> bool {
    let mut places = header.places.clone();
    let mut names_a_unit = false;
    for (column, place) in columns.iter().zip(&mut places) {
        let Some(place) = place else { continue };
        let words = words(line.cell(place.cells[0]));
        let unit = match column.kind {
            _ if words.is_empty() => continue,
            Kind::Number(measure) => measure.unit(&words),
            _ => None,
        };
        let Some(unit) = unit else { return false };
        place.unit = unit.or(place.unit);
        names_a_unit = true;
    }
    if names_a_unit {
        header.places = places;
    }
    names_a_unit
}

/// A remark, or a rule of hashes. A row that opens with a spreadsheet's error is still data.
fn is_comment(line: &Line) -> bool {
    let is_rule = line.filled().flat_map(str::chars).all(|c| c == '#');
    line.cell(0).starts_with('#') && (is_rule || !is_spreadsheet_error(line.cell(0)))
}

/// Words alone in a row, such as `Source: the 2026 inventory`.
fn is_footnote(line: &Line) -> bool {
    let is_prose = |cell: &str| {
        cell.contains(' ')
            && !cell.starts_with(char::is_numeric)
            && WrittenTime::parse(cell).is_none()
    };
    line.filled().count() == 1 && line.filled().all(is_prose)
}

/// A row labelled as a total. With other text beside the label, it is somebody named `total`.
fn is_total(line: &Line, columns: &[Column], header: &Header) -> bool {
    let is_label = |cell: &str| TOTALS.contains(&&*words(cell).join(" ").to_lowercase());
    let texts = columns.iter().zip(&header.places).filter(|(column, _)| column.kind == Kind::Text);
    let mut texts = texts.filter_map(|(_, place)| Some(line.cell(place.as_ref()?.cells[0])));
    line.filled().next().is_some_and(is_label)
        && texts.all(|cell| cell.is_empty() || is_label(cell))
}
