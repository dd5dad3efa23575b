//! The broker's link to the collector: it carries questions, sends reports and takes notices.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use roost_link::broker::{Answer, BrokerMessage, Hello, PoolMessage, Question};
use roost_link::{Collectors, Enrolment, Link, LinkError};
use roost_program::{Failure, clock};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant as Due, sleep, timeout, timeout_at};

use crate::broker::{Broker, lock};
use crate::notices;

/// For a welcome, or for reports to be stored. After it the next collector is tried.
const PATIENCE: Duration = Duration::from_secs(60);
/// A connection that lasted this long starts the back-off afresh.
const STEADY: Duration = Duration::from_secs(30);
/// How often a change of the schedd's name is looked for.
const TICK: Duration = Duration::from_secs(5);

/// Lets the broker's threads put questions to the collector.
#[derive(Default)]
pub struct Questions {
    line: Mutex<Option<UnboundedSender<BrokerMessage>>>,
    waiting: Mutex<BTreeMap<u64, mpsc::Sender<Answer>>>,
    asked: AtomicU64,
    /// Set when an answer is overdue, so that a hung collector delays one submission and not each.
    is_silent: AtomicBool,
}

impl Questions {
    pub fn is_answering(&self) -> bool {
        lock(&self.line).is_some() && !self.is_silent.load(Ordering::Relaxed)
    }

    /// Blocks for all parts of the answer. Gives none if the last has not come by `until`.
    pub fn ask(&self, question: Question, until: Instant) -> Vec<Answer> {
        let number = self.asked.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = mpsc::channel();
        // A slow report says nothing of how soon a submission would be answered.
        let is_turn = question.is_turn();
        lock(&self.waiting).insert(number, sender);
        let line = lock(&self.line).clone();
        let mut answers = Vec::new();
        if line.is_some_and(|line| line.send(BrokerMessage::Ask(number, question)).is_ok()) {
            while matches!(answers.last(), None | Some(Answer::Text(_))) {
                match receiver.recv_timeout(until.saturating_duration_since(Instant::now())) {
                    Ok(answer) => answers.push(answer),
                    Err(_) => {
                        self.is_silent.fetch_or(is_turn, Ordering::Relaxed);
                        answers.clear();
                        break;
                    }
                }
            }
        }
        lock(&self.waiting).remove(&number);
        answers
    }
}

/// Ends only if the broker can never join.
pub async fn run(broker: &Broker, mut enrolment: Enrolment, mut collectors: Collectors) -> Failure {
    let mut last_complaint = String::new();
    loop {
        let mut lasted = Duration::ZERO;
        let error = match enrolment.connect(collectors.current()).await {
            Ok(mut link) => {
                let began = Instant::now();
                let error = converse(broker, &mut link, &mut last_complaint).await;
                *lock(&broker.pool.line) = None;
                lock(&broker.pool.waiting).clear();
                lasted = began.elapsed();
                link.close().await;
                error
            }
            Err(error) => error,
        };
        if let Err(failure) = enrolment.heed(&error) {
            return failure;
        }
        let complaint = format!("no link to the collector at {}: {error}", collectors.current());
        if complaint != last_complaint {
            tracing::warn!("{complaint}");
            last_complaint = complaint;
        }
        if lasted > STEADY {
            collectors.reset();
        }
        sleep(collectors.move_on()).await;
    }
}

fn fault(cause: impl ToString) -> LinkError {
    std::io::Error::other(cause.to_string()).into()
}

async fn converse(
    broker: &Broker,
    link: &mut Link<BrokerMessage, PoolMessage>,
    last_complaint: &mut String,
) -> LinkError {
    let hello = Hello { stream: broker.book().stream, schedd: broker.host().schedd.clone() };
    let (line, mut outgoing) = unbounded_channel();
    let schedd = hello.schedd.clone();
    let Link { sender, receiver, .. } = link;
    // The two run side by side, so that neither party waits to send while the other does too.
    let send = async {
        let mut next = Some(BrokerMessage::Hello(hello));
        while let Some(message) = next {
            sender.send(&message).await?;
            next = outgoing.recv().await;
        }
        Ok(())
    };
    let receive = async {
        let welcome = match timeout(PATIENCE, receiver.receive()).await.map_err(fault)?? {
            PoolMessage::Welcome(welcome) => welcome,
            PoolMessage::Unwelcome(why) => return Err(fault(why)),
            _ => return Err(fault("it sent no welcome")),
        };
        broker.book().acknowledge(welcome.stored).map_err(fault)?;
        broker.change(|records| records.site.rules = welcome.rules);
        *lock(&broker.pool.line) = Some(line.clone());
        broker.pool.is_silent.store(false, Ordering::Relaxed);
        tracing::info!("connected to the collector as {}", welcome.name);
        last_complaint.clear();
        // The last report that is on its way, and when it must have been stored.
        let mut unstored: Option<(u64, Due)> = None;
        while broker.host().schedd == schedd {
            if unstored.is_some_and(|(_, due)| Due::now() > due) {
                return Err(fault("it stores no reports"));
            }
            if unstored.is_none() {
                let reports = broker.book().reports().map_err(fault)?;
                if let Some((last, _)) = reports.last() {
                    unstored = Some((*last, Due::now() + PATIENCE));
                    line.send(BrokerMessage::Reports(reports)).map_err(fault)?;
                }
            }
            let message = tokio::select! {
                message = receiver.receive() => message?,
                _ = timeout_at(Due::now() + TICK, broker.has_reports.notified()) => continue,
            };
            broker.pool.is_silent.store(false, Ordering::Relaxed);
            match message {
                PoolMessage::Rules(rules) => broker.change(|records| records.site.rules = rules),
                PoolMessage::Answer(number, answer) => {
                    // Its asker may have given up.
                    let _ = lock(&broker.pool.waiting).get(&number).map(|to| to.send(answer));
                }
                PoolMessage::Stored(number) => {
                    broker.book().acknowledge(number).map_err(fault)?;
                    unstored = unstored.filter(|(last, _)| *last > number);
                }
                PoolMessage::Notice(number, notice) => {
                    broker.change(|records| notices::take(records, notice, clock::now()));
                    broker.poke();
                    line.send(BrokerMessage::Noted(vec![number])).map_err(fault)?;
                }
                PoolMessage::Welcome(_) | PoolMessage::Unwelcome(_) => {
                    return Err(fault("it sent a second welcome"));
                }
            }
        }
        Err::<(), _>(fault("the schedd has another name now"))
    };
    let ended: Result<(), LinkError> = tokio::select! {
        ended = send => ended,
        ended = receive => ended,
    };
    ended.err().unwrap_or(LinkError::Closed)
}
