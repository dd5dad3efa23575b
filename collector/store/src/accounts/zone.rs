//! The site's time zone, by which days, months and tariffs' hours are told.

use jiff::tz::TimeZone;

use crate::changes::{Author, log};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, LedgerError, settings};

impl Ledger {
    /// UTC until an admin sets another.
    pub fn time_zone(&self) -> Result<TimeZone> {
        time_zone(&self.db)
    }

    /// Takes an IANA name, such as `Europe/London`.
    pub fn set_time_zone(&mut self, name: &str, by: &Author) -> Result<TimeZone> {
        let zone = time_zone_named(name)?;
        self.transact(|tx| set(tx, &zone, by))?;
        Ok(zone)
    }
}

pub(crate) fn set(db: &Connection, zone: &TimeZone, by: &Author) -> Result<()> {
    let name = zone.iana_name().expect("it was found by its name");
    if stored_name(db)? != name {
        settings::set(db, "time_zone", name)?;
        log(db, by, &format!("set the time zone to {name}"))?;
    }
    Ok(())
}

pub(crate) fn time_zone(db: &Connection) -> Result<TimeZone> {
    time_zone_named(&stored_name(db)?)
}

fn stored_name(db: &Connection) -> Result<String> {
    Ok(settings::get(db, "time_zone")?.unwrap_or_else(|| "UTC".to_owned()))
}

/// Looks up an IANA name in this machine's tzdata.
pub fn time_zone_named(name: &str) -> Result<TimeZone> {
    if name.eq_ignore_ascii_case("UTC") {
        return Ok(TimeZone::UTC);
    }
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        LedgerError::Refused(format!(
            "this machine knows no time zone named `{}`: give a name such as Europe/London, and \
             check that the tzdata package is installed",
            name.escape_debug()
        ))
    })
}
