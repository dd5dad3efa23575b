//! Tells each node what the pool knows of its hardware: its speed, and what its like have read.

use std::collections::HashMap;
use std::time::Duration;

use roost_core::Speeds;
use roost_model::hardware::NodeReadings;
use roost_store::{Ledger, LedgerError};
use tokio::sync::watch;

use crate::polling;
use crate::writer::WriterHandle;

const POLL: Duration = Duration::from_secs(2);
/// A look reads every node, so a large pool waits a [`POLL`] for each so many, up to a minute.
const NODES_PER_POLL: usize = 100;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Hardware {
    pub speeds: Speeds,
    /// By hardware model.
    lent: HashMap<String, Vec<NodeReadings>>,
}

impl Hardware {
    pub(crate) fn read(ledger: &Ledger) -> Result<Self, LedgerError> {
        Ok(Self { speeds: ledger.speeds()?, lent: ledger.lent_readings()? })
    }

    pub(super) fn lent_to(&self, model: &str) -> &[NodeReadings] {
        self.lent.get(model).map_or(&[], Vec::as_slice)
    }

    /// Reads the ledger again and again, since other collectors and `roost` write to it too.
    pub(crate) async fn follow(
        writer: WriterHandle,
        publish: watch::Sender<Self>,
        on_new_speeds: impl Fn(),
    ) {
        loop {
            let polls = (publish.borrow().speeds.workers() / NODES_PER_POLL).clamp(1, 30);
            polling::pause(POLL * polls as u32).await;
            if let Ok(found) = writer.call(|ledger| Self::read(ledger)).await {
                if found.speeds != publish.borrow().speeds {
                    on_new_speeds();
                }
                publish.send_if_modified(|known| std::mem::replace(known, found) != *known);
            }
        }
    }
}
