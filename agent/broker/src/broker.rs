//! The running broker: what its socket, its link and its watch on the queue share.

use std::collections::BTreeSet;
use std::os::unix::fs::DirBuilderExt;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use roost_link::{Enrolment, Join, Kind};
use roost_model::Timestamp;
use roost_program::service::{self, Watchdog};
use roost_program::{Failure, clock};
use roost_terms::agreement::{AgreementId, Rules};
use tokio::sync::Notify;

use crate::book::{Book, BookError};
use crate::config::Settings;
use crate::records::Records;
use crate::schedd::Host;
use crate::uplink::{self, Questions};
use crate::watch::Watch;
use crate::{protocol, socket};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A pause this long may have made a client give up, and submit without an agreement.
const STALL: Duration = Duration::from_secs(2);

pub struct Broker {
    book: Mutex<Book>,
    host: Mutex<Host>,
    /// The agreements whose submitters are on the socket.
    calling: Mutex<BTreeSet<AgreementId>>,
    pub started: Timestamp,
    /// Since when every client has been served.
    attentive_since: Mutex<Timestamp>,
    pub pool: Questions,
    pub has_reports: Notify,
    poke: SyncSender<()>,
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("a thread of the broker has panicked")
}

impl Broker {
    pub fn book(&self) -> MutexGuard<'_, Book> {
        lock(&self.book)
    }

    /// Changes the records and saves them. On a full disk, the broker goes on from memory.
    pub fn change<T>(&self, change: impl FnOnce(&mut Records) -> T) -> T {
        let mut book = self.book();
        let result = change(&mut book.records);
        if !book.records.reports.is_empty() {
            self.has_reports.notify_one();
        }
        if let Err(error) = book.save() {
            tracing::error!("cannot save the broker's records: {error}");
        }
        result
    }

    pub fn rules(&self) -> Rules {
        self.book().records.site.rules.clone()
    }

    pub fn host(&self) -> MutexGuard<'_, Host> {
        lock(&self.host)
    }

    pub fn calling(&self) -> MutexGuard<'_, BTreeSet<AgreementId>> {
        lock(&self.calling)
    }

    pub fn attentive_since(&self) -> Timestamp {
        *lock(&self.attentive_since)
    }

    /// Notes that a user may have had to submit without the broker.
    pub fn lapse(&self) {
        *lock(&self.attentive_since) = clock::now();
    }

    /// Has the queue looked at soon.
    pub fn poke(&self) {
        // If it is full, a look is due already.
        let _ = self.poke.try_send(());
    }
}

pub fn serve(settings: Settings, join: Option<Join>) -> Result<(), Failure> {
    let Settings { data_dir, collectors, name, poll, notifier } = settings;
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
    made.map_err(|error| Failure::failed(format!("cannot make {}: {error}", data_dir.display())))?;
    let path = data_dir.join("broker.sqlite");
    let book = Book::open(&path).map_err(|error| match error {
        BookError::Sql(error)
            if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) =>
        {
            Failure::failed(format!("another broker is running on {}", data_dir.display()))
        }
        error => Failure::failed(format!("cannot use {}: {error}", path.display())),
    })?;
    let host_name = name.to_string();
    let enrolment = Enrolment::load(Kind::Broker, &data_dir, name, join)?;
    let (poke, pokes) = sync_channel(1);
    let broker = Arc::new(Broker {
        book: Mutex::new(book),
        host: Mutex::new(Host::read(&host_name).unwrap_or(Host::without_condor(&host_name))),
        calling: Mutex::default(),
        started: clock::now(),
        attentive_since: Mutex::new(clock::now()),
        pool: Questions::default(),
        has_reports: Notify::new(),
        poke,
    });
    let mut watch = Watch::new(broker.clone(), host_name, notifier);
    watch.mark_history();

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(socket::MAX_CALLS)
        .build()
        .map_err(Failure::failed)?;
    let served = runtime.block_on(async {
        let stop = service::stop_signal().map_err(Failure::failed)?;
        let listener = socket::listen(&protocol::socket_path())?;
        broker.lapse();
        let watching = std::thread::spawn(move || watch.run(poll, &pokes));
        service::ready();
        let ended = tokio::select! {
            () = stop => Ok(()),
            () = socket::serve(&broker, listener) => Ok(()),
            failure = uplink::run(&broker, enrolment, collectors) => Err(failure),
            () = beat(&broker, &watching) => Err(Failure::failed("the watch on the queue has ended")),
        };
        service::stopping();
        ended
    });
    // Every change was saved as it was made, so nothing needs to finish.
    runtime.shutdown_background();
    served
}

/// Feeds the watchdog and notices stalls, for as long as the queue is watched.
async fn beat(broker: &Broker, watching: &std::thread::JoinHandle<()>) {
    let mut watchdog = Watchdog::from_environment();
    while !watching.is_finished() {
        let before = clock::now();
        tokio::time::sleep(watchdog.period().unwrap_or(HEARTBEAT).min(HEARTBEAT)).await;
        drop(broker.book());
        if clock::now().distance(before) > STALL {
            broker.lapse();
        }
        watchdog.feed();
    }
}
