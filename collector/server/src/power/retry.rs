//! Asks the ledger until it answers.

use std::time::Duration;

use roost_store::{Ledger, LedgerError};
use tokio::time::sleep;

use crate::writer::WriterHandle;

const PAUSE: Duration = Duration::from_secs(1);

/// Repeats `work` until the ledger has done it. Nothing is planned meanwhile, so no node sleeps.
pub(super) async fn insist<T: Send + 'static>(
    writer: &WriterHandle,
    work: impl Fn(&mut Ledger) -> Result<T, LedgerError> + Clone + Send + 'static,
) -> T {
    loop {
        if writer.fault().is_none()
            && let Ok(value) = writer.call(work.clone()).await
        {
            return value;
        }
        sleep(PAUSE).await;
    }
}
