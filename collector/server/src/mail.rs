//! The collector's mail: its settings, the letters of a month's end, and sending the outbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_commands::accounts::post_month_end;
use roost_mail::{MailError, Relay};
use roost_program::clock;
use roost_store::outbox::{RELAY_NOTES, Waiting};
use roost_store::{Ledger, LedgerError};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::polling;
use crate::writer::WriterHandle;

/// How soon a closing, or a letter, is noticed.
const POLL: Duration = Duration::from_secs(1);
/// How soon the end of a month is noticed, or a fault is tried again.
const CALENDAR_POLL: Duration = Duration::from_secs(300);

/// The settings file's `[mail]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct MailSettings(pub Relay);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    server: String,
    from: String,
}

impl TryFrom<Written> for MailSettings {
    type Error = String;
    fn try_from(Written { server, from }: Written) -> Result<Self, String> {
        roost_mail::address(&from).map_err(|error| format!("`from`: {error}"))?;
        match server.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) {
            true => Ok(Self(Relay { server, from })),
            false => Err("give the mail `server` as HOST:PORT, such as localhost:25".to_owned()),
        }
    }
}

/// Held while a letter is on its way. A collector that stops waits for it, so that a restart leaves
/// no letter in doubt.
pub(crate) type Sending = Arc<Mutex<()>>;

/// Queues a month's letters after each change to the ledger, and as time passes.
pub(crate) async fn follow_months((data_dir, writer): (PathBuf, WriterHandle)) {
    let mut last: Option<(i64, Instant)> = None;
    loop {
        polling::pause(POLL).await;
        let Ok(revision) = writer.call(|ledger| ledger.revision()).await else { continue };
        if last.is_some_and(|(seen, at)| seen == revision && at.elapsed() < CALENDAR_POLL) {
            continue;
        }
        let data_dir = data_dir.clone();
        let once = move || post_month_end(&mut Ledger::open(&data_dir)?, clock::now());
        let Ok(posted) = spawn_blocking(once).await else { return };
        if let Err(error) = posted {
            tracing::warn!("cannot write the mail of the month's end, and will try again: {error}");
        }
        last = Some((revision, Instant::now()));
    }
}

/// Keeps the ledger told that there is a relay, so that commands can say when there is none.
pub(crate) async fn note_relay(writer: WriterHandle) {
    loop {
        let noted = writer.call(|ledger| ledger.note_relay(clock::now())).await;
        sleep(if noted.is_ok() { RELAY_NOTES } else { POLL }).await;
    }
}

/// Sends the outbox's letters, one at a time, for ever.
pub(crate) async fn send(data_dir: PathBuf, relay: Relay, writer: WriterHandle, sending: Sending) {
    loop {
        let Ok(Some(waiting)) = writer.call(|ledger| ledger.next_letter(clock::now())).await else {
            sleep(POLL).await;
            continue;
        };
        let (data_dir, relay) = (data_dir.clone(), relay.clone());
        let held = sending.clone().lock_owned().await;
        let once = move || {
            let sent = send_one(&data_dir, &relay, &waiting);
            drop(held);
            sent
        };
        let Ok(sent) = spawn_blocking(once).await else { return };
        if let Err(error) = sent {
            tracing::warn!("cannot keep the record of a letter: {error}");
            sleep(CALENDAR_POLL / 10).await;
        }
    }
}

fn send_one(data_dir: &Path, relay: &Relay, waiting: &Waiting) -> Result<(), LedgerError> {
    let mut ledger = Ledger::open(data_dir)?;
    let (is_claimed, fault) = match relay.announce(&waiting.letter) {
        Ok(announced) if ledger.claim_letter(waiting, clock::now())? => {
            (true, announced.hand_over().err())
        }
        // Another collector has it, or it was withdrawn.
        Ok(_) => return Ok(()),
        Err(fault) => (false, Some(fault)),
    };
    let (to, server) = (waiting.letter.to.join(", "), &relay.server);
    match &fault {
        None => tracing::info!("mailed {} to {to}", waiting.key),
        Some(MailError::Unconfirmed(cause)) => {
            tracing::warn!(
                "{server} did not confirm the mail to {to}, which is not repeated: {cause}"
            );
        }
        Some(cause) => tracing::warn!("cannot mail {to} through {server}: {cause}"),
    }
    ledger.settle_letter(waiting, is_claimed, fault.as_ref(), clock::now())
}
