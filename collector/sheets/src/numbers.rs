//! Numbers as people write them: `1 234,5`, `€0.12`, `1.2E+03`, `0,35 kW`.

use crate::units::{Unit, words};
use crate::{Decimal, Measure};

/// Beyond any spreadsheet's numbers; it bounds the digits that a number prints as.
const MAX_EXPONENT: i32 = 400;

/// A cell taken apart. `1.234` has two readings until its neighbours show the decimal mark.
#[derive(Debug)]
pub(crate) struct WrittenNumber {
    with_point: Option<Decimal>,
    with_comma: Option<Decimal>,
    pub unit: Unit,
}

impl WrittenNumber {
    pub fn parse(cell: &str, measure: Measure, heading: Unit) -> Result<Self, String> {
        let not_a_number = || "is not a number; write it like 1234.5".to_owned();
        if cell.starts_with('#') {
            return Err(not_a_number());
        }
        let cell = cell.replace(['−', '–'], "-");
        let in_brackets = cell.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
        let text = in_brackets.unwrap_or(&cell);
        let mut start = text.find(|c: char| c.is_ascii_digit()).ok_or_else(not_a_number)?;
        if text[..start].ends_with(['.', ',']) && !text[..start - 1].ends_with(char::is_alphabetic)
        {
            start -= 1;
        }
        let (before, rest) = text.split_at(start);
        let belongs = |c: char| c.is_ascii_digit() || c == '.' || c == ',' || is_gap(c);
        let (digits, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        let (exponent, after) = exponent(after).ok_or_else(not_a_number)?;
        let minuses = before.matches('-').count() + usize::from(after.trim() == "-");
        let sign = if minuses == 1 || in_brackets.is_some() { "-" } else { "" };
        let named = format!("{} {after}", before.replace(['+', '-'], ""));
        let unit = measure.unit(&words(&named)).ok_or_else(|| {
            format!("has `{}`, which is no unit here; {}", named.trim(), measure.units_taken())
        })?;
        let read = |mark| {
            let plain = plain(digits.trim_end(), mark).filter(|_| minuses < 2)?;
            let number = Decimal::parse(&format!("{sign}{plain}"))?.shifted(exponent);
            Some(unit.or(heading).convert(number))
        };
        match (read('.'), read(',')) {
            (None, None) => Err(not_a_number()),
            (with_point, with_comma) => Ok(Self { with_point, with_comma, unit: unit.or(heading) }),
        }
    }

    /// A workbook's number, which has one reading and tells nothing of how text is written.
    pub fn exact(self) -> Self {
        Self { with_comma: self.with_point, ..self }
    }

    /// The decimal mark that this cell proves its writer to use.
    pub fn mark(&self) -> Option<char> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some('.'),
            (None, Some(_)) => Some(','),
            _ => None,
        }
    }

    /// Its value, given the decimal mark that the rest of the table shows.
    pub fn value(&self, measure: Measure, mark: Option<char>) -> Result<Decimal, String> {
        let could_be = |value| measure.could_be(value, self.unit);
        let value = match (self.with_point, self.with_comma) {
            (Some(point), Some(comma)) if point != comma => {
                match (could_be(point), could_be(comma), mark) {
                    (_, _, Some('.')) | (true, false, None) => point,
                    (_, _, Some(_)) | (false, true, None) => comma,
                    _ => {
                        return Err(format!(
                            "could be {point} or {comma}; drop a thousands separator, or add a 0 \
                             after the decimals"
                        ));
                    }
                }
            }
            (point, comma) => point.or(comma).expect("parse found a reading"),
        };
        if measure == Measure::Count && value.scaled(0).is_none() {
            return Err("is not a whole number".to_owned());
        }
        Ok(value)
    }
}

/// The one decimal mark among `marks`, unless there are both or neither.
pub(crate) fn common_mark(mut marks: impl Iterator<Item = char>) -> Option<char> {
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == '\'' || c == '’'
}

/// The exponent at the start of `text`, 0 if there is none, and what follows it.
fn exponent(text: &str) -> Option<(i32, &str)> {
    let Some(signed) = text.strip_prefix(['e', 'E']) else { return Some((0, text)) };
    let unsigned = signed.trim_start_matches(['+', '-']);
    let after = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    if after.len() == unsigned.len() {
        return Some((0, text));
    }
    let exponent: i32 = signed[..signed.len() - after.len()].parse().ok()?;
    (-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent).then_some((exponent, after))
}

/// `text` with no separators and a decimal point, if it is well formed with this decimal mark.
fn plain(text: &str, mark: char) -> Option<String> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let is_grouped_well = match groups[..] {
        // India groups by two above the thousands.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let is_bounded = fraction.len() <= MAX_EXPONENT as usize;
    (is_grouped_well && is_bounded).then(|| format!("{}.{fraction}", groups.concat()))
}
