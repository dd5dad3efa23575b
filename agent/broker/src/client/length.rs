//! Reads a run time, from a flag or from a job's ad.

use std::time::Duration;

use roost_program::duration;
use roost_terms::sla;

/// HTCondor counts in whole seconds.
pub fn length(text: &str) -> Result<Duration, String> {
    let length = duration::parse(text).map_err(|error| error.to_string())?;
    let is_sane = (Duration::from_secs(1)..=sla::HORIZON).contains(&length);
    is_sane.then_some(length).ok_or_else(|| "give a run time from 1s to 366d".to_owned())
}
