//! Keeps an eye on the budgets, and posts their notices and users' monthly mails to the outbox.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roost_commands::accounts::{budget, monthly_mail};
use roost_program::clock;
use roost_program::logging::Warning;
use roost_store::{Ledger, LedgerError};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::polling;
use crate::writer::WriterHandle;

const PERIOD: Duration = Duration::from_secs(300);
/// How soon it looks again after an admin's change, such as a new budget.
const POLL: Duration = Duration::from_secs(1);
/// However large the pool, this takes a twentieth of a core at most.
const REST_FACTOR: u32 = 19;

pub(crate) async fn follow((data_dir, writer): (PathBuf, WriterHandle)) {
    let revision = async || writer.call(|ledger| ledger.revision()).await.ok();
    let mut warning = Warning::default();
    loop {
        let (data_dir, seen, began) = (data_dir.clone(), revision().await, Instant::now());
        match spawn_blocking(move || pass(&data_dir)).await {
            Ok(Ok(())) => warning = Warning::default(),
            Ok(Err(error)) => {
                warning.raise(format_args!("cannot post budgets' notices or users' mail: {error}"));
            }
            Err(_) => return,
        }
        sleep((began.elapsed() * REST_FACTOR).max(POLL)).await;
        while began.elapsed() < PERIOD && revision().await == seen {
            polling::pause(POLL).await;
        }
    }
}

fn pass(data_dir: &Path) -> Result<(), LedgerError> {
    let (mut ledger, now) = (Ledger::open(data_dir)?, clock::now());
    let noticed = budget::post_notices(&mut ledger, now);
    monthly_mail::post_letters(&mut ledger, now).and(noticed)
}
