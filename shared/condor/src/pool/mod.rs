//! The pool's demand, and the offline ads that keep sleepers visible to it.
//!
//! [`publish`] needs `ADVERTISE_STARTD` at the pool's collector. All else needs only `READ`.

mod deferral;
mod machines;
mod matching;
mod needs;
mod negotiator;
mod parallel;
mod publish;
mod queue;
mod relevant;
mod sleeper;
mod slots;
mod status;
mod survey;
pub mod wiring;

use std::time::{SystemTime, UNIX_EPOCH};

use roost_model::Timestamp;

use crate::{Ad, ToolError};

pub use machines::machines;
pub use needs::{Needs, Suited};
pub use publish::{Published, publish};
pub use queue::Owners;
pub use sleeper::Sleeper;
pub use slots::is_out_of_service;
pub use survey::{Survey, Surveyor};

/// The agent's lease on a node that it has closed to new jobs.
const CLOSED_UNTIL: &str = "RoostClosedUntil";
/// When Roost advertised an offline ad. It also tells Roost's ads from any others.
const OFFLINE_SINCE: &str = "RoostOfflineSince";

/// Why the pool could not be read or written to.
#[derive(Debug, thiserror::Error)]
pub enum PoolError {
    #[error("HTCondor's tools are not in PATH")]
    NoCondor,
    #[error(
        "the pool did not take Roost's ads ({said}). Give this user ADVERTISE_STARTD on the \
         central manager, as `roost-collector condor-config --negotiator` does"
    )]
    NotAllowed { said: String },
    #[error(
        "a negotiator of HTCondor {0} crashes when it matches an offline ad, so Roost advertises \
         none. Jobs still wake sleepers. Upgrade it to 24.0.4, 24.4 or later"
    )]
    FragileNegotiator(String),
    #[error("condor_q -analyze said nothing of slot {0}")]
    NoAnswer(String),
    #[error(transparent)]
    Tool(ToolError),
    #[error("cannot write a temporary file: {0}")]
    Io(#[from] std::io::Error),
}

impl From<ToolError> for PoolError {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::NotInstalled { .. } => Self::NoCondor,
            other => Self::Tool(other),
        }
    }
}

/// The machine in the ad that `condor_rooster` gives its command on standard input.
pub fn machine_of(rooster_ad: &str) -> Option<String> {
    let ad = Ad::parse(rooster_ad);
    let after_slot = || Some(ad.string("Name")?.rsplit('@').next()?.to_owned());
    ad.string("Machine").or_else(after_slot).filter(|machine| !machine.is_empty())
}

fn is_ours(ad: &Ad) -> bool {
    ad.expression(OFFLINE_SINCE).is_some()
}

fn now() -> Timestamp {
    let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp::from_seconds(since_1970.as_secs() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roosters_ad_names_its_machine() {
        let ad = "Name = \"slot1@glidein@w2.example\"\r\nOffline = true\r\n";
        assert_eq!(machine_of(ad).unwrap(), "w2.example");
        assert_eq!(machine_of(&format!("{ad}Machine = \"w1\"\n")).unwrap(), "w1");
        assert_eq!(machine_of("w1.example\n"), None);
    }
}
