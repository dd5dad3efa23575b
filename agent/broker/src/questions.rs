//! Lets the broker's threads put questions to the collector.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use roost_link::broker::{Answer, BrokerMessage, Question};
use tokio::sync::mpsc::UnboundedSender;

use crate::lock::lock;

/// The questions that await an answer, and the link that carries them while there is one.
#[derive(Default)]
pub struct Questions {
    line: Mutex<Option<UnboundedSender<BrokerMessage>>>,
    waiting: Mutex<BTreeMap<u64, mpsc::Sender<Answer>>>,
    asked: AtomicU64,
    /// Set when an answer is overdue, so that a hung collector delays one submission and not each.
    is_silent: AtomicBool,
}

impl Questions {
    pub fn connect(&self, line: UnboundedSender<BrokerMessage>) {
        *lock(&self.line) = Some(line);
        self.heard();
    }

    /// Whoever is waiting gets no answer.
    pub fn disconnect(&self) {
        *lock(&self.line) = None;
        lock(&self.waiting).clear();
    }

    /// Notes that the collector has said something.
    pub fn heard(&self) {
        self.is_silent.store(false, Ordering::Relaxed);
    }

    /// Passes on an answer, unless its asker has given up.
    pub fn deliver(&self, number: u64, answer: Answer) {
        let _ = lock(&self.waiting).get(&number).map(|to| to.send(answer));
    }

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
            while !answers.last().is_some_and(Answer::is_last) {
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
