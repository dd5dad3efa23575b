//! Tells the rows of data from the units, comments, totals and footnotes around them.

use crate::Column;
use crate::cells::is_spreadsheet_error;
use crate::column::Kind;
use crate::grid::Fault;
use crate::header::Place;
use crate::lines::LineRef;
use crate::source::Grid;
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

/// Lines that are left out are named up to this many.
const MAX_NOTES: usize = 100;

/// What a line is that opens with `#`.
enum Hashed {
    Data,
    Remark,
    /// A comment with cells, which may have been a row.
    Disabled,
    Doubtful,
}

/// Leaves only the rows of data in `grid`, and gives notes on the others. `first` is the column in
/// the first cell, if that is used, and `texts` are the cells of the columns of text.
pub(crate) fn keep_data(
    grid: &mut Grid,
    first: Option<&Column>,
    texts: &[usize],
) -> Result<Vec<String>, Fault> {
    let Grid { lines, header, .. } = grid;
    let (mut skipped, mut fault) = (Vec::new(), None);
    lines.retain(|line| {
        let is_empty = line.filled().all(|cell| cell.chars().all(|c| "-–=".contains(c)));
        if is_empty || fault.is_some() || line.filled().eq(header.filled()) {
            return false;
        }
        match hashed(line, first) {
            Hashed::Data if line.is_unclosed() => {
                let open = "a quote (\") opens here and is never closed";
                fault = Some((line.number, open.to_owned()));
            }
            Hashed::Data => return true,
            Hashed::Remark => {}
            Hashed::Disabled => skipped.push((line.number, "a comment")),
            Hashed::Doubtful => {
                let doubt = format!(
                    "`{}` could be a name or open a comment; put quotes around a name, or a space \
                     after the # of a comment",
                    line.cell(0).escape_debug()
                );
                fault = Some((line.number, doubt));
            }
        }
        false
    });
    fault.map_or(Ok(()), Err)?;
    let last = lines.iter().rfind(|&line| !is_footnote(line)).map(|line| line.number);
    lines.retain(|line| {
        let is_data = Some(line.number) <= last && !is_total(line, texts);
        skipped.extend((!is_data).then_some((line.number, "a total or a note")));
        is_data
    });
    skipped.sort_unstable();
    let width = header.cells.len();
    let wider = lines.iter().find(|line| line.cells().len() > width);
    if let Some((line, separator)) = wider.zip(grid.separator) {
        let fault = format!(
            "the row has more cells than the header's {width}; put quotes around a value that \
             has `{}` in it",
            separator.escape_debug()
        );
        return Err((line.number, fault));
    }
    let note = |&(line, what)| format!("{}, line {line}: left out as {what}", grid.name);
    let more = skipped.len().checked_sub(MAX_NOTES).filter(|&more| more > 0);
    let more = more.map(|more| format!("{}: {more} more lines are left out", grid.name));
    Ok(skipped.iter().take(MAX_NOTES).map(note).chain(more).collect())
}

/// Takes the units from a second header row, if `line` is one.
pub(crate) fn take_units(
    line: LineRef<'_>,
    columns: &[Column],
    places: &mut Vec<Option<Place>>,
) -> bool {
    let mut with_units = places.clone();
    let mut names_a_unit = false;
    for (column, place) in columns.iter().zip(&mut with_units) {
        let Some(place) = place else { continue };
        let words = words(line.cell(place.cell));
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
        *places = with_units;
    }
    names_a_unit
}

fn hashed(line: LineRef<'_>, first: Option<&Column>) -> Hashed {
    let Some(rest) = line.cell(0).strip_prefix('#') else { return Hashed::Data };
    if line.filled().flat_map(str::chars).all(|c| c == '#') {
        return Hashed::Remark;
    }
    if is_spreadsheet_error(line.cell(0)) {
        return Hashed::Data;
    }
    if line.filled().count() == 1 {
        return Hashed::Remark;
    }
    let is_code = rest.starts_with(|c: char| c.is_ascii_digit());
    match first {
        _ if !rest.starts_with(char::is_alphanumeric) => Hashed::Disabled,
        None | Some(Column { kind: Kind::Text, .. }) if is_code => Hashed::Data,
        Some(Column { is_free_form: true, .. }) if line.opens_quoted() => Hashed::Data,
        Some(Column { is_free_form: true, .. }) => Hashed::Doubtful,
        _ => Hashed::Disabled,
    }
}

/// Words alone in a row, such as `Source: the 2026 inventory`.
fn is_footnote(line: LineRef<'_>) -> bool {
    let is_prose = |cell: &str| {
        cell.contains(' ')
            && !cell.starts_with(char::is_numeric)
            && WrittenTime::parse(cell).is_none()
    };
    line.filled().count() == 1 && line.filled().all(is_prose)
}

/// A row labelled as a total. With other text beside the label, it is somebody named `total`.
fn is_total(line: LineRef<'_>, texts: &[usize]) -> bool {
    let is_label = |cell: &str| TOTALS.contains(&&*words(cell).join(" ").to_lowercase());
    line.filled().next().is_some_and(is_label)
        && texts.iter().map(|&at| line.cell(at)).all(|cell| cell.is_empty() || is_label(cell))
}
