//! Runs one of HTCondor's tools without waiting for it.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use roost_condor::ToolError;
use roost_model::Moment;
use roost_program::logging::Warning;

use crate::alarm::Alarm;

/// The bounds of the wait before an unanswered question is put again.
const FIRST_RETRY: Duration = Duration::from_millis(500);
pub const LAST_RETRY: Duration = Duration::from_secs(60);

/// A question that is put again and again, less often while it stays unanswered.
pub struct Asking<T> {
    pub question: Option<Receiver<Result<T, ToolError>>>,
    pub asked: Option<Moment>,
    pub retry: Duration,
    pub warning: Warning,
}

impl<T: Send + 'static> Asking<T> {
    pub fn new() -> Self {
        Self { question: None, asked: None, retry: FIRST_RETRY, warning: Warning::default() }
    }

    pub fn take_answer(&mut self) -> Option<Result<T, String>> {
        let answer = match self.question.as_ref()?.try_recv() {
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(TryRecvError::Empty) => return None,
            Err(TryRecvError::Disconnected) => Err("no thread could ask".to_owned()),
        };
        self.question = None;
        Some(answer)
    }

    /// When to ask next, unless an answer is on its way.
    pub fn due(&self, is_needed: bool, refresh: Duration) -> Option<Moment> {
        let wait = if is_needed { self.retry } else { refresh };
        self.question.is_none().then(|| self.asked.map_or(Moment::ZERO, |asked| asked + wait))
    }

    /// Asks on a thread of its own, so that a hung startd never stalls sampling.
    pub fn ask(
        &mut self,
        now: Moment,
        alarm: &Alarm,
        ask: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
    ) {
        let ((answer, answered), nudge) = (mpsc::channel(), alarm.nudge());
        // A thread that cannot start drops its sender, which reads as a failure.
        let _ = std::thread::Builder::new().name("ask-condor".into()).spawn(move || {
            let _ = answer.send(ask());
            nudge.send();
        });
        self.question = Some(answered);
        (self.asked, self.retry) = (Some(now), LAST_RETRY.min(self.retry * 2));
    }

    pub fn start_over(&mut self) {
        if self.question.is_none() {
            (self.asked, self.retry) = (None, FIRST_RETRY);
        }
    }
}
