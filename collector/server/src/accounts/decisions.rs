//! Keeps the file of decisions beside the ledger up to date, and tells of a restore that it shows.

use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::accounts::Author;
use tokio::task::spawn_blocking;

use crate::polling;
use crate::writer::WriterHandle;

/// How soon a decision made through another collector is in this one's file.
const POLL: Duration = Duration::from_secs(1);

pub(crate) fn keep(ledger: &mut Ledger, data_dir: &Path) -> Result<(), Failure> {
    let by = Author { name: "roost-collector".to_owned(), at: clock::now() };
    let comparison = ledger.keep_decisions(data_dir, &by)?;
    comparison.warnings(data_dir).iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

/// Does so after each change to the ledger and each letter, for ever.
pub(crate) async fn follow(data_dir: PathBuf, writer: WriterHandle) {
    let (mut known, mut failure) = (None, None);
    loop {
        polling::pause(POLL).await;
        let revision =
            writer.call(|ledger| Ok((ledger.revision()?, ledger.last_sendings()?))).await.ok();
        if revision.is_none() || revision == known {
            continue;
        }
        let data_dir = data_dir.clone();
        let once = move || keep(&mut Ledger::open(&data_dir)?, &data_dir);
        let Ok(kept) = spawn_blocking(once).await else { return };
        let before = std::mem::replace(&mut failure, kept.err());
        match &failure {
            None => known = revision,
            Some(cause) if failure != before => tracing::error!("{cause}"),
            Some(_) => {}
        }
    }
}
