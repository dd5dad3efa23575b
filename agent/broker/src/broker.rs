//! The running broker: what its socket, its link and its watch on the queue share.

use std::collections::BTreeSet;
use std::sync::mpsc::SyncSender;
use std::sync::{Mutex, MutexGuard};

use roost_model::Timestamp;
use roost_program::clock;
use roost_terms::agreement::{AgreementId, Rules};
use tokio::sync::Notify;

use crate::book::Book;
use crate::lock::lock;
use crate::questions::Questions;
use crate::records::Records;
use crate::schedd::Host;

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

impl Broker {
    pub fn new(book: Book, host: Host, poke: SyncSender<()>) -> Self {
        let (book, host, started) = (Mutex::new(book), Mutex::new(host), clock::now());
        let (calling, pool, has_reports) = Default::default();
        let attentive_since = Mutex::new(started);
        Self { book, host, calling, started, attentive_since, pool, has_reports, poke }
    }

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
