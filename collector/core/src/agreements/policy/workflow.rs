//! Follows a booked submission as its tasks run: its risk, and new windows when the old are wrong.

use std::time::Duration;

use roost_model::Timestamp;
use roost_terms::agreement::{self, Plan, Task, Window};
use roost_terms::sla::{Confidence, Expression, HORIZON, Prefer, Terms};

use super::booking::{self, Booking, Market, steps};
use crate::accounts::Pricing;
use crate::agreements::sla::{self, Answer, Margin, Pool, Progress, Request};

/// No job ends sooner, however far it has overrun.
const LEAST_LEFT: Duration = Duration::from_secs(1);

impl Booking {
    /// Why the deadline is in doubt. `progress` has one entry for each of `tasks`.
    pub fn risk(
        &self,
        tasks: &[Task],
        progress: &[Progress],
        margin: &Margin,
        now: Timestamp,
    ) -> Option<String> {
        let deadline = self.terms.deadline;
        let steps = steps(tasks, &self.spans, progress);
        let from = now.max(self.start);
        let finish = sla::windows(&steps, from, deadline).ok()?.finish;
        let whole = match progress {
            [only] => *only,
            _ if progress.iter().all(|one| *one == Progress::Waiting) => Progress::Waiting,
            _ if progress.iter().all(|one| matches!(one, Progress::Done { .. })) => return None,
            _ => {
                let is_doubtful = finish + margin.least / 2 > deadline;
                let why = "its nodes need all of the time that is left, or more";
                return is_doubtful.then(|| why.to_owned());
            }
        };
        let length = if steps.len() == 1 { steps[0].length } else { finish.since(from) };
        if let Some(risk) = sla::risk(now, deadline, length, whole, margin) {
            return Some(risk.to_string());
        }
        let due = self.reservations.iter().map(|held| held.period.since).min()?;
        let is_half_spent = now.since(due) > deadline.since(finish).max(margin.least);
        (whole == Progress::Waiting && is_half_spent)
            .then(|| "it has not started, and half of its time to spare is gone".to_owned())
    }

    /// What has happened to a DAG that calls for new windows.
    pub fn outdated_by(
        &self,
        tasks: &[Task],
        progress: &[Progress],
        now: Timestamp,
    ) -> Option<String> {
        self.windows.outdated_by(&steps(tasks, &self.spans, progress), now)
    }

    /// Books what is left of the work as soon as the pool has room, in time or not.
    pub fn rebooked(
        &self,
        tasks: &[Task],
        agreed: &agreement::Terms,
        progress: &[Progress],
        market: &Market,
    ) -> Result<Self, String> {
        let now = market.now;
        let longest = self.allowed.iter().copied().max().unwrap_or(LEAST_LEFT);
        let left = tasks.iter().zip(progress).enumerate().map(|(place, (task, progress))| {
            let mut task = booking::task(task, agreed.max_time);
            let Some(&allowed) = self.allowed.get(place) else {
                // A new node that says nothing of its length is taken to be as long as any.
                let unknown = task.estimate.is_none() && task.maximum.is_none();
                return sla::Task {
                    estimate: task.estimate.or(unknown.then_some(longest)),
                    ..task
                };
            };
            let length = match progress {
                Progress::Waiting => allowed,
                _ => progress.remaining(self.spans[place], now).clamp(LEAST_LEFT, HORIZON / 4),
            };
            if matches!(progress, Progress::Done { .. }) {
                task.count = 0;
            }
            task.size.cpus = self.plan.windows[place].cores;
            sla::Task { estimate: Some(length), maximum: Some(length), ..task }
        });
        let terms = Terms {
            earliest: Some(self.start.max(now)),
            maximum: None,
            estimate: Some(Expression::duration(longest)),
            prefer: Prefer::Soonest,
            ..Terms::by(now + HORIZON)
        };
        let (left, pricing) = (left.collect::<Vec<_>>(), Pricing::default());
        let (only_on, limits) = (agreed.only_on(), &self.limits);
        let request =
            Request { terms: &terms, tasks: &left, only_on, limits, confidence: Confidence::FULL };
        let quote = match (Pool { pricing: &pricing, ..market.pool() }).quote(&request) {
            Ok(Answer::Accepted(quote) | Answer::CounterOffer(quote)) => quote,
            Ok(Answer::Refused(why)) => return Err(why),
            Err(error) => return Err(error.to_string()),
        };

        let mut new = self.clone();
        let added = &quote.tasks[self.allowed.len().min(quote.tasks.len())..];
        new.allowed.extend(added.iter().map(|task| task.allowed));
        new.spans.extend(added.iter().map(|task| task.period.length()));
        let whole = |time: Timestamp| Timestamp::from_seconds(time.seconds());
        let window = |(place, planned): (usize, Window)| {
            let old = self.plan.windows.get(place).copied().unwrap_or(planned);
            match progress[place] {
                Progress::Waiting => Window { start: planned.start, finish: planned.finish, ..old },
                Progress::Running { since } => Window {
                    start: whole(since).max(whole(self.start)),
                    finish: planned.finish,
                    ..old
                },
                Progress::Done { at } => Window { finish: whole(at), ..old },
            }
        };
        let windows = booking::windows(&quote).into_iter().enumerate().map(window).collect();
        new.plan = Plan { windows, ..new.plan };
        (new.reservations, new.holds) = (quote.reservations, quote.holds);
        new.refresh(tasks, progress, now);
        Ok(new)
    }

    /// Holds progress against how things stand now, so that nothing is news twice.
    pub fn refresh(&mut self, tasks: &[Task], progress: &[Progress], now: Timestamp) {
        let steps = steps(tasks, &self.spans, progress);
        if let Ok(windows) = sla::windows(&steps, now.max(self.start), self.terms.deadline) {
            self.windows = windows;
        }
    }
}
