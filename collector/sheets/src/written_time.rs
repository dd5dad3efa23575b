//! Takes apart one date or time as people write it.

use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
pub(crate) const DAY_SECONDS: u32 = 86_400;

#[derive(Debug, Clone)]
pub(crate) struct WrittenTime {
    /// The date if the day comes first, and if the month does. At least one is there.
    pub day_first: Option<Date>,
    pub month_first: Option<Date>,
    /// Since midnight, up to a whole day.
    pub seconds: u32,
    /// What follows the time: a zone, or nothing.
    pub zone: String,
}

impl WrittenTime {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(counted) = Self::unix(text).or_else(|| Self::serial(text)) {
            return Some(counted);
        }
        let (day_first, month_first, rest) = date(text)?;
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",Tt_-".contains(c));
        let has_time = rest.starts_with(|c: char| c.is_ascii_digit());
        let (seconds, zone) = if has_time { time_of_day(rest)? } else { (0, rest) };
        day_first.or(month_first)?;
        Some(Self { day_first, month_first, seconds, zone: zone.trim().to_owned() })
    }

    pub fn is_date(&self) -> bool {
        self.seconds == 0 && self.zone.is_empty()
    }

    /// A spreadsheet's count of days, from 1970 to 2099, as a cell with no date format saves it.
    ///
    /// It is saved with few decimals, so the time is the roundest that they allow.
    fn serial(text: &str) -> Option<Self> {
        let (days, rest) = split_digits(text);
        let (decimals, after) = split_digits(rest.strip_prefix(['.', ',']).unwrap_or(rest));
        let days: i64 = days.parse().ok().filter(|_| days.len() == 5 && after.is_empty())?;
        let day = f64::from(DAY_SECONDS);
        let exact = format!("0.{decimals}0").parse::<f64>().ok()? * day;
        let nearest = |step: f64| (exact / step).round() * step;
        let slack = match (nearest(60.0) - exact).abs() < 1e-6 {
            true => 0.5,
            false => (day / 2.0 / 10_f64.powi(decimals.len().min(20) as i32)).max(0.5) + 1e-6,
        };
        let mut steps = [3600.0, 1800.0, 900.0, 300.0, 60.0, 1.0].into_iter().map(nearest);
        let seconds = steps.find(|seconds| (seconds - exact).abs() <= slack)? as u32;
        let days = Some(days + i64::from(seconds / DAY_SECONDS));
        let days = days.filter(|days| (25_569..=73_050).contains(days))?;
        let date = Date::constant(1899, 12, 30).checked_add(jiff::Span::new().days(days)).ok();
        let seconds = seconds % DAY_SECONDS;
        Some(Self { day_first: date, month_first: date, seconds, zone: String::new() })
    }

    /// Seconds or milliseconds since 1970, from 2001 to 2033.
    fn unix(text: &str) -> Option<Self> {
        let is_unix = text.starts_with('1') && matches!(text.len(), 10 | 13);
        text.parse::<u64>().ok().filter(|_| is_unix)?;
        let time = jiff::Timestamp::from_second(text[..10].parse().ok()?).ok()?;
        let date = Some(Offset::UTC.to_datetime(time).date());
        let seconds = (time.as_second() % i64::from(DAY_SECONDS)) as u32;
        Some(Self { day_first: date, month_first: date, seconds, zone: "UTC".to_owned() })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

fn split_letters(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()))
}

fn named(names: &[&str], word: &str) -> Option<usize> {
    let word = word.to_lowercase();
    names.iter().position(|name| word.len() >= 3 && name.starts_with(&word))
}

