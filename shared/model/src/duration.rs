//! Durations as people write them: `90s`, `15m`, `2h`.

use std::time::Duration;

use jiff::fmt::friendly::SpanParser;
use jiff::{SignedDuration, SpanRelativeTo};

use crate::InvalidValue;

/// Reads a length of time as people type it, such as `90s` or `1h30m`.
pub fn parse(text: &str) -> Result<Duration, InvalidValue> {
    let span = SpanParser::new().parse_span(text.trim()).ok();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|signed| Duration::try_from(signed).ok())
        .ok_or_else(|| {
            let fix = "give a number and a unit, such as 500ms, 90s, 15m, 2h or 7d";
            InvalidValue::new("a duration", text, fix)
        })
}

/// Writes a duration as [`parse`] reads it, such as `1h 30m`.
pub fn show(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_a_unit() {
        let cases = [("500ms", 500), ("90s", 90_000), ("1.5m", 90_000), ("1h 30m", 5_400_000)];
        for (text, millis) in cases.into_iter().chain([("7d", 604_800_000)]) {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
            assert_eq!(parse(&show(Duration::from_millis(millis))), parse(text));
        }
        for text in ["10", "-5s", "5s ago", "1mo", "", "s"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
