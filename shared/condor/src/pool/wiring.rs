//! Asks which daemons the pool has, and how the running ones are configured.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{OFFLINE_SINCE, PoolError, status};
use crate::{Tool, ToolError};

/// A daemon that is well answers in milliseconds.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The names of the machines that have slots.
pub fn workers() -> Result<BTreeSet<String>, PoolError> {
    listed(status::SLOTS, "DynamicSlot =!= true", "Machine")
}

/// The machines that something other than Roost has advertised as asleep.
pub fn hibernating() -> Result<BTreeSet<String>, PoolError> {
    listed(status::SLOTS, &format!("Offline =?= true && isUndefined({OFFLINE_SINCE})"), "Machine")
}

/// The names of the running `condor_defrag` daemons.
pub fn defrags() -> Result<BTreeSet<String>, PoolError> {
    listed(Some("-defrag"), "true", "Name")
}

/// The names of the schedds that HTCondor's collector lists.
pub fn schedds() -> Result<BTreeSet<String>, PoolError> {
    listed(Some("-schedd"), "true", "Name")
}

fn listed(kind: Option<&str>, constraint: &str, name: &str) -> Result<BTreeSet<String>, PoolError> {
    Ok(status::ads(kind, constraint, [name])?.iter().filter_map(|ad| ad.string(name)).collect())
}

/// Asks the running schedd, not the files. `None` if the setting is undefined or empty.
pub fn schedd_setting(schedd: &str, setting: &str) -> Result<Option<String>, PoolError> {
    setting_of(&["-name", schedd, "-schedd"], setting)
}

/// Asks the running negotiator, not the files. `None` if the setting is undefined or empty.
pub fn negotiator_setting(setting: &str) -> Result<Option<String>, PoolError> {
    setting_of(&["-negotiator"], setting)
}

fn setting_of(daemon: &[&str], setting: &str) -> Result<Option<String>, PoolError> {
    let value = Tool::new("condor_config_val").args(daemon).args([setting]).timeout(TIMEOUT).run();
    match value {
        Err(ToolError::Failed { stderr, .. }) if stderr.contains("Not defined") => Ok(None),
        value => Ok(Some(value?.trim().to_owned())
            .filter(|value| !value.is_empty() && !value.starts_with("Not defined"))),
    }
}