/// The date at the start of `text`, read day first and month first, and what follows it.
fn date(text: &str) -> Option<(Option<Date>, Option<Date>, &str)> {
    let make = |year: &str, month: &str, day: &str| {
        let century = [(2, 2000), (4, 0)].iter().find(|(length, _)| *length == year.len())?.1;
        let month = named(&MONTHS, month).map(|at| at as i8 + 1).or(month.parse().ok())?;
        Date::new(century + year.parse::<i16>().ok()?, month, day.parse().ok()?).ok()
    };
    if let (compact, rest) = split_digits(text)
        && compact.len() == 8
    {
        let date = make(&compact[..4], &compact[4..6], &compact[6..]);
        return Some((date, date, rest));
    }
    let (mut parts, mut rest) = (Vec::new(), text);
    while parts.len() < 3 {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "-/.,".contains(c));
        let (digits, letters) = (split_digits(rest), split_letters(rest));
        let (part, after) = if digits.0.is_empty() { letters } else { digits };
        rest = Some(after).filter(|_| !part.is_empty())?;
        if named(&WEEKDAYS, part).is_none() && !matches!(part, "st" | "nd" | "rd" | "th") {
            parts.push(part);
        }
    }
    let [first, second, third] = parts[..] else { return None };
    let (day_first, month_first) = (make(third, second, first), make(third, first, second));
    let only = if first.len() == 4 && first.parse::<u16>().is_ok() {
        make(first, second, third)
    } else if named(&MONTHS, first).is_some() {
        month_first
    } else if named(&MONTHS, second).is_some() || text.contains(&format!("{first}.")) {
        // No country puts the month first between dots.
        day_first
    } else {
        return Some((day_first, month_first, rest));
    };
    Some((only, only, rest))
}

/// The seconds since midnight at the start of `text`, and what follows them.
pub(crate) fn time_of_day(text: &str) -> Option<(u32, &str)> {
    let (first, mut rest) = split_digits(text);
    let mut parts = match first.len() {
        1 | 2 => vec![first],
        4 | 6 => (0..first.len()).step_by(2).map(|at| &first[at..at + 2]).collect(),
        _ => return None,
    };
    while let Some((part, after)) = rest.strip_prefix([':', 'h']).map(split_digits) {
        rest = after;
        match part.len() {
            2 if parts.len() < 3 => parts.push(part),
            0 => break,
            _ => return None,
        }
    }
    if let (3, Some(fraction)) = (parts.len(), rest.strip_prefix(['.', ','])) {
        rest = split_digits(fraction).1;
    }
    let part = |at: usize| parts.get(at).map_or(Some(0), |part| part.parse::<u32>().ok());
    let (mut hour, minute, second) = (part(0)?, part(1)?, part(2)?);
    rest = rest.trim_start();
    for (mark, offset) in [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)] {
        let starts = rest.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark));
        if starts && !rest[mark.len()..].starts_with(char::is_alphabetic) {
            hour = Some(hour % 12 + offset).filter(|_| (1..=12).contains(&hour))?;
            rest = &rest[mark.len()..];
        }
    }
    let seconds = hour * 3600 + minute * 60 + second;
    (minute < 60 && second < 60 && seconds <= DAY_SECONDS).then_some((seconds, rest))
}

/// `Z`, `UTC`, an offset such as `+01:00` or `UTC+1`, or a name such as `Europe/Madrid`.
pub(crate) fn zone(text: &str) -> Option<TimeZone> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "()[]".contains(c));
    // In `+01:00[Europe/Madrid]` the offset settles it.
    let text = text.split('[').next()?;
    let (name, offset) = split_letters(text);
    if !matches!(&*name.to_lowercase(), "" | "z" | "utc" | "gmt") {
        return text.contains('/').then(|| TimeZone::get(text).ok()).flatten();
    }
    let offset = offset.trim();
    if offset.is_empty() {
        return (!name.is_empty()).then_some(TimeZone::UTC);
    }
    let (seconds, rest) = time_of_day(offset.strip_prefix(['+', '-'])?)?;
    let seconds = if offset.starts_with('-') { -(seconds as i32) } else { seconds as i32 };
    Offset::from_seconds(seconds).ok().filter(|_| rest.is_empty()).map(TimeZone::fixed)
}
