//! One sheet of a workbook, with each cell as the text that a CSV file would hold.

use std::collections::BTreeMap;

use calamine::{Data, ExcelDateTime, SheetType, SheetVisible};
use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Unit};

use super::error::WorkbookError;
use super::size::{Budget, Merge, count_sheets};
use crate::grid::{self, Line};

/// One sheet, less its empty rows.
pub(crate) struct Tab {
    pub name: String,
    pub lines: Vec<Line>,
    pub(super) merges: Vec<Merge>,
}

impl Tab {
    /// Gives a merged cell's value to each of its rows, as whoever reads the sheet does.
    pub fn fill_merged(&mut self) -> Result<(), WorkbookError> {
        let mut budget = Budget::default();
        for &Merge { column, top, bottom } in &self.merges {
            let Ok(at) = self.lines.binary_search_by_key(&(top + 1), |line| line.number) else {
                continue;
            };
            let (first, below) = self.lines[at..].split_first_mut().expect("it was found");
            let value = first.cell(column);
            let is_covered =
                |line: &&mut Line| !value.is_empty() && line.number <= bottom.saturating_add(1);
            for line in below.iter_mut().take_while(is_covered) {
                budget.spend(1 + column.saturating_sub(line.cells.len()), value.len())?;
                line.cells.resize(line.cells.len().max(column + 1), String::new());
                value.clone_into(&mut line.cells[column]);
                line.numbers.extend(first.numbers.contains(&column).then_some(column));
            }
        }
        Ok(())
    }
}

/// Their indices and names.
pub(super) fn visible(sheets: &[calamine::Sheet]) -> Result<Vec<(usize, String)>, WorkbookError> {
    count_sheets(sheets.len())?;
    let shown = sheets.iter().enumerate().filter(|(_, sheet)| {
        sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet
    });
    Ok(shown.map(|(index, sheet)| (index, sheet.name.clone())).collect())
}

#[derive(Default)]
pub(super) struct Rows(pub BTreeMap<usize, Line>);

impl Rows {
    pub(super) fn put(
        &mut self,
        (row, column): (usize, usize),
        value: &Data,
        budget: &mut Budget,
    ) -> Result<(), WorkbookError> {
        let text = text(value);
        budget.spend(0, text.len())?;
        let text = grid::tidy(&text);
        if text.is_empty() {
            return Ok(());
        }
        let new = || Line { number: row + 1, opens_quoted: true, ..Line::default() };
        let line = self.0.entry(row).or_insert_with(new);
        if column >= line.cells.len() {
            budget.spend(column + 1 - line.cells.len(), 0)?;
            line.cells.resize(column + 1, String::new());
        }
        line.cells[column] = text;
        if matches!(value, Data::Int(_) | Data::Float(_)) {
            line.numbers.push(column);
        }
        Ok(())
    }

    pub(super) fn into_tab(self, name: String, merges: Vec<Merge>) -> Tab {
        Tab { name, lines: self.0.into_values().collect(), merges }
    }
}

/// A value as the readers of cells take it. Times are rounded to the second, since a column that
/// adds a twenty-fourth to the cell above drifts.
pub(super) fn text(value: &Data) -> String {
    let written = match value {
        // A spreadsheet shows fifteen digits, and the rest is the noise of its sums.
        Data::Float(number) => format!("{number:.14e}").parse().ok().map(|n: f64| n.to_string()),
        Data::DateTime(time) => of_serial(time),
        Data::DateTimeIso(time) if !has_offset(time) => time.parse().ok().and_then(of_civil),
        Data::DurationIso(length) => {
            length.parse().ok().map(|length: SignedDuration| of_seconds(length.as_secs_f64()))
        }
        _ => None,
    };
    written.unwrap_or_else(|| value.to_string())
}

fn has_offset(time: &str) -> bool {
    time.split_once('T').is_some_and(|(_, clock)| clock.contains(['Z', '+', '-']))
}

fn of_serial(time: &ExcelDateTime) -> Option<String> {
    if time.is_duration() || time.as_f64() <= 1.0 {
        return Some(of_seconds(time.as_f64() * 86_400.0));
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = jiff::civil::Date::new(year.try_into().ok()?, month as i8, day as i8).ok()?;
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    let since_midnight = SignedDuration::from_millis(seconds * 1000 + i64::from(milli));
    of_civil(date.to_datetime(Time::midnight()).checked_add(since_midnight).ok()?)
}

fn of_civil(time: DateTime) -> Option<String> {
    let time = time.round(Unit::Second).ok()?;
    Some(if time.time() == Time::midnight() { time.date().to_string() } else { time.to_string() })
}

fn of_seconds(seconds: f64) -> String {
    let whole = seconds.round() as i64;
    format!("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
}
