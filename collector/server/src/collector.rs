//! A running collector: the ledger's thread, and the tasks that feed it.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use roost_commands::Lock;
use roost_commands::access;
use roost_core::accounts::PueBook;
use roost_core::power::Mode;
use roost_link::{JoinToken, Listener};
use roost_model::Timestamp;
use roost_program::{Failure, clock};
use roost_store::accounts::Author;
use roost_store::collectors::Term;
use roost_store::{Ledger, LedgerError};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

use crate::accounts::{self, decisions, outcomes, reconcile};
use crate::leader::Membership;
use crate::links::{Hardware, Sessions};
use crate::power::{Control, shared};
use crate::writer::WriterHandle;
use crate::{Options, agreements, http, mail, polling};

/// How soon a PUE set by `roost`, or one whose date has come, reaches the agents.
const PUE_POLL: Duration = Duration::from_secs(1);
/// Partitions are made days ahead, so many tries can give way to reports.
const PARTITION_POLL: Duration = Duration::from_secs(600);

/// A running collector. It holds the lock on its data directory until it is stopped or dropped.
pub struct Collector {
    data_dir: PathBuf,
    address: SocketAddr,
    http_address: Option<SocketAddr>,
    listener: Arc<Listener>,
    writer: WriterHandle,
    writer_ended: Option<oneshot::Receiver<()>>,
    tasks: JoinSet<()>,
    sending: mail::Sending,
    membership: Membership,
    _lock: Lock,
}

impl Collector {
    /// Opens the ledger, making it if need be, and serves on the current tokio runtime.
    pub fn start(options: Options) -> Result<Self, Failure> {
        let mut ledger = Ledger::open_or_create(&options.data_dir)?;
        let lock = Lock::take(&options.data_dir)?;
        // Before anyone is let in, and before an empty ledger is given an authority of its own.
        decisions::keep(&mut ledger, &options.data_dir)?;
        let authority = access::authority(&mut ledger)?;
        let listener = Listener::bind(options.listen, &authority)
            .map_err(|error| cannot_bind("--listen", options.listen, &error))?;
        let address = listener.address().map_err(Failure::failed)?;
        let bind = |at| http::Server::bind(at, &options.web, &options.data_dir, &authority);
        let http = options.http.map(bind).transpose()?;
        let (membership, lead) = Membership::begin(&options.data_dir, &mut ledger, address)?;
        // Only now, so that a start that fails changes no bill.
        let book = configure(&mut ledger, &options)?;
        let alone = options.power.clone().filter(|_| membership.id().is_none());
        let power = alone.map(|power| Control::load(&ledger, power, Term::ALONE));
        let (control, mut power) = power.transpose()?.unzip();
        let dismissed = ledger.last_dismissal()?;
        let (publish_hardware, hardware) = watch::channel(Hardware::read(&ledger)?);
        ledger.keep_few_pages()?;
        let (writer, writer_ended) = WriterHandle::start(ledger).map_err(Failure::failed)?;

        let (listener, (publish, pue)) = (Arc::new(listener), watch::channel(book));
        let mut tasks = JoinSet::new();
        if let Some(control) = control {
            tasks.spawn(control.run(writer.clone(), pue.clone()));
        } else if let Some((id, options)) = membership.id().zip(options.power) {
            let registration = (id, lead.clone());
            power =
                Some(shared::start(&mut tasks, registration, options, writer.clone(), pue.clone()));
        }
        if let Some(power) = power.clone() {
            tasks.spawn(power.follow_limits(writer.clone()));
        }
        let data_dir = options.data_dir;
        let sessions =
            Sessions::new(authority, data_dir.clone(), writer.clone(), (pue, hardware), power);
        let sessions = Arc::new(sessions);
        tasks.spawn(accept(listener.clone(), sessions.clone()));
        tasks.spawn(async move { sessions.gate().follow(dismissed).await });
        if membership.id().is_some() {
            tasks.spawn(lead.clone().while_held(writer.clone(), add_partitions));
        }
        tasks.spawn(decisions::follow(data_dir.clone(), writer.clone()));
        tasks.spawn(follow_pue(writer.clone(), publish.clone()));
        // The planner ranks its nodes afresh whenever the PUEs are published.
        let rank_afresh = move || publish.send_modify(|_| {});
        tasks.spawn(Hardware::follow(writer.clone(), publish_hardware, rank_afresh));
        let feeds = (data_dir.clone(), writer.clone());
        tasks.spawn(lead.clone().while_held(feeds, accounts::feeds::follow));
        if let Some(keep) = options.keep_samples {
            let upkeep = move |data_dir| accounts::follow(data_dir, keep);
            tasks.spawn(lead.clone().while_held(data_dir.clone(), upkeep));
        }
        let both = (data_dir.clone(), writer.clone());
        tasks.spawn(lead.clone().while_held(both, accounts::notices::follow));
        if options.agreements.is_some() {
            tasks.spawn(lead.clone().while_held(data_dir.clone(), agreements::follow));
        }
        tasks.spawn(
            lead.clone().while_held((data_dir.clone(), writer.clone()), mail::follow_months),
        );
        let sending = mail::Sending::default();
        if let Some(relay) = options.mail {
            tasks.spawn(mail::note_relay(writer.clone()));
            tasks.spawn(mail::send(data_dir.clone(), relay, writer.clone(), sending.clone()));
        }
        if options.ask_schedds {
            tasks.spawn(lead.clone().while_held(writer.clone(), agreements::follow_machines));
            tasks.spawn(lead.clone().while_held(writer.clone(), outcomes::follow));
            tasks.spawn(lead.while_held(writer.clone(), reconcile::follow));
        }
        tracing::info!("listening for agents on {address}");
        let http_address = http.map(|server| {
            let address = server.address;
            tasks.spawn(server.serve(writer.clone()));
            address
        });
        Ok(Self {
            data_dir,
            address,
            http_address,
            listener,
            writer,
            writer_ended: Some(writer_ended),
            tasks,
            sending,
            membership,
            _lock: lock,
        })
    }

