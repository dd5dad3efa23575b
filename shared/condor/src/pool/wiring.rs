//! Asks which daemons the pool has, and how the running ones are configured.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{PoolError, status};
use crate::Tool;

/// A daemon that is well answers in milliseconds.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The names of the machines that have slots.
pub fn workers() -> Result<BTreeSet<String>, PoolError> {
    let ads = status::ads(status::SLOTS, "DynamicSlot =!= true", ["Machine"])?;
    Ok(ads.iter().filter_map(|ad| ad.string("Machine")).collect())
}

pub fn schedds() -> Result<BTreeSet<String>, PoolError> {
    let ads = status::ads(Some("-schedd"), "true", ["Name"])?;
    Ok(ads.iter().filter_map(|ad| ad.string("Name")).collect())
}

pub fn schedd_setting(schedd: &str, setting: &str) -> Result<Option<String>, PoolError> {
    setting_of(&["-name", schedd, "-schedd"], setting)
}

pub fn negotiator_setting(setting: &str) -> Result<Option<String>, PoolError> {
    setting_of(&["-negotiator"], setting)
}

fn setting_of(daemon: &[&str], setting: &str) -> Result<Option<String>, PoolError> {
    let value = Tool::new("condor_config_val").args(daemon).args([setting]).timeout(TIMEOUT).run();
    match value {
        Err(error) if error.to_string().contains("Not defined") => Ok(None),
        value => Ok(Some(value?.trim().to_owned())
            .filter(|value| !value.is_empty() && !value.starts_with("Not defined"))),
    }
}
