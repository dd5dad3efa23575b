//! Which of the collectors that share a ledger does what only one of them may.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::collectors::{CollectorId, Introduction, Registration, Term, View};
use tokio::sync::{oneshot, watch};

/// How soon a lead that has come free is taken.
const RENEWAL: Duration = Duration::from_millis(500);
/// With the database out of reach, nothing is gained by waiting to say goodbye.
const LEAVING: Duration = Duration::from_secs(5);

/// This collector's view of the lead. It has none while the database is out of reach.
#[derive(Debug, Clone)]
pub(crate) struct Lead(pub watch::Receiver<Option<View>>);

impl Lead {
    /// Runs `task` on a copy of `input` whenever this collector leads. Ends only if that does.
    pub async fn while_held<T: Clone, F: Future<Output = ()>>(
        self,
        input: T,
        task: impl Fn(T) -> F,
    ) {
        self.in_each_term(move |_| task(input.clone())).await;
    }

    /// As [`Self::while_held`], for a task that writes under its term.
    pub async fn in_each_term<F: Future<Output = ()>>(mut self, mut task: impl FnMut(Term) -> F) {
        while let Ok(Some(term)) = self.until(|term| term.is_some()).await {
            tokio::select! {
                () = task(term) => return,
                _ = self.until(|present| present != Some(term)) => {}
            }
        }
    }

    async fn until(
        &mut self,
        holds: impl Fn(Option<Term>) -> bool,
    ) -> Result<Option<Term>, watch::error::RecvError> {
        self.0.wait_for(|view| holds(own_term(view))).await.map(|view| own_term(&view))
    }
}

fn own_term(view: &Option<View>) -> Option<Term> {
    view.filter(|view| view.leads).map(|view| view.term)
}

/// Keeps a collector's registration for as long as it is not dropped.
pub(crate) enum Membership {
    /// On SQLite, the lock on the data directory leaves no one to share with.
    Alone(watch::Sender<Option<View>>),
    Shared {
        id: CollectorId,
        stay: mpsc::Sender<()>,
        left: oneshot::Receiver<()>,
    },
}

impl Membership {
    pub fn begin(
        data_dir: &Path,
        ledger: &mut Ledger,
        listen: SocketAddr,
    ) -> Result<(Self, Lead), Failure> {
        let Some(database) = Ledger::database(data_dir)? else {
            let views =
                watch::Sender::new(Some(View { term: Term::ALONE, leads: true, returns: 0 }));
            let lead = Lead(views.subscribe());
            return Ok((Self::Alone(views), lead));
        };
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let (host, listen) = (host.trim().to_owned(), listen.to_string());
        let about = Introduction { host, listen, started: clock::now() };
        let registration = Registration::take(&database, about)?;
        let id = registration.id();
        ledger.serve_as(id);
        tracing::info!("the ledger is in {database}");
        let ((views, lead), (stay, staying), (leaving, left)) =
            (watch::channel(None), mpsc::channel(), oneshot::channel());
        // On a thread of its own, so that no backlog of the ledger's can cost it the lead.
        let beat = move || {
            keep(registration, &views, &staying);
            let _ = leaving.send(());
        };
        std::thread::Builder::new()
            .name("heartbeat".into())
            .spawn(beat)
            .map_err(Failure::failed)?;
        Ok((Self::Shared { id, stay, left }, Lead(lead)))
    }

    /// `None` if it is alone.
    pub fn id(&self) -> Option<CollectorId> {
        if let Self::Shared { id, .. } = self { Some(*id) } else { None }
    }

    /// Gives up the registration, and with it the lead.
    pub async fn end(self) {
        match self {
            Self::Alone(views) => drop(views),
            Self::Shared { stay, left, .. } => {
                drop(stay);
                let _ = tokio::time::timeout(LEAVING, left).await;
            }
        }
    }
}

fn keep(
    mut registration: Registration,
    views: &watch::Sender<Option<View>>,
    stay: &mpsc::Receiver<()>,
) {
    let mut trouble = None;
    loop {
        let renewed = registration.renew().map_err(|error| error.to_string());
        let (view, before) = (renewed.as_ref().ok().copied(), *views.borrow());
        match (renewed, before.map(|before| before.leads)) {
            (Err(cause), _) if trouble.as_ref() != Some(&cause) => {
                tracing::warn!("this collector does not plan, as it is out of touch: {cause}");
                trouble = Some(cause);
            }
            (Ok(View { leads, .. }), led) if led != Some(leads) => {
                tracing::info!("{} collector plans", if leads { "this" } else { "another" });
                trouble = None;
            }
            _ => {}
        }
        if view != before {
            views.send_replace(view);
        }
        if stay.recv_timeout(RENEWAL) != Err(RecvTimeoutError::Timeout) {
            break;
        }
    }
    if let Err(error) = registration.leave() {
        tracing::warn!("cannot tell the other collectors that this one stops: {error}");
    }
}
