//! Reads terms from a file of `name = value` lines, or from WS-Agreement XML.

use std::str::FromStr;

use jiff::tz::TimeZone;
use roost_model::{InvalidValue, Timestamp};

use super::draft::{Draft, term_named};
use super::error::excerpt;
use super::ws_agreement;
use super::{SlaError, Terms};

/// In bytes, of a terms file or a WS-Agreement document. Roost's own are under 4 kB.
pub const MAX_DOCUMENT_SIZE: usize = 64 * 1024;

impl Draft {
    /// Reads a terms file, or a WS-Agreement offer or template.
    pub fn read(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, SlaError> {
        SlaError::unless_within(text.len(), MAX_DOCUMENT_SIZE, "bytes in the terms")?;
        if text.trim_start().starts_with('<') {
            return ws_agreement::read(text.trim_start(), now, zone);
        }
        let mut draft = Self::default();
        each_entry(text, |key, value| draft.set(key, value, now, zone))?;
        Ok(draft)
    }
}

/// Reads what [`Terms`] displays. Its times are exact, and may have passed.
impl FromStr for Terms {
    type Err = SlaError;
    fn from_str(text: &str) -> Result<Self, SlaError> {
        SlaError::unless_within(text.len(), MAX_DOCUMENT_SIZE, "bytes in the terms")?;
        let exact = |text: &str| {
            let invalid = |_| InvalidValue::new("a time", excerpt(text), "give it in RFC 3339");
            let time = text.parse::<jiff::Timestamp>().map_err(invalid)?;
            Ok::<_, SlaError>(Timestamp::from(time).clamp(Timestamp::MIN, Timestamp::MAX))
        };
        let mut draft = Draft::default();
        each_entry(text, |key, value| {
            match key {
                "T_S" => draft.terms.earliest = Some(exact(value)?),
                "T_F" => (draft.terms.deadline, draft.has_deadline) = (exact(value)?, true),
                _ => draft.terms.set(key, value)?,
            }
            Ok(())
        })?;
        draft.finish()
    }
}

fn each_entry(
    text: &str,
    mut set: impl FnMut(&'static str, &str) -> Result<(), SlaError>,
) -> Result<(), SlaError> {
    let mut seen = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        // DOS ends a file with Ctrl-Z.
        let line = line.split(['#', '\u{1a}']).next().unwrap_or_default().trim();
        if line.is_empty() {
            continue;
        }
        let mut entry = || {
            let fix = "write `name = value`, such as `deadline = fri 17:00`";
            let pair = line.split_once(['=', ':']);
            let (key, value) = pair.ok_or(InvalidValue::new("a term", excerpt(line), fix))?;
            let key = term_named(key.trim())?;
            if seen.contains(&key) {
                return Err(SlaError::Terms(format!("{key} is given twice")));
            }
            seen.push(key);
            set(key, value.trim().trim_matches(['"', '\'', '“', '”', '‘', '’']))
        };
        entry().map_err(|error| error.at_line(index + 1))?;
    }
    Ok(())
}
