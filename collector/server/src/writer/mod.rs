//! The thread that owns the ledger. Deliveries that wait together share one commit.
//!
//! Each connection has at most one delivery here, and reads no more until that is durable. So a
//! slow or stuck ledger holds the agents back through QUIC's flow control, and order is kept.
//! Backlogs wait in a lane of their own, so that live nodes and calls wait for one commit at most.

mod lanes;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use roost_link::Refusal;
use roost_program::clock;
use roost_store::accounts::{Delivery, Receipt};
use roost_store::{Ledger, LedgerError};
use tokio::sync::oneshot;

use self::lanes::{Lanes, Parcel};

/// With nothing to store, a write this often keeps `/healthz` true.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// Also the time that nodes get to return to a collector that was itself away.
const SWEEP_PERIOD: Duration = Duration::from_secs(3600);
/// A stream of calls, as from a fleet that is connecting, holds up a commit for no longer.
const LONGEST_CALLS: Duration = Duration::from_millis(50);
/// After holding the lock for this long, commit after commit, it lets other programs have a turn.
const LONGEST_TURN: Duration = Duration::from_millis(200);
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
    /// A commit may be due sooner than the thread thinks.
    Wake,
    Call(Box<dyn FnOnce(&mut Ledger) + Send>),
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
        lock(&self.health)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The async side's handle on the thread.
#[derive(Clone)]
pub(crate) struct WriterHandle {
    jobs: mpsc::Sender<Job>,
    /// They end with the thread, and so does each wait for a receipt.
    lanes: Weak<Mutex<Lanes>>,
    shared: Arc<Shared>,
}

impl WriterHandle {
    /// The receiver ends when the thread has, and the ledger is closed.
    pub(crate) fn start(ledger: Ledger) -> std::io::Result<(Self, oneshot::Receiver<()>)> {
        let (jobs, queue) = mpsc::channel();
        let (ended, end) = oneshot::channel();
        let health = Mutex::new(Health { fault: None, tried: Instant::now() });
        let shared = Arc::new(Shared { health, stopping: AtomicBool::new(false) });
        let lanes = Arc::new(Mutex::new(Lanes::new(Instant::now())));
        let handle = Self { jobs, lanes: Arc::downgrade(&lanes), shared: shared.clone() };
        let writer = Writer { ledger, queue, lanes, shared };
        std::thread::Builder::new().name("ledger".into()).spawn(move || {
            writer.run();
            let _ = ended.send(());
        })?;
        Ok((handle, end))
    }

    /// Queues it at once. The wait ends when it is durable, however long the ledger is locked or full.
    pub(crate) fn deliver(
        &self,
        delivery: Delivery,
    ) -> impl Future<Output = Result<Receipt, Unavailable>> + use<> {
        let (reply, receipt) = oneshot::channel();
        let add = |lanes: Arc<_>| {
            Lanes::add(&mut lock(&lanes), Parcel { delivery, reply }, Instant::now())
        };
        if self.lanes.upgrade().is_some_and(add) {
            let _ = self.jobs.send(Job::Wake);
        }
        async move { receipt.await.or(Err(Unavailable)) }
    }

    pub(crate) async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, Unavailable> {
        let (reply, result) = oneshot::channel();
        let job = move |ledger: &mut Ledger| {
            if reply.is_closed() {
                return;
            }
            match work(ledger) {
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
    ledger: Ledger,
    queue: mpsc::Receiver<Job>,
    lanes: Arc<Mutex<Lanes>>,
    shared: Arc<Shared>,
}

impl Writer {
    fn run(mut self) {
        let (mut swept, mut turn, mut is_open) = (Instant::now(), Duration::ZERO, true);
        while (is_open || !lock(&self.lanes).is_empty()) && !self.is_giving_up() {
            let quiet = self.shared.health().tried.elapsed();
            let Some(wait) = HEARTBEAT.checked_sub(quiet) else {
                self.persist(|ledger| ledger.heartbeat(clock::now()));
                continue;
            };
            let wait = lock(&self.lanes).due_in(Instant::now()).unwrap_or(wait);
            is_open = is_open && self.take_jobs(wait);
            let now = Instant::now();
            if lock(&self.lanes).due_in(now).is_some_and(|wait| wait.is_zero() || !is_open) {
                let batch = lock(&self.lanes).next_batch(now);
                self.commit(batch);
                turn += now.elapsed();
                if turn >= LONGEST_TURN && !lock(&self.lanes).is_empty() {
                    // A fleet's backlog must not keep `roost` from ever getting the lock.
                    std::thread::sleep(Ledger::LOCK_POLL * 2);
                    turn = Duration::ZERO;
                }
            }
            if swept.elapsed() >= SWEEP_PERIOD {
                swept = Instant::now();
                self.close_abandoned();
            }
        }
    }

    /// Waits for a job, and answers the calls. False once it is told to stop.
    fn take_jobs(&mut self, wait: Duration) -> bool {
        let mut job = self.queue.recv_timeout(wait);
        let began = Instant::now();
        loop {
            match job {
                Ok(Job::Wake) => {}
                Ok(Job::Call(work)) => work(&mut self.ledger),
                Err(RecvTimeoutError::Timeout) => return true,
                Ok(Job::Stop) | Err(RecvTimeoutError::Disconnected) => return false,
            }
            if began.elapsed() > LONGEST_CALLS {
                return true;
            }
            job = self.queue.recv_timeout(Duration::ZERO);
        }
    }

    fn commit(&mut self, parcels: Vec<Parcel>) {
        let (batch, replies): (Vec<_>, Vec<_>) =
            parcels.into_iter().map(|Parcel { delivery, reply }| (delivery, reply)).unzip();
        let results = self.persist(|ledger| ledger.ingest(&batch)).unwrap_or_default();
        for (result, reply) in results.into_iter().zip(replies) {
            match result {
                Ok(receipt) => drop(reply.send(receipt)),
                Err(error) => tracing::error!("cannot store a node's message: {error}"),
            }
        }
    }

    fn close_abandoned(&mut self) {
        if let Some(count @ 1..) = self.persist(|ledger| ledger.close_abandoned(clock::now())) {
            tracing::warn!("{count} attempts count as lost, since their nodes have not returned");
        }
    }

    /// Repeats `write` for as long as the ledger is locked or full.
    fn persist<T>(&mut self, write: impl Fn(&mut Ledger) -> Result<T, LedgerError>) -> Option<T> {
        loop {
            let result = write(&mut self.ledger);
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

    fn note(&self, error: Option<&LedgerError>) {
        let fault = error.map(LedgerError::to_string);
        let new = Health { fault: fault.clone(), tried: Instant::now() };
        let before = std::mem::replace(&mut *self.shared.health(), new).fault;
        match fault {
            _ if fault == before => {}
            Some(fault) => tracing::error!("cannot write {fault}; agents keep their records"),
            None => tracing::info!("the ledger can be written again"),
        }
    }
}
