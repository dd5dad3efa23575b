//! The pool's party to agreements: it answers brokers, and follows their jobs to the bill.

mod accounts;
mod demand;
mod options;
mod printing;
mod progress;
mod session;
mod turns;
mod watch;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use roost_core::agreements::policy::Settings;
use roost_core::power::Mode;
use roost_model::NodeName;
use roost_program::clock;
use roost_store::{Ledger, LedgerError};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::Options;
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

/// A submit host, by its broker's name.
#[derive(Debug, Clone)]
struct Host {
    name: NodeName,
    schedd: String,
}

/// The policies go in the ledger, so that all of its collectors vote alike.
pub(crate) fn configure(store: &mut Ledger, options: &Options) -> Result<(), LedgerError> {
    let Some(AgreementOptions(settings)) = options.agreements.clone() else { return Ok(()) };
    let wakes = options.power.as_ref().is_some_and(|power| power.policy.mode == Mode::Auto);
    let book = store.edit_agreements()?;
    book.set_policies(Settings { wakes, ..settings }, clock::now())?;
    book.commit()
}

/// Has a connection of its own, so that adding up many jobs holds back no agent.
pub(crate) async fn follow(data_dir: PathBuf) {
    let mut store = None;
    loop {
        let (data_dir, began) = (data_dir.clone(), Instant::now());
        let Ok(passed) = spawn_blocking(move || pass(store, &data_dir)).await else { return };
        let pause;
        (store, pause) = match passed {
            Ok((store, true)) => (Some(store), began.elapsed()),
            Ok((store, false)) => (Some(store), PASS.max(began.elapsed() * REST_FACTOR)),
            Err(error) => {
                tracing::warn!("cannot follow the agreements: {error}");
                (None, AFTER_A_FAULT)
            }
        };
        sleep(pause.min(AFTER_A_FAULT)).await;
    }
}

fn pass(store: Option<Ledger>, data_dir: &Path) -> Result<(Ledger, bool), LedgerError> {
    let mut store = store.map_or_else(|| Ledger::open(data_dir), Ok)?;
    watch::pass(&mut store, clock::now())?;
    let has_more = accounts::pass(&mut store, clock::now())?;
    Ok((store, has_more))
}

/// Keeps the machines' memory and GPUs for quotes, which the agents do not report.
pub(crate) async fn follow_machines(ledger: WriterHandle) {
    loop {
        let brokered = ledger.call(|store| store.read_agreements()?.brokered_schedds()).await;
        if !brokered.is_ok_and(|schedds| !schedds.is_empty()) {
            sleep(PASS * 2).await;
            continue;
        }
        let Ok(found) = spawn_blocking(roost_condor::pool::machines).await else { return };
        match found {
            Ok(machines) => {
                let kept = ledger.call(move |store| {
                    let book = store.edit_agreements()?;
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
