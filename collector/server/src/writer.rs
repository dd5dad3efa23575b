//! The thread that owns the ledger. Deliveries that wait together share one commit.
//!
//! Each connection has at most one delivery here, and reads no more until that is durable. So a
//! slow or stuck ledger holds the agents back through QUIC's flow control, and order is kept.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use roost_link::Refusal;
use roost_program::clock;
use roost_store::{Delivery, News, Receipt, Store, StoreError};
use tokio::sync::oneshot;

/// Keeps a commit to tens of milliseconds, for which other programs wait on the lock.
const MAX_BATCH_RECORDS: usize = 2048;
/// With nothing to store, a write this often keeps `/healthz` true.
const HEARTBEAT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// Several times the longest wait for a lock: beyond it the thread, or its disk, has hung.
const STALL: Duration = Duration::from_secs(30);

/// The ledger could not do what was asked. The cause has been logged.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unavailable;

impl From<Unavailable> for Refusal {
    fn from(_: Unavailable) -> Self {
        Self::Unavailable
    }
}

enum Job {
    Deliver(Delivery, oneshot::Sender<Receipt>),
    Call(Box<dyn FnOnce(&mut Store) + Send>),
    Stop,
}

struct Health {
    fault: Option<String>,
    /// When a write last returned, well or badly.
    tried: Instant,
}

struct Shared {
    health: Mutex<Health>,
    stopping: AtomicBool,
}

impl Shared {
    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The async side's handle on the thread.
#[derive(Clone)]
pub(crate) struct Ledger {
    jobs: mpsc::Sender<Job>,
    shared: Arc<Shared>,
}

impl Ledger {
    /// The receiver ends when the thread has, and the ledger is closed.
    pub(crate) fn start(store: Store) -> std::io::Result<(Self, oneshot::Receiver<()>)> {
        let (jobs, queue) = mpsc::channel();
        let (ended, end) = oneshot::channel();
        let health = Mutex::new(Health { fault: None, tried: Instant::now() });
        let shared = Arc::new(Shared { health, stopping: AtomicBool::new(false) });
        let writer = Writer { store, queue, shared: shared.clone() };
        std::thread::Builder::new().name("ledger".into()).spawn(move || {
            writer.run();
            let _ = ended.send(());
        })?;
        Ok((Self { jobs, shared }, end))
    }

    /// Ends once the delivery is durable, however long the ledger is locked or full.
    pub(crate) async fn deliver(&self, delivery: Delivery) -> Result<Receipt, Unavailable> {
        let (reply, receipt) = oneshot::channel();
        self.jobs.send(Job::Deliver(delivery, reply)).or(Err(Unavailable))?;
        receipt.await.or(Err(Unavailable))
    }

    pub(crate) async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Unavailable> {
        let (reply, result) = oneshot::channel();
        let job = move |store: &mut Store| {
            if reply.is_closed() {
                return;
            }
            match work(store) {
                Ok(value) => drop(reply.send(value)),
                Err(error) => tracing::error!("{error}"),
            }
        };
        self.jobs.send(Job::Call(Box::new(job))).or(Err(Unavailable))?;
        result.await.or(Err(Unavailable))
    }

    pub(crate) fn is_responsive(&self) -> bool {
        self.shared.health().tried.elapsed() < STALL
    }

    /// Why the ledger cannot be written, if it cannot.
    pub(crate) fn fault(&self) -> Option<String> {
        if !self.is_responsive() {
            return Some("a write to the ledger has hung".to_owned());
        }
        self.shared.health().fault.clone()
    }

    /// Has the thread store what is queued and end. What it cannot store, the agents still hold.
    pub(crate) fn stop(&self) {
        self.shared.stopping.store(true, Ordering::Relaxed);
        let _ = self.jobs.send(Job::Stop);
    }
}

struct Writer {
    store: Store,
    queue: mpsc::Receiver<Job>,
    shared: Arc<Shared>,
}

impl Writer {
    fn run(mut self) {
        let mut held = None;
        while !self.is_giving_up() {
            let quiet = self.shared.health().tried.elapsed();
            let Some(wait) = HEARTBEAT.checked_sub(quiet) else {
                self.persist(|store| store.heartbeat(clock::now()));
                continue;
            };
            match held.take().map_or_else(|| self.queue.recv_timeout(wait), Ok) {
                Ok(Job::Deliver(delivery, reply)) => held = self.commit_from(delivery, reply),
                Ok(Job::Call(work)) => work(&mut self.store),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Job::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Commits `first` with the deliveries queued behind it. Gives the job that ended the batch.
    fn commit_from(&mut self, first: Delivery, reply: oneshot::Sender<Receipt>) -> Option<Job> {
        let weight = |delivery: &Delivery| match &delivery.news {
            News::Records(records) => records.len().max(1),
            _ => 1,
        };
        let mut records = weight(&first);
        let (mut batch, mut replies) = (vec![first], vec![reply]);
        let next = loop {
            match self.queue.try_recv().ok() {
                Some(Job::Deliver(delivery, reply)) if records < MAX_BATCH_RECORDS => {
                    records += weight(&delivery);
                    batch.push(delivery);
                    replies.push(reply);
                }
                other => break other,
            }
        };
        let results = self.persist(|store| store.ingest(&batch)).unwrap_or_default();
        for (result, reply) in results.into_iter().zip(replies) {
            match result {
                Ok(receipt) => drop(reply.send(receipt)),
                Err(error) => tracing::error!("cannot store a node's message: {error}"),
            }
        }
        if records >= MAX_BATCH_RECORDS {
            // A fleet's backlog must not keep `roost` from ever getting the lock.
            std::thread::sleep(Store::LOCK_POLL * 2);
        }
        next
    }

    /// Repeats `write` for as long as the ledger is locked or full.
    fn persist<T>(&mut self, write: impl Fn(&mut Store) -> Result<T, StoreError>) -> Option<T> {
        loop {
            let result = write(&mut self.store);
            self.note(result.as_ref().err());
            match result {
                Err(error) if error.is_outage() && !self.is_giving_up() => {
                    std::thread::sleep(RETRY_PAUSE);
                }
                result => return result.ok(),
            }
        }
    }

    fn is_giving_up(&self) -> bool {
        self.shared.stopping.load(Ordering::Relaxed) && self.shared.health().fault.is_some()
    }

    fn note(&self, error: Option<&StoreError>) {
        let fault = error.map(StoreError::to_string);
        let new = Health { fault: fault.clone(), tried: Instant::now() };
        let before = std::mem::replace(&mut *self.shared.health(), new).fault;
        match fault {
            _ if fault == before => {}
            Some(fault) => tracing::error!("cannot write {fault}; agents keep their records"),
            None => tracing::info!("the ledger can be written again"),
        }
    }
}
