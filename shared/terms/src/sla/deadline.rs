//! Deadlines as people type them, by the site's clocks.

use jiff::ToSpan;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use roost_model::{InvalidValue, Timestamp, duration};

use super::SlaError;
use super::error::excerpt;
use crate::week::DAYS;
use crate::{Calendar, When};

/// No deadline, plan or run time reaches further. Beyond it a date is more likely a slip.
pub const HORIZON: std::time::Duration = std::time::Duration::from_secs(366 * 24 * 3600);

/// A day with no time of day lasts to its end.
pub fn deadline(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, SlaError> {
    let time = typed(text, Clock::EndOfDay, now, zone)?;
    let fault = match time {
        time if time <= now => "is in the past",
        time if time > now + HORIZON => "is more than a year away",
        time => return Ok(time),
    };
    let (time, now) = (in_full(time, zone), in_full(now, zone));
    Err(SlaError::Terms(format!("the deadline, {time}, {fault}: it is now {now}")))
}

/// An earliest start, which may be past. A day with no time of day is its beginning.
pub(super) fn start(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, SlaError> {
    Ok(typed(text, Clock::At(Time::MIN), now, zone)?)
}

/// Such as `Thursday 2026-12-31 17:00:00 CET (+01:00)`.
pub fn in_full(time: Timestamp, zone: &TimeZone) -> String {
    let local = jiff::Timestamp::from(time).to_zoned(zone.clone());
    local.strftime("%A %Y-%m-%d %H:%M:%S %Z (%:z)").to_string()
}

#[derive(Debug, Clone, Copy)]
enum Clock {
    At(Time),
    EndOfDay,
}

fn typed(
    text: &str,
    whole_day: Clock,
    now: Timestamp,
    zone: &TimeZone,
) -> Result<Timestamp, InvalidValue> {
    let fix = "give '2026-12-31 17:00', 'fri 17:00', 'tomorrow 9am' or +36h";
    let invalid = || InvalidValue::new("a time", excerpt(text), fix);
    let lower = text.trim().to_lowercase();
    if let Some(length) = lower.strip_prefix('+').or(lower.strip_prefix("in ")) {
        return Ok(now + duration::parse(length).map_err(|_| invalid())?);
    }
    if let (true, Ok(when)) = (text.contains(':'), text.parse::<When>()) {
        return when.in_zone(zone);
    }
    let spaced = lower.replace(',', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    let joined = spaced.replace(" am", "am").replace(" pm", "pm");
    let mut words: Vec<&str> = joined.split(' ').filter(|it| !["at", "by"].contains(it)).collect();
    let is_utc = words.pop_if(|last| ["utc", "gmt", "z"].contains(last)).is_some();
    let zone = if is_utc { &TimeZone::UTC } else { zone };
    let found = words.iter().enumerate().find_map(|(index, word)| Some((index, clock(word)?)));
    let clock = found.map_or(whole_day, |(index, clock)| (words.remove(index), clock).1);
    let today = zone.to_datetime(now.into()).date();
    let (date, repeats) = match words.as_slice() {
        [] if found.is_some() => (today, Some(1.day())),
        ["now"] if found.is_none() => return Ok(now),
        ["today" | "tonight"] => (today, None),
        ["tomorrow"] => (today.saturating_add(1.day()), None),
        [word] if weekday(word).is_some() => {
            let ahead = weekday(word).unwrap_or(0) - today.weekday().to_monday_zero_offset();
            (today.saturating_add(ahead.rem_euclid(7).days()), Some(1.week()))
        }
        _ => (date(&words).ok_or_else(invalid)?, None),
    };
    let on = |date: Date| match clock {
        Clock::At(time) => When::Local(date.to_datetime(time)).in_zone(zone),
        // The last second, so that it is echoed with the date that was typed.
        Clock::EndOfDay => {
            Ok(Calendar::Day.period(date, zone).until - std::time::Duration::from_secs(1))
        }
    };
    let has_passed = matches!(clock, Clock::At(time)
        if found.is_some() && date.to_datetime(time) <= zone.to_datetime(now.into()));
    on(repeats.filter(|_| has_passed).map_or(date, |step| date.saturating_add(step)))
}

fn weekday(word: &str) -> Option<i8> {
    let day = DAYS.iter().position(|day| word.len() >= 3 && day.starts_with(word))?;
    Some(day as i8)
}

/// With its year, and never in a form whose day and month could be swapped.
fn date(words: &[&str]) -> Option<Date> {
    let named = words.first().and_then(|word| weekday(word));
    let text = words[usize::from(named.is_some())..].join(" ");
    let formats = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"];
    let date = formats.iter().find_map(|format| Date::strptime(format, &text).ok())?;
    let is_that_day = named.is_none_or(|day| day == date.weekday().to_monday_zero_offset());
    (is_that_day && date.year() >= 1970).then_some(date)
}

fn clock(word: &str) -> Option<Clock> {
    match word {
        "noon" => return Some(Clock::At(Time::constant(12, 0, 0, 0))),
        "midnight" | "24:00" => return Some(Clock::EndOfDay),
        _ => {}
    }
    let formats = ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"];
    formats.iter().find_map(|format| Time::strptime(format, word).ok()).map(Clock::At)
}
