//! One socket to the server, driven by the thread that waits for an answer.
//!
//! It blocks on its own, without a runtime's help, so it can be called from any thread.

use std::collections::{HashMap, VecDeque};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use tokio::task::unconstrained;
use tokio_postgres::{Client, Config, Row, RowStream, Statement};

use super::hosts::{self, REACTOR, Watched};
use super::tls::Tls;
use super::values::{Sent, array_type_of, type_of};
use crate::sql::{Error, Kind, Param, Result};

/// Bounds the memory of a bulk write.
const MAX_UNANSWERED: usize = 1024;
const MAX_STATEMENTS: usize = 1024;
const CANCEL_POLL: Duration = Duration::from_millis(50);
/// A request that has waited this long has its server checked for a hang.
const SUSPICION: Duration = Duration::from_secs(10);

type Answer<T> = std::result::Result<T, tokio_postgres::Error>;
type Job = Pin<Box<dyn Future<Output = Answer<()>> + Send>>;

pub(super) struct Link {
    pub client: Arc<Client>,
    /// Moves the bytes. `None` once the socket has closed.
    driver: Option<Job>,
    tls: Tls,
    host: Option<Watched>,
    statements: HashMap<String, Vec<(Vec<Kind>, Statement)>>,
    /// Requests that have been sent, oldest first.
    unanswered: VecDeque<Job>,
    /// The first failure among them, or the socket's.
    failure: Option<Error>,
    /// The query whose rows may still be on their way.
    reading: Weak<Mutex<Stream>>,
    pub cancel: Option<Arc<AtomicBool>>,
}

/// A statement with its parameters.
pub(super) struct Request<'a> {
    pub sql: &'a str,
    pub kinds: Vec<Kind>,
    /// Each parameter is an array of its kind.
    pub is_set: bool,
    pub params: Vec<Sent>,
}

impl<'a> Request<'a> {
    pub(super) fn of(sql: &'a str, params: &[&dyn Param]) -> Self {
        let kinds = params.iter().map(|param| param.kind()).collect();
        Self { sql, kinds, is_set: false, params: params.iter().map(Sent::of).collect() }
    }
}

/// A query's rows. They stay in the socket until they are read, or until another query needs it.
pub(crate) struct Cursor(Arc<Mutex<Stream>>);

#[derive(Default)]
struct Stream {
    fetched: VecDeque<Result<Row>>,
    rest: Option<Pin<Box<RowStream>>>,
}

impl Cursor {
    pub(super) fn of(rows: Vec<Row>) -> Self {
        let fetched = rows.into_iter().map(Ok).collect();
        Self(Arc::new(Mutex::new(Stream { fetched, rest: None })))
    }

    fn lock(&self) -> MutexGuard<'_, Stream> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Link {
    pub(crate) fn connect(config: Config, tls: Tls) -> Result<Self> {
        let ((client, driver), host) = hosts::connect(&config, &tls)?;
        Ok(Self {
            client: Arc::new(client),
            // A caller's runtime would ration the socket's reads, and wait for it to yield.
            driver: Some(Box::pin(unconstrained(driver))),
            tls,
            host,
            statements: HashMap::new(),
            unanswered: VecDeque::new(),
            failure: None,
            reading: Weak::new(),
            cancel: None,
        })
    }

    /// Whether the server has not closed it, as far as this machine has heard.
    pub(crate) fn is_open(&mut self) -> bool {
        self.nudge();
        self.driver.is_some()
    }

    /// Moves what bytes can be moved without waiting.
    pub(crate) fn nudge(&mut self) {
        self.drive(&mut Context::from_waker(Waker::noop()));
    }

    /// Runs `sql` as it is written. It may hold several statements.
    pub(crate) fn batch(&mut self, sql: &str) -> Result<()> {
        self.set_rows_aside();
        let client = self.client.clone();
        self.wait(client.batch_execute(sql))
    }

