//! Puts a submission's deadline to the allocator, and keeps what that sets aside for it.

use std::time::Duration;

use roost_model::Timestamp;
use roost_terms::agreement::{
    Deadline, Goal, Limits, MAX_CAPS, MAX_ONLY_ON, MAX_TASKS, Offer, Outlay, Plan, Task, Window,
};
use roost_terms::sla::{Confidence, Draft, Expression, Prefer, PriceList, SlaError, Terms};
use roost_terms::{Amount, Cost};
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::accounts::Pricing;
use crate::agreements::sla::{
    self, Answer, Footprint, Hold, Node, Pool, Progress, Quote, Request, Reservation, Size,
    Slowing, Step, Windows,
};

/// The pool as it stands for one user's request.
#[derive(Debug, Clone)]
pub struct Market {
    pub now: Timestamp,
    pub nodes: Vec<Node>,
    /// Those of every other agreement, and of the jobs that run without one.
    pub reservations: Vec<Reservation>,
    /// What every other agreement has booked of concurrency limits and quotas.
    pub holds: Vec<Hold>,
    pub slowing: Slowing,
    pub pricing: Pricing,
    pub prices: Option<PriceList>,
    pub settings: Settings,
    pub confidence: Confidence,
}

/// The capacity that the pool holds for one submission's deadline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Booking {
    pub terms: Terms,
    /// The latest that the pool has proposed.
    pub plan: Plan,
    pub reservations: Vec<Reservation>,
    #[serde(default)]
    pub holds: Vec<Hold>,
    /// As they stood when it was agreed.
    #[serde(default)]
    pub limits: Limits,
    /// For each task, the time planned for one job, and for all of them.
    pub allowed: Vec<Duration>,
    pub spans: Vec<Duration>,
    /// How many jobs each task had when it was agreed. The pool promised nothing for others.
    #[serde(default)]
    pub agreed_jobs: Vec<u32>,
    /// What the tasks' progress is held against.
    pub windows: Windows,
    /// The agreed start, and how much of the wait for it is for cheaper or cleaner hours.
    pub start: Timestamp,
    pub shift: Duration,
    /// As they stood when it was agreed, with the penalty for failing all of its jobs.
    pub prices: Option<PriceList>,
    pub penalty: Option<i128>,
}

pub(super) enum Reply {
    Booked(Box<Booking>),
    Counter(String, Box<Offer>),
    Refused(String),
}

