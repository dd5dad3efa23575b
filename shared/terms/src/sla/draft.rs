//! Terms as they are gathered from a file and from flags, before they are complete.

use jiff::tz::TimeZone;
use roost_model::Timestamp;

use super::constraint::Constraint;
use super::error::excerpt;
use super::{SlaError, Terms, deadline};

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

/// Terms that may still lack their deadline. Start with [`Draft::read`] or the default.
#[derive(Debug, Clone, PartialEq)]
pub struct Draft {
    pub(super) terms: Terms,
    pub(super) has_deadline: bool,
    /// What the template that it came from allows.
    pub(super) constraints: Vec<Constraint>,
}

impl Default for Draft {
    fn default() -> Self {
        Self { terms: Terms::by(Timestamp::MAX), has_deadline: false, constraints: Vec::new() }
    }
}

impl Draft {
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

    /// Checks that the terms are complete, can hold, and keep to their template.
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
