//! Keeps the roll-ups current and ages raw samples, on a connection of its own.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roost_program::clock;
use roost_store::{Ledger, LedgerError};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

/// For how long raw samples are kept, unless `keep_samples` is set.
pub const DEFAULT_KEEP_SAMPLES: Duration = Duration::from_secs(2 * 86_400);
const PAUSE: Duration = Duration::from_secs(60);

/// It rests after each step for as long as the step took, so ingest has the lock half the time.
pub(crate) async fn follow(data_dir: PathBuf, keep_samples: Duration) {
    let mut fault = None;
    loop {
        let (data_dir, started) = (data_dir.clone(), Instant::now());
        let Ok(done) = spawn_blocking(move || step(&data_dir, keep_samples)).await else { return };
        let rest = if matches!(done, Ok(true)) { started.elapsed() } else { PAUSE };
        let before = std::mem::replace(&mut fault, done.err().map(|error| error.to_string()));
        if let Some(fault) = fault.as_ref().filter(|_| fault != before) {
            tracing::warn!(
                "cannot roll up attempts or age samples, which changes no total: {fault}"
            );
        }
        sleep(rest).await;
    }
}

/// Says whether there may be more to do.
fn step(data_dir: &Path, keep_samples: Duration) -> Result<bool, LedgerError> {
    let (mut ledger, now) = (Ledger::open(data_dir)?, clock::now());
    // Samples age last: a roll-up on old terms may rest on some that the new terms do not keep.
    let is_more = (ledger.roll_up(now))
        .and_then(|more| Ok(more || ledger.mend_rollups()? || ledger.mend_pool_days(now)?))
        .and_then(|more| Ok(more || ledger.roll_up_imported(now)?));
    if matches!(is_more, Ok(true)) {
        return is_more;
    }
    // But a fault in the roll-ups must not fill the disk.
    ledger.age_samples(now - keep_samples).and_then(|more| Ok(more || is_more?))
}
