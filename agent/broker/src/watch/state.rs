//! What the watch remembers from one look to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_condor::ToolError;
use roost_model::JobId;
use roost_program::logging::Warning;
use roost_terms::agreement::AgreementId;

use crate::broker::Broker;
use crate::notify::Notifier;
use crate::schedd;

/// What one look may spend on each kind of edit or action. The rest waits for the next.
pub const BUDGET: Duration = Duration::from_secs(3);
/// In a row. HTCondor's tools say the same of a job that has just left as of a missing right.
const MOST_REFUSALS: u32 = 5;

/// Whose turn it is to have their energy so far written.
#[derive(Debug, Default)]
pub struct EnergyTurn {
    pub last: Option<JobId>,
    pub due: Option<Instant>,
}

pub struct Watch {
    pub broker: Arc<Broker>,
    pub host_name: String,
    pub notifier: Notifier,
    /// The agreements whose submitters were on the socket of an earlier broker.
    pub cut_off: BTreeSet<AgreementId>,
    pub energy: EnergyTurn,
    /// Letters that could not be sent, and when to try again.
    pub undelivered: BTreeMap<AgreementId, Instant>,
    /// Of the schedd's, in a row.
    pub refusals: u32,
    pub warning: Warning,
}

impl Watch {
    pub fn new(broker: Arc<Broker>, host_name: String, notifier: Notifier) -> Self {
        let cut_off = broker.book().records.agreements.keys().copied().collect();
        let (energy, undelivered, refusals, warning) = Default::default();
        Self { broker, host_name, notifier, cut_off, energy, undelivered, refusals, warning }
    }

    /// The schedd has not let a job be edited, held or removed.
    pub fn refused(&mut self, error: &ToolError) {
        tracing::debug!("{error}");
        self.refusals = self.refusals.saturating_add(1);
        if self.refusals == 2 {
            let _ = schedd::introduce().inspect_err(|error| self.warning.raise(error));
        } else if self.refusals > MOST_REFUSALS {
            return self.warning.raise(
                "the schedd lets the broker change no job: its user must be in \
                  QUEUE_SUPER_USERS, as the drop-in has roost-broker, and known to the schedd. As \
                  root, run `condor_qusers -add roost-broker`",
            );
        }
        self.broker.poke();
    }
}