    /// Waits for the writes that have been sent.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.set_rows_aside();
        self.wait(async { Ok(()) })
    }

    pub(crate) fn execute(&mut self, request: Request<'_>) -> Result<u64> {
        let (statement, client) = (self.prepare(&request)?, self.client.clone());
        self.wait(client.execute_raw(&statement, request.params))
    }

    pub(crate) fn send(&mut self, request: Request<'_>) -> Result<()> {
        let (statement, client) = (self.prepare(&request)?, self.client.clone());
        let params = request.params;
        let mut job: Job =
            Box::pin(async move { client.execute_raw(&statement, params).await.map(drop) });
        // The first poll puts it in the socket's queue, and so fixes its place in the order.
        match job.as_mut().now_or_never() {
            Some(answer) => answer?,
            None => self.unanswered.push_back(job),
        }
        if self.unanswered.len() < MAX_UNANSWERED { Ok(()) } else { self.flush() }
    }

    pub(crate) fn query(&mut self, request: Request<'_>) -> Result<Cursor> {
        let (statement, client) = (self.prepare(&request)?, self.client.clone());
        let rows = self.wait(client.query_raw(&statement, request.params))?;
        let stream = Stream { rest: Some(Box::pin(rows)), ..Stream::default() };
        let cursor = Cursor(Arc::new(Mutex::new(stream)));
        self.reading = Arc::downgrade(&cursor.0);
        Ok(cursor)
    }

    pub(crate) fn next(&mut self, cursor: &Cursor) -> Result<Option<Row>> {
        let mut stream = cursor.lock();
        stream.fetched.pop_front().or_else(|| self.fetch(&mut stream)).transpose()
    }

    fn fetch(&mut self, stream: &mut Stream) -> Option<Result<Row>> {
        let rest = stream.rest.as_mut()?;
        let row = match rest.next().now_or_never() {
            Some(row) => row.map(|row| row.map_err(Error::from)),
            None => self.wait(rest.next().map(Option::transpose)).transpose(),
        };
        if !matches!(row, Some(Ok(_))) {
            stream.rest = None;
        }
        row
    }

    /// Answers come in order, so the next one is behind the rest of the last query's rows.
    fn set_rows_aside(&mut self) {
        if let Some(cursor) = std::mem::take(&mut self.reading).upgrade().map(Cursor) {
            let mut stream = cursor.lock();
            while let Some(row) = self.fetch(&mut stream) {
                stream.fetched.push_back(row);
            }
        }
    }

    fn prepare(
        &mut self,
        &Request { sql, ref kinds, is_set, .. }: &Request<'_>,
    ) -> Result<Statement> {
        self.set_rows_aside();
        let mut known = self.statements.get(sql).into_iter().flatten();
        if let Some((_, statement)) = known.find(|(theirs, _)| theirs == kinds) {
            return Ok(statement.clone());
        }
        let types = kinds.iter().copied().map(if is_set { array_type_of } else { type_of });
        let (client, types) = (self.client.clone(), Vec::from_iter(types));
        let statement = self.wait(client.prepare_typed(&super::translate(sql), &types))?;
        if self.statements.len() >= MAX_STATEMENTS {
            self.statements.clear();
        }
        let known = self.statements.entry(sql.to_owned()).or_default();
        known.push((kinds.clone(), statement.clone()));
        Ok(statement)
    }

    /// Blocks until `request` and every write before it have their answers.
    pub(crate) fn wait<T>(&mut self, request: impl Future<Output = Answer<T>>) -> Result<T> {
        let (mut request, mut answer) = (pin!(request), None);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let cx = &mut Context::from_waker(&waker);
        let mut trusted = Instant::now();
        loop {
            if self.cancel.take_if(|flag| flag.load(Ordering::Relaxed)).is_some() {
                self.abandon();
            }
            if answer.is_none()
                && let Poll::Ready(ready) = request.as_mut().poll(cx)
            {
                answer = Some(ready);
            }
            while let Some(Poll::Ready(ready)) =
                self.unanswered.front_mut().map(|job| job.poll_unpin(cx))
            {
                self.unanswered.pop_front();
                self.note(ready);
            }
            if let Some(answer) = answer.take_if(|_| self.unanswered.is_empty()) {
                return self.failure.take().map_or_else(|| Ok(answer?), Err);
            }
            self.drive(cx);
            if trusted.elapsed() > SUSPICION {
                self.leave_if_hung();
                trusted = Instant::now();
            }
            thread::park_timeout(CANCEL_POLL);
        }
    }

    fn drive(&mut self, cx: &mut Context<'_>) {
        if let Some(Poll::Ready(end)) = self.driver.as_mut().map(|driver| driver.poll_unpin(cx)) {
            self.driver = None;
            self.note(end);
        }
    }

    fn note(&mut self, answer: Answer<()>) {
        if let Err(error) = answer {
            self.failure.get_or_insert(error.into());
        }
    }

    /// The kernel of a hung server keeps its sockets alive, so they would never fail.
    fn leave_if_hung(&mut self) {
        if self.host.as_ref().is_some_and(|host| host.is_hung(&self.tls)) {
            self.driver = None;
            self.failure = Some(hosts::silent());
        }
    }

    /// Closes the socket, and asks the server to stop, since it would not notice for itself.
    fn abandon(&mut self) {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        if let Ok(reactor) = &*REACTOR {
            reactor.spawn(async move { token.cancel_query(tls).await });
        }
        self.driver = None;
        self.failure = Some(Error::Unreachable("interrupted".into()));
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