    /// Where agents reach it.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where the API and the dashboard are served, if they are.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http_address
    }

    /// Makes a token with which agents can join for `lifetime`.
    pub fn create_token(&self, lifetime: Duration) -> Result<JoinToken, Failure> {
        access::create_token(&mut Ledger::open(&self.data_dir)?, lifetime)
    }

    /// Closes every connection, commits what has been taken from them, and frees the directory.
    pub async fn stop(mut self) {
        self.tasks.shutdown().await;
        drop(self.sending.lock().await);
        self.writer.stop();
        self.listener.close().await;
        if let Some(closed) = self.writer_ended.take() {
            let _ = closed.await;
        }
        self.membership.end().await;
    }

    pub(crate) fn is_responsive(&self) -> bool {
        self.writer.is_responsive()
    }

    /// Ends only if a part of the collector has died, which takes a panic.
    pub(crate) async fn failed(&mut self) -> Failure {
        if let Some(closed) = &mut self.writer_ended {
            tokio::select! {
                _ = closed => self.writer_ended = None,
                _ = self.tasks.join_next() => {}
            }
        }
        Failure::failed("a part of the collector stopped unexpectedly")
    }
}

fn cannot_bind(flag: &str, address: SocketAddr, error: &dyn std::error::Error) -> Failure {
    Failure::failed(format!("cannot listen on {address}: {error}; give a different {flag}"))
}

fn configure(ledger: &mut Ledger, options: &Options) -> Result<PueBook, LedgerError> {
    let by = Author { name: "roost-collector".to_owned(), at: clock::now() };
    ledger.disconnect_all()?;
    ledger.add_partitions(by.at)?;
    if let Some(policies) = options.agreements.clone() {
        let wakes = options.power.as_ref().is_some_and(|power| power.policy.mode == Mode::Auto);
        agreements::configure(ledger, policies, wakes)?;
    }
    if let Some(split) = options.split {
        ledger.set_split(split, &by)?;
    }
    if let Some(pue) = options.pue {
        match ledger.configure_pue(pue, &by)? {
            Some(Timestamp::MIN) => tracing::info!("the pool's PUE is {pue} from the beginning"),
            Some(from) => tracing::info!("the pool's PUE is {pue} from {from}"),
            None => {}
        }
    }
    ledger.pue_book()
}

async fn accept(listener: Arc<Listener>, sessions: Arc<Sessions>) {
    let mut callers = JoinSet::new();
    while let Some(incoming) = listener.accept().await {
        while callers.try_join_next().is_some() {}
        callers.spawn(sessions.clone().attend(Box::new(incoming)));
    }
}

async fn add_partitions(writer: WriterHandle) {
    loop {
        let _ = writer.call(|ledger| ledger.add_partitions(clock::now())).await;
        tokio::time::sleep(PARTITION_POLL).await;
    }
}

/// Publishes the PUEs whenever one is changed or comes into force.
async fn follow_pue(writer: WriterHandle, publish: watch::Sender<PueBook>) {
    let (mut known, mut next_date) = (None, Timestamp::MAX);
    loop {
        polling::pause(PUE_POLL).await;
        let now = clock::now();
        let news = writer.call(move |ledger| {
            let revision = Some(ledger.revision()?);
            if revision == known && now < next_date {
                return Ok(None);
            }
            let dates = ledger.pue_settings()?.into_iter().map(|setting| setting.from);
            Ok(Some((revision, dates.filter(|&date| date > now).min(), ledger.pue_book()?)))
        });
        if let Ok(Some((revision, date, book))) = news.await {
            (known, next_date) = (revision, date.unwrap_or(Timestamp::MAX));
            publish.send_replace(book);
        }
    }
}
