//! Times as flags give them.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use roost_model::{InvalidValue, Timestamp};

/// RFC 3339, or a date or a date and time, which are taken as UTC like the reports' days.
pub fn parse(text: &str) -> Result<Timestamp, InvalidValue> {
    let text = text.trim();
    // jiff would drop a zone's name, or an offset it cannot use, and so shift the time unasked.
    let is_bare = !text.get("2026-11-01".len()..).unwrap_or_default().contains(['[', '+', '-']);
    let bare = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok().filter(|_| is_bare)?).ok();
    let time = text.parse::<jiff::Timestamp>().ok().or_else(bare).ok_or_else(|| {
        let fix = "give 2026-11-01 or '2026-11-01 08:30' in UTC, or 2026-11-01T08:30:00+01:00";
        InvalidValue::new("a time", text, fix)
    })?;
    Ok(Timestamp::from(time).clamp(Timestamp::MIN, Timestamp::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_an_offset_is_utc() {
        let cases = [
            ("2026-11-01", "2026-11-01T00:00:00Z"),
            ("2026-11-01 08:30", "2026-11-01T08:30:00Z"),
            ("2026-11-01T08:30:00.25", "2026-11-01T08:30:00.25Z"),
            ("2026-11-01T08:30:00+01:00", "2026-11-01T07:30:00Z"),
            ("2026-11-01t08:30:00z", "2026-11-01T08:30:00Z"),
            ("1900-01-01", "1970-01-01T00:00:00Z"),
        ];
        for (text, expected) in cases {
            assert_eq!(parse(text).unwrap().to_string(), expected);
        }
        for text in ["", "yesterday", "01/11/2026", "2026-02-30", "2026-11-01T08:30[Asia/Tokyo]"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
