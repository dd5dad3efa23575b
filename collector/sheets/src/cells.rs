//! Reads each column's cells, in the light of the whole table.

use jiff::civil::Date;

use crate::column::{Kind, Need};
use crate::grid::Fault;
use crate::header::Place;
use crate::lines::{LineRef, Lines};
use crate::numbers::{WrittenNumber, common_mark};
use crate::times::{self, Order};
use crate::units::{Unit, is_same_currency};
use crate::written_time::WrittenTime;
use crate::{Column, Decimal};

/// What people write in a cell that they mean to leave empty.
const BLANKS: [&str; 9] = ["", "-", "--", "---", "–", "—", "−", "n/a", "n.a."];
/// What spreadsheets, databases and markets write where there is no number or date. In a column of
/// text these could be names, or a failed look-up.
const NO_NUMBERS: [&str; 10] =
    ["?", "#n/a", "na", "nan", "n/e", "nd", "n/d", "null", "none", "unknown"];

pub(crate) const NOT_A_DATE: &str = "is not a date; write it like 2026-11-01 or 2026-11-01 08:30";

/// Whether a cell has no number or date.
pub(crate) fn is_blank(cell: &str) -> bool {
    BLANKS.iter().chain(&NO_NUMBERS).any(|blank| blank.eq_ignore_ascii_case(cell))
}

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
    Date(Date),
}

enum Written {
    Settled(Value),
    Number(WrittenNumber),
    Time(WrittenTime),
}

/// One column of a table, all of whose cells can be taken apart. That is done again for their
/// values, since a cell taken apart is many times its size.
pub(crate) struct Cells<'a> {
    column: &'a Column,
    place: &'a Place,
    lines: &'a Lines,
    /// The decimal marks and the orders of dates that its cells prove, each once.
    pub marks: Vec<char>,
    pub orders: Vec<Order>,
    /// The units of its numbers, each with the index of the first line that has it.
    units: Vec<(Unit, usize)>,
}

impl<'a> Cells<'a> {
    pub fn parse(column: &'a Column, place: &'a Place, lines: &'a Lines) -> Result<Self, Fault> {
        let (marks, orders, units) = Default::default();
        let mut cells = Self { column, place, lines, marks, orders, units };
        for (index, line) in lines.iter().enumerate() {
            match cells.parse_cell(line).map_err(|fault| cells.fault(line, &fault))? {
                Written::Settled(_) => {}
                Written::Number(number) => {
                    cells.marks.extend(number.mark().filter(|mark| !cells.marks.contains(mark)));
                    if !cells.units().any(|unit| unit == number.unit) {
                        cells.units.push((number.unit, index));
                    }
                }
                Written::Time(time) => {
                    let order = times::order_of(&time);
                    cells.orders.extend(order.filter(|order| !cells.orders.contains(order)));
                }
            }
        }
        Ok(cells)
    }

    fn fault(&self, line: LineRef<'_>, fault: &str) -> Fault {
        let (name, text) = (self.column.name, line.cell(self.place.cell));
        let text: String = text.escape_debug().take(80).collect();
        let subject =
            if text.is_empty() { format!("`{name}`") } else { format!("{name} `{text}`") };
        (line.number, format!("{subject} {fault}"))
    }

    fn parse_cell(&self, line: LineRef<'_>) -> Result<Written, String> {
        let (kind, text) = (self.column.kind, line.cell(self.place.cell));
        let is_empty = BLANKS.iter().any(|blank| blank.eq_ignore_ascii_case(text));
        if is_empty || (kind != Kind::Text && is_blank(text)) {
            return match self.column.need {
                Need::EveryCell => Err("has no value; fill it in, or delete the row".to_owned()),
                Need::Heading | Need::Nothing => Ok(Written::Settled(Value::Blank)),
            };
        }
        if is_spreadsheet_error(text) {
            return Err("is a spreadsheet's error; mend its formula, or have the sheet calculated"
                .to_owned());
        }
        Ok(match kind {
            Kind::Text if text.contains(char::REPLACEMENT_CHARACTER) => {
                return Err("has lost a letter to its encoding; save the file as UTF-8".to_owned());
            }
            Kind::Text => Written::Settled(Value::Text(text.to_owned())),
            Kind::Number(measure) => {
                let number = WrittenNumber::parse(text, measure, self.place.unit)?;
                let is_exact = line.is_number(self.place.cell);
                Written::Number(if is_exact { number.exact() } else { number })
            }
            Kind::Date => Written::Time(WrittenTime::parse(text).ok_or(NOT_A_DATE)?),
        })
    }

    /// The one decimal mark that its numbers show.
    pub fn mark(&self) -> Option<char> {
        common_mark(self.marks.iter().copied())
    }

    pub fn units(&self) -> impl Iterator<Item = Unit> {
        self.units.iter().map(|&(unit, _)| unit)
    }

    /// Adds the currency that this column names to the one `known`, which must agree with it.
    pub fn currency(&self, known: &mut Option<&'static str>) -> Result<(), Fault> {
        for &(unit, index) in &self.units {
            for named in [self.place.unit.currency, unit.currency].into_iter().flatten() {
                let first = *known.get_or_insert(named);
                if !is_same_currency(first, named) {
                    let fault = format!("is in {named}, but the table is in {first}; convert it");
                    return Err(self.fault(self.lines.at(index), &fault));
                }
            }
        }
        Ok(())
    }

    /// The values. What one cell leaves open is settled by its column, else by the `mark` and the
    /// `order` that the rest of the table shows.
    pub fn values(
        &self,
        mark: Option<char>,
        order: Option<Order>,
    ) -> impl Iterator<Item = Result<Value, Fault>> {
        let (mark, order) = (self.mark().or(mark), self.place.order.or(order));
        let value = move |cell: Written| match (cell, self.column.kind) {
            (Written::Settled(value), _) => Ok(value),
            (Written::Number(number), Kind::Number(measure)) => {
                number.value(measure, mark).map(Value::Number)
            }
            (Written::Time(time), _) if time.is_date() => {
                let fix = "add (dd/mm/yyyy) or (mm/dd/yyyy) to the heading";
                times::date(&time, order, fix).map(Value::Date)
            }
            _ => Err("is more than a date; give the day alone, like 2026-11-01".to_owned()),
        };
        let read = move |line| self.parse_cell(line).and_then(value);
        self.lines.iter().map(move |line| read(line).map_err(|fault| self.fault(line, &fault)))
    }
}
