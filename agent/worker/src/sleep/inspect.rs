//! The thorough check before a sleep, which asks logind and the startd.

use roost_condor::ToolError;
use roost_model::power::Hindrance;

use super::{logind, people};
use crate::condor::gate;
use crate::config::SleepConfig;

pub struct Findings {
    pub hindrances: Vec<Hindrance>,
    /// The lease that the startd shows, in seconds since 1970, unless none is running.
    pub closed_until: Option<i64>,
}

/// Blocks. The startd is asked last, so that its answer is the freshest.
pub fn inspect(config: &SleepConfig) -> Findings {
    let mut hindrances = people::from_files(config);
    let mut faults = Vec::new();
    match logind::inhibitors().and_then(|inhibitors| Ok((logind::sessions()?, inhibitors))) {
        Ok((sessions, inhibitors)) => {
            hindrances.extend(people::hindrances(&sessions, &inhibitors, config));
            if config.command.is_none() {
                faults.extend(logind::allows(config).err());
            }
        }
        // A command needs no logind, but one that is there and hangs may know of someone.
        Err(ToolError::NotInstalled { .. } | ToolError::Failed { .. })
            if config.command.is_some() => {}
        Err(error) => {
            faults.push(Hindrance::CannotSleep(format!("logind does not answer: {error}")))
        }
    }
    let (work, closed_until) = match gate::ask() {
        Ok(Some(startd)) => (startd.work, Some(startd.closed_until)),
        Ok(None) => (None, None),
        Err(doubt) => (Some(doubt), Some(0)),
    };
    hindrances.extend(work.into_iter().chain(faults));
    Findings { hindrances, closed_until }
}
