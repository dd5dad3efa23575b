//! Tells each node what the pool knows of its hardware: its speed, and what its like have read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use roost_core::Speeds;
use roost_model::hardware::NodeReadings;
use roost_store::{Ledger, LedgerError};
use tokio::sync::watch;

use crate::writer::WriterHandle;

const POLL: Duration = Duration::from_secs(2);
/// A look reads every node, so in a large pool it is followed by this many times as long a rest.
const REST: u32 = 500;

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
        let mut rest = POLL;
        loop {
            tokio::time::sleep(rest).await;
            let look = |ledger: &mut Ledger| {
                let began = Instant::now();
                Ok((Self::read(ledger)?, began.elapsed()))
            };
            if let Ok((found, took)) = writer.call(look).await {
                rest = (took * REST).clamp(POLL, 30 * POLL);
                if found.speeds != publish.borrow().speeds {
                    on_new_speeds();
                }
                publish.send_if_modified(|known| std::mem::replace(known, found) != *known);
            }
        }
    }
}
