//! Decides whether a certificate lets its holder in, and ends the connection when it no longer does.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use roost_link::{Holder, Kind, Refusal, Validity};
use roost_model::{NodeName, Timestamp};
use roost_program::clock;
use roost_store::NodeId;
use roost_store::access::{Cause, KeyHolder};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::polling;
use crate::writer::WriterHandle;

/// How soon a revocation, made by `roost` or through another collector, ends a connection.
const DISMISSAL_POLL: Duration = Duration::from_millis(500);
/// A wait for a date is cut into pieces, since the clock may be set meanwhile.
const DATE_POLL: Duration = Duration::from_secs(3600);

/// The last dismissal of a key, by its id.
type LastDismissal = watch::Sender<Option<(i64, Refusal)>>;

pub(crate) struct Gate {
    writer: WriterHandle,
    /// By key. Only keys that the authority has certified get here.
    dismissals: Mutex<HashMap<[u8; 32], LastDismissal>>,
}

/// Leave to stay connected.
pub(crate) struct Pass {
    last_dismissal: watch::Receiver<Option<(i64, Refusal)>>,
    /// The last dismissal before it was given, which its lookup has taken into account.
    seen: i64,
    expires: Timestamp,
}

impl Gate {
    pub(crate) fn new(writer: WriterHandle) -> Self {
        Self { writer, dismissals: Mutex::default() }
    }

    pub(crate) async fn node(&self, holder: &Holder) -> Result<(NodeId, NodeName, Pass), Refusal> {
        match self.look_up(holder).await? {
            (KeyHolder::Node(id, name), pass) => Ok((id, name, pass.in_date()?)),
            _ => Err(Refusal::WrongKind),
        }
    }

    pub(crate) async fn broker(&self, holder: &Holder) -> Result<(NodeName, Pass), Refusal> {
        match self.look_up(holder).await? {
            (KeyHolder::Broker(name), pass) => Ok((name, pass.in_date()?)),
            _ => Err(Refusal::WrongKind),
        }
    }

    /// The name for a new certificate, for which an expired one is good enough.
    pub(crate) async fn renewal(&self, holder: &Holder, kind: Kind) -> Result<NodeName, Refusal> {
        match (self.look_up(holder).await?.0, kind) {
            (KeyHolder::Node(_, name), Kind::Node) | (KeyHolder::Broker(name), Kind::Broker) => {
                Ok(name)
            }
            _ => Err(Refusal::WrongKind),
        }
    }

    async fn look_up(&self, holder: &Holder) -> Result<(KeyHolder, Pass), Refusal> {
        // Callers would otherwise pile up behind a ledger that is stuck.
        if self.writer.fault().is_some() {
            return Err(Refusal::Unavailable);
        }
        let (key, expires) = (holder.key.fingerprint().0, holder.expires);
        // Before the ledger is asked, so that no dismissal falls between the two.
        let last_dismissal = self.dismissals().entry(key).or_default().subscribe();
        let found = self.writer.call(move |s| Ok((s.last_dismissal()?, s.holder_of(key)?)));
        let (seen, found) = found.await?;
        match found {
            KeyHolder::Revoked => Err(Refusal::Revoked),
            KeyHolder::Unknown => Err(Refusal::UnknownNode),
            _ if Validity::of(expires, clock::now()) == Validity::Lapsed => Err(Refusal::Lapsed),
            known => Ok((known, Pass { last_dismissal, seen, expires })),
        }
    }

    /// Passes on the dismissals after `last`, for ever.
    pub(crate) async fn follow(&self, mut last: i64) {
        loop {
            polling::pause(DISMISSAL_POLL).await;
            let new = self.writer.call(move |ledger| ledger.dismissals_after(last)).await;
            for dismissal in new.unwrap_or_default() {
                let refusal = match dismissal.cause {
                    Cause::Revoked | Cause::Retired => Refusal::Revoked,
                    Cause::Renamed(_) => Refusal::Renamed,
                };
                if let Some(last_dismissal) = self.dismissals().get(&dismissal.fingerprint) {
                    last_dismissal.send_replace(Some((dismissal.id, refusal)));
                }
                last = dismissal.id;
            }
        }
    }

    fn dismissals(&self) -> MutexGuard<'_, HashMap<[u8; 32], LastDismissal>> {
        self.dismissals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass {
    fn in_date(self) -> Result<Self, Refusal> {
        self.time_left().map(|_| self)
    }

    fn time_left(&self) -> Result<Duration, Refusal> {
        match Validity::of(self.expires, clock::now()) {
            Validity::Good(left) => Ok(left),
            Validity::Renew | Validity::Lapsed => Err(Refusal::RenewalDue),
        }
    }

    /// Waits until the connection has to end.
    pub(crate) async fn withdrawn(mut self) -> Refusal {
        loop {
            let left = match self.time_left() {
                Ok(left) => left,
                Err(refusal) => return refusal,
            };
            tokio::select! {
                () = sleep(left.min(DATE_POLL)) => {}
                later = self.last_dismissal.wait_for(|last| last.is_some_and(|(id, _)| id > self.seen)) => {
                    let later = later.ok().and_then(|last| *last);
                    return later.map_or(Refusal::Unavailable, |(_, refusal)| refusal);
                }
            }
        }
    }
}
