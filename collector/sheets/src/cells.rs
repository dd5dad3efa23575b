//! Reads each column's cells, in the light of the whole table.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use roost_model::Timestamp;

use crate::column::{Kind, Need};
use crate::grid::Line;
use crate::header::Place;
use crate::numbers::{WrittenNumber, common_mark};
use crate::times::{self, Clock, common_order};
use crate::units::is_same_currency;
use crate::written_time::{self, WrittenTime};
use crate::{Column, Decimal};

/// What spreadsheets and databases write where there is no number or date.
const BLANKS: [&str; 11] =
    ["-", "--", "–", "—", "?", "n/a", "#n/a", "na", "null", "none", "unknown"];

/// The errors that end in neither `!` nor `?`: "not available" in several languages, and a wait.
const PLAIN_ERRORS: [&str; 6] = ["N/A", "NV", "N/D", "N/B", "N/V", "GETTING_DATA"];

/// What a spreadsheet writes for a failed formula (`#DIV/0!`, `#NAME?`, `#N/A`), or for a column
/// too narrow for its value (`#####`).
pub(crate) fn is_spreadsheet_error(cell: &str) -> bool {
    let Some(name) = cell.strip_prefix('#') else { return false };
    let is_code = !name.contains(|c: char| c.is_lowercase() || c.is_whitespace());
    (is_code && name.ends_with(['!', '?']))
        || PLAIN_ERRORS.contains(&name)
        || (name.starts_with("###") && name.chars().all(|c| c == '#'))
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value {
    Blank,
    Text(String),
    Number(Decimal),
    Time(Timestamp),
    Date(Date),
    TimeOfDay(u32),
}

enum Written {
    Settled(Value),
    Number(WrittenNumber),
    Time(WrittenTime),
}

/// A line, and what is wrong there.
pub(crate) type Fault = (usize, String);

/// One column of a table, with each cell taken apart.
pub(crate) struct Cells<'a> {
    column: &'a Column,
    place: &'a Place,
    lines: &'a [Line],
    written: Vec<Written>,
}

impl<'a> Cells<'a> {
    pub fn parse(column: &'a Column, place: &'a Place, lines: &'a [Line]) -> Result<Self, Fault> {
        let mut cells = Self { column, place, lines, written: Vec::new() };
        for line in lines {
            let written = cells.parse_cell(&cells.text(line));
            cells.written.push(written.map_err(|fault| cells.fault(line, &fault))?);
        }
        Ok(cells)
    }

    fn text(&self, line: &Line) -> String {
        let parts: Vec<&str> = self.place.cells.iter().map(|&cell| line.cell(cell)).collect();
        parts.join(" ").trim().to_owned()
    }

    fn fault(&self, line: &Line, fault: &str) -> Fault {
        let (name, text) = (self.column.name, self.text(line));
        let text: String = text.escape_debug().take(80).collect();
        let subject =
            if text.is_empty() { format!("`{name}`") } else { format!("{name} `{text}`") };
        (line.number, format!("{subject} {fault}"))
    }

    fn parse_cell(&self, text: &str) -> Result<Written, String> {
        let kind = self.column.kind;
        if text.is_empty() || (kind != Kind::Text && BLANKS.contains(&&*text.to_lowercase())) {
            return match self.column.need {
                Need::EveryCell => Err("has no value; fill it in, or delete the row".to_owned()),
                Need::Heading | Need::Nothing => Ok(Written::Settled(Value::Blank)),
            };
        }
        if is_spreadsheet_error(text) {
            return Err("is a spreadsheet's error; mend its formula".to_owned());
        }
        Ok(match kind {
            Kind::Text => Written::Settled(Value::Text(text.to_owned())),
            Kind::Number(measure) => {
                Written::Number(WrittenNumber::parse(text, measure, self.place.unit)?)
            }
            Kind::Time | Kind::Date => Written::Time(WrittenTime::parse(text).ok_or(
                "is not a date; write it like 2026-11-01 or 2026-11-01 08:30 (in a spreadsheet, \
                 format the column so)",
            )?),
            Kind::TimeOfDay => match written_time::time_of_day(text) {
                Some((seconds, "")) => Written::Settled(Value::TimeOfDay(seconds)),
                _ => return Err("is not a time of day; write it like 07:30".to_owned()),
            },
        })
    }

    fn numbers(&self) -> impl Iterator<Item = &WrittenNumber> {
        self.written.iter().filter_map(|cell| match cell {
            Written::Number(number) => Some(number),
            _ => None,
        })
    }

    fn times(&self) -> impl Iterator<Item = &WrittenTime> {
        self.written.iter().filter_map(|cell| match cell {
            Written::Time(time) => Some(time),
            _ => None,
        })
    }

    /// Adds the currency that this column names to the one `known`, which must agree with it.
    pub fn currency(&self, known: &mut Option<&'static str>) -> Result<(), Fault> {
        for (line, cell) in self.lines.iter().zip(&self.written) {
            let Written::Number(number) = cell else { continue };
            for named in [self.place.unit.currency, number.unit.currency].into_iter().flatten() {
                let first = *known.get_or_insert(named);
                if !is_same_currency(first, named) {
                    let fault = format!("is in {named}, but the table is in {first}; convert it");
                    return Err(self.fault(line, &fault));
                }
            }
        }
        Ok(())
    }

    /// The values, with what one cell leaves open settled by its column, else by the `table`.
    pub fn values(&self, table: &[&Self], zone: &TimeZone) -> Result<Vec<Value>, Fault> {
        let mark = common_mark(self.numbers())
            .or_else(|| common_mark(table.iter().flat_map(|cells| cells.numbers())));
        let order = (self.place.hint.order)
            .or_else(|| common_order(table.iter().flat_map(|cells| cells.times())));
        let zone = self.place.hint.zone.as_ref().unwrap_or(zone).clone();
        let mut clock = Clock::new(&self.times().collect::<Vec<_>>(), zone, order);
        let mut value = |cell: &Written| match (cell, self.column.kind) {
            (Written::Settled(value), _) => Ok(value.clone()),
            (Written::Number(number), Kind::Number(measure)) => {
                number.value(measure, mark).map(Value::Number)
            }
            (Written::Time(time), Kind::Time) => clock.next(time).map(Value::Time),
            (Written::Time(time), _) if time.seconds == 0 && time.zone.is_empty() => {
                times::date(time, order).map(Value::Date)
            }
            _ => Err("is more than a date; give the day alone, like 2026-11-01".to_owned()),
        };
        let cells = self.lines.iter().zip(&self.written);
        cells.map(|(line, cell)| value(cell).map_err(|fault| self.fault(line, &fault))).collect()
    }
}
