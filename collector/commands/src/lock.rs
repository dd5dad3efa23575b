//! Keeps a data directory to one collector, and tells whether it has one.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_program::Failure;
use roost_store::Ledger;

/// Where the packaged collector keeps its ledger.
pub const DEFAULT_DATA_DIR: &str = "/var/lib/roost";

/// Enough to outlast [`is_running`], or the exit of a collector that was just killed.
const TRIES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(20);

/// The lock is on the directory itself, so that it leaves no file of the wrong owner behind. The
/// kernel releases it however the collector ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Fails if another collector still holds it after a second.
    pub fn take(data_dir: &Path) -> Result<Self, Failure> {
        let shown = data_dir.display();
        let cannot = |error| Failure::failed(format!("cannot lock {shown}: {error}"));
        let folder = File::open(folder(data_dir)).map_err(cannot)?;
        for _ in 0..TRIES {
            match folder.try_lock() {
                Ok(()) => return Ok(Self(folder)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(cannot(error)),
            }
        }
        Err(Failure::failed(format!(
            "another collector is running on {shown}: stop it, or give a different --data-dir"
        )))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that has not yet exec'd shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// Whether a collector is running on `data_dir`, or anywhere on the database that it names.
pub fn is_running(data_dir: &Path) -> bool {
    let collectors = || Ledger::open(data_dir).and_then(|ledger| ledger.collectors());
    is_locked(data_dir)
        || matches!(Ledger::database(data_dir), Ok(Some(_)))
            && collectors().is_ok_and(|running| !running.is_empty())
}

fn is_locked(data_dir: &Path) -> bool {
    File::open(folder(data_dir))
        .is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join(".")
}
