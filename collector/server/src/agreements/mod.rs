//! The pool's party to agreements: it answers brokers, and follows their jobs to the bill.

mod accounts;
mod commands;
mod demand;
mod energy;
mod host;
mod options;
mod progress;
mod session;
mod turns;
mod watch;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roost_core::agreements::policy::Settings;
use roost_program::clock;
use roost_store::{Ledger, LedgerError};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::writer::WriterHandle;

pub(crate) use demand::view;
pub use options::AgreementOptions;
pub(crate) use session::attend;

/// How soon an ended job, a risk or a late node is acted on.
const PASS: Duration = Duration::from_millis(500);
/// However many agreements are open, watching them takes a tenth of a core at most.
const REST_FACTOR: u32 = 9;
const AFTER_A_FAULT: Duration = Duration::from_secs(5);
/// Between two looks at what HTCondor's machines have.
const RESURVEY: Duration = Duration::from_secs(30);

/// The policies go in the ledger, so that all of its collectors vote alike.
pub(crate) fn configure(
    ledger: &mut Ledger,
    AgreementOptions(settings): AgreementOptions,
    wakes: bool,
) -> Result<(), LedgerError> {
    let book = ledger.edit_agreements()?;
    book.set_policies(Settings { wakes, ..settings }, clock::now())?;
    book.commit()
}

/// Has a connection of its own, so that adding up many jobs holds back no agent.
pub(crate) async fn follow(data_dir: PathBuf) {
    let mut ledger = None;
    loop {
        let (data_dir, began) = (data_dir.clone(), Instant::now());
        let Ok(passed) = spawn_blocking(move || pass(ledger, &data_dir)).await else { return };
        let pause;
        (ledger, pause) = match passed {
            Ok((ledger, true)) => (Some(ledger), began.elapsed()),
            Ok((ledger, false)) => (Some(ledger), PASS.max(began.elapsed() * REST_FACTOR)),
            Err(error) => {
                tracing::warn!("cannot follow the agreements: {error}");
                (None, AFTER_A_FAULT)
            }
        };
        sleep(pause.min(AFTER_A_FAULT)).await;
    }
}

fn pass(ledger: Option<Ledger>, data_dir: &Path) -> Result<(Ledger, bool), LedgerError> {
    let mut ledger = ledger.map_or_else(|| Ledger::open(data_dir), Ok)?;
    watch::pass(&mut ledger, clock::now())?;
    let has_more = accounts::pass(&mut ledger, clock::now())?;
    Ok((ledger, has_more))
}

/// Keeps the machines' memory and GPUs for quotes, which the agents do not report.
pub(crate) async fn follow_machines(writer: WriterHandle) {
    loop {
        let brokered = writer.call(|ledger| ledger.read_agreements()?.brokered_schedds()).await;
        if !brokered.is_ok_and(|schedds| !schedds.is_empty()) {
            sleep(PASS * 2).await;
            continue;
        }
        let Ok(found) = spawn_blocking(roost_condor::pool::machines).await else { return };
        match found {
            Ok(machines) => {
                let kept = writer.call(move |ledger| {
                    let book = ledger.edit_agreements()?;
                    if book.machines()? != machines {
                        book.set_machines(&machines)?;
                    }
                    book.commit()
                });
                let _ = kept.await;
            }
            Err(error) => tracing::debug!("cannot list the pool's machines: {error}"),
        }
        sleep(RESURVEY).await;
    }
}