impl Market {
    pub(super) fn pool(&self) -> Pool<'_> {
        Pool {
            now: self.now,
            nodes: &self.nodes,
            reservations: &self.reservations,
            holds: &self.holds,
            slowing: &self.slowing,
            pricing: &self.pricing,
            prices: self.prices.as_ref(),
            margin: self.settings.margin,
        }
    }

    pub(super) fn book(
        &self,
        asked: &Deadline,
        limits: &Limits,
        max_time: Option<Duration>,
    ) -> Reply {
        let booked = self.try_to_book(asked, limits, max_time);
        booked.unwrap_or_else(|error| Reply::Refused(error.to_string()))
    }

    fn try_to_book(
        &self,
        asked: &Deadline,
        limits: &Limits,
        max_time: Option<Duration>,
    ) -> Result<Reply, SlaError> {
        if asked.tasks.len() > MAX_TASKS {
            return Ok(Reply::Refused(format!("a deadline covers at most {MAX_TASKS} nodes")));
        }
        if asked.only_on.len() > MAX_ONLY_ON {
            return Ok(Reply::Refused(format!("a deadline names at most {MAX_ONLY_ON} workers")));
        }
        if limits.caps.len() > MAX_CAPS {
            let why = format!("a deadline covers at most {MAX_CAPS} concurrency limits and quotas");
            return Ok(Reply::Refused(why));
        }
        let tasks: Vec<_> = asked.tasks.iter().map(|one| task(one, max_time)).collect();
        let terms = self.terms(asked, &tasks)?;
        let request = Request {
            terms: &terms,
            tasks: &tasks,
            only_on: &asked.only_on,
            limits,
            confidence: self.confidence,
        };
        let quote = match self.pool().quote(&request)? {
            Answer::Accepted(quote) => quote,
            Answer::Refused(why) => return Ok(Reply::Refused(why)),
            Answer::CounterOffer(quote) => {
                let [asked, offered] = [asked.finish_by, quote.deadline]
                    .map(|at| roost_terms::sla::in_full(at, &self.pricing.zone));
                let why = format!(
                    "the pool cannot finish this by {asked}. The earliest deadline that it would \
                     accept now is {offered}"
                );
                let offer = Offer { finish_by: quote.deadline, plan: self.plan(&quote) };
                return Ok(Reply::Counter(why, Box::new(offer)));
            }
        };
        let spans: Vec<_> = quote.tasks.iter().map(|task| task.period.length()).collect();
        let waiting = vec![Progress::Waiting; spans.len()];
        let steps = steps(&asked.tasks, &spans, &waiting);
        let soonest = terms.earliest.map_or(self.now, |earliest| earliest.max(self.now));
        let is_shifted = quote.expected != quote.at_once;
        Ok(Reply::Booked(Box::new(Booking {
            plan: self.plan(&quote),
            allowed: quote.tasks.iter().map(|task| task.allowed).collect(),
            spans,
            agreed_jobs: asked.tasks.iter().map(|task| task.jobs).collect(),
            windows: sla::windows(&steps, quote.expected_start(), terms.deadline)?,
            start: quote.start,
            shift: if is_shifted { quote.start.since(soonest) } else { Duration::ZERO },
            prices: self.prices.filter(|_| self.pricing.currency.is_some()),
            penalty: self.billionths(quote.penalty),
            reservations: quote.reservations,
            holds: quote.holds,
            limits: limits.clone(),
            terms,
        })))
    }

    fn terms(&self, asked: &Deadline, tasks: &[sla::Task]) -> Result<Terms, SlaError> {
        let (now, zone) = (self.now, &self.pricing.zone);
        let deadline = asked.finish_by.to_string();
        let given = match &asked.terms_file {
            Some(text) => {
                let mut draft = Draft::read(text, now, zone)?;
                draft.set("deadline", &deadline, now, zone)?;
                draft.finish()?
            }
            // Terms need a length of their own, though each task's outranks it.
            None => {
                let maxima: Option<Vec<_>> = tasks.iter().map(|task| task.maximum).collect();
                let maximum = maxima.and_then(|maxima| maxima.into_iter().max());
                let estimate = tasks.iter().filter_map(|task| task.estimate).max();
                let is_enough = maximum.is_some() && tasks.len() > 1;
                Terms {
                    estimate: estimate.filter(|_| !is_enough).map(Expression::duration),
                    maximum: maximum.map(Expression::duration),
                    ..Terms::by(roost_terms::sla::deadline(&deadline, now, zone)?)
                }
            }
        };
        let prefer = match asked.goal {
            Goal::Cheapest => Prefer::Cheapest,
            Goal::Cleanest => Prefer::Cleanest,
            Goal::Soonest => Prefer::Soonest,
        };
        Ok(Terms { earliest: asked.earliest.or(given.earliest), prefer, ..given })
    }

    fn plan(&self, quote: &Quote) -> Plan {
        let outlay = |footprint: Option<Footprint>| Outlay {
            facility_joules: footprint.map(|one| one.energy().joules().round() as u64),
            cost: footprint.and_then(|one| one.cost()).map(|cost| cost.rounded(Cost::PLACES)),
            carbon: footprint.and_then(|one| one.carbon()).map(|kg| kg.rounded(Cost::PLACES)),
        };
        Plan {
            windows: windows(quote),
            expected: outlay(quote.expected),
            unshifted: outlay(quote.at_once),
            price: self.billionths(quote.price),
            currency: self.pricing.currency.map(|currency| currency.to_string()),
        }
    }

    fn billionths(&self, money: Option<roost_terms::Money>) -> Option<i128> {
        let places = Amount::<roost_terms::Cash>::PLACES - self.pricing.currency?.places();
        Some(money?.0 * 10i128.pow(places))
    }
}

pub(super) fn task(task: &Task, max_time: Option<Duration>) -> sla::Task {
    sla::Task {
        name: task.name.clone(),
        count: task.jobs,
        size: Size { cpus: task.cores.max(1), memory_mb: task.memory_mib, gpus: task.gpus },
        estimate: task.estimate,
        maximum: task.max_time.or(max_time),
        parents: task.parents.iter().map(|&parent| parent as usize).collect(),
    }
}

/// In whole seconds, as HTCondor counts time.
pub(super) fn windows(quote: &Quote) -> Vec<Window> {
    let first = quote.expected_start();
    let whole = |time: Timestamp| Timestamp::from_seconds(time.seconds());
    let window = |task: &sla::Booked| Window {
        start: whole(if task.period.since <= first { quote.start } else { task.period.since }),
        finish: whole(task.period.until),
        cores: task.cpus,
        estimate: task.lengths.estimate(),
        max_time: task.lengths.maximum(),
    };
    quote.tasks.iter().map(window).collect()
}

/// A task that is not yet booked has no length.
pub(super) fn steps(tasks: &[Task], spans: &[Duration], progress: &[Progress]) -> Vec<Step> {
    let step = |(place, (task, &progress)): (usize, (&Task, _))| Step {
        name: task.name.clone(),
        length: spans.get(place).copied().unwrap_or_default(),
        parents: task.parents.iter().map(|&parent| parent as usize).collect(),
        progress,
    };
    tasks.iter().zip(progress).enumerate().map(step).collect()
}
