//! Terms as they are gathered from a file and from flags, before they are complete.

use std::str::FromStr;

use jiff::tz::TimeZone;
use roost_model::{InvalidValue, Timestamp};

use super::error::excerpt;
use super::ws_agreement::{self, Constraint};
use super::{SlaError, Terms, deadline};

/// In bytes, of a terms file or a WS-Agreement document. Roost's own are under 4 kB.
pub const MAX_DOCUMENT_SIZE: usize = 64 * 1024;

/// Each term's name, and then its other names. Case, `_`, `-` and spaces do not count.
const KEYS: [&[&str]; 12] = [
    &["T_S", "earliest"],
    &["T_F", "deadline"],
    &["N_CPU", "cpus"],
    &["t_D", "estimate", "duration", "t_D_est"],
    &["t_max", "max-time", "maximum", "t_D_max"],
    &["t_UP", "uniprocessor"],
    &["B_job", "traffic"],
    &["V_pr", "price"],
    &["V_pn", "penalty"],
    &["V_tot", "value"],
    &["satisfaction"],
    &["prefer"],
];

#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    terms: Terms,
    has_deadline: bool,
    /// What the template that it came from allows.
    pub(super) constraints: Vec<Constraint>,
}

impl Default for Draft {
    fn default() -> Self {
        Self { terms: Terms::by(Timestamp::MAX), has_deadline: false, constraints: Vec::new() }
    }
}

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

    /// Sets a term, in place of any value that it had.
    pub fn set(
        &mut self,
        key: &str,
        value: &str,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Result<(), SlaError> {
        match term_named(key)? {
            "T_S" => self.terms.earliest = Some(deadline::start(value, now, zone)?),
            "T_F" => {
                self.terms.deadline = deadline::deadline(value, now, zone)?;
                self.has_deadline = true;
            }
            name => self.terms.set(name, value)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Terms, SlaError> {
        if !self.has_deadline {
            return Err(SlaError::Terms("the terms have no deadline".to_owned()));
        }
        self.terms.check()?;
        self.constraints.iter().try_for_each(|constraint| constraint.check(&self.terms))?;
        Ok(self.terms)
    }
}

impl Terms {
    /// Sets any term but the two times, which need a clock to be read.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), SlaError> {
        let formula = match term_named(key)? {
            "N_CPU" => {
                self.cpus = Some(value.parse()?);
                return Ok(());
            }
            "prefer" => {
                self.prefer = value.parse()?;
                return Ok(());
            }
            "t_D" => &mut self.estimate,
            "t_max" => &mut self.maximum,
            "t_UP" => &mut self.uniprocessor,
            "B_job" => &mut self.traffic,
            "V_pr" => &mut self.price,
            "V_pn" => &mut self.penalty,
            "V_tot" => &mut self.value,
            "satisfaction" => &mut self.satisfaction,
            time => return Err(SlaError::Unset(time)),
        };
        *formula = Some(value.parse()?);
        Ok(())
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

pub(super) fn term_named(key: &str) -> Result<&'static str, SlaError> {
    fn plain(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !"_- ".contains(*c)).map(|c| c.to_ascii_lowercase())
    }
    let names = KEYS.iter().find(|names| names.iter().any(|name| plain(name).eq(plain(key))));
    names.map(|names| names[0]).ok_or_else(|| {
        let known = KEYS.map(|names| *names.get(1).unwrap_or(&names[0])).join(", ");
        SlaError::Terms(format!("`{}` is not one of the terms {known}", excerpt(key)))
    })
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
