//! Answers a request for an agreement from the live pool's capacity and what it has promised.

mod capacity;
mod caps;
mod choose;
mod outlook;
mod plan;
mod request;
mod slowing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::sla::{Confidence, HORIZON, Number, SlaError};
use roost_terms::{Carbon, Cost, Currency, Money};
use serde::{Deserialize, Serialize};

use capacity::with;
use outlook::Outlook;
use plan::{Plan, Planner};

pub use capacity::{Node, Reservation, Size};
pub use outlook::Footprint;
pub use request::{Booked, Hold, Pool, Request, Task};
pub use slowing::Slowing;

/// Nodes of one workflow, or clusters of one submission.
pub const MAX_TASKS: usize = 100_000;
/// Of a longer range, this many evenly spaced numbers of processors are tried.
const MOST_CHOICES: usize = 32;
/// A counter-offer leaves this long to take it up.
const TIME_TO_ACCEPT: Duration = Duration::from_secs(120);

/// What the pool says to a request for a deadline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Accepted(Quote),
    /// With a later deadline that would be accepted.
    CounterOffer(Quote),
    /// For a reason that no later deadline would mend.
    Refused(String),
}

/// When the work would run, and what it would draw and cost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// The jobs are held back until then. They may then still queue for a node.
    pub start: Timestamp,
    /// When the last job ends, if each takes the time allowed.
    pub finish: Timestamp,
    pub deadline: Timestamp,
    /// Chosen from the terms' `N_CPU`, if they have one.
    pub cpus: Option<u32>,
    pub estimate: Option<Duration>,
    pub maximum: Option<Duration>,
    /// The run time planned for the longest job.
    pub allowed: Duration,
    /// One for each task.
    pub tasks: Vec<Booked>,
    pub reservations: Vec<Reservation>,
    pub holds: Vec<Hold>,
    pub expected: Option<Footprint>,
    pub at_once: Option<Footprint>,
    /// Of all the jobs, if their estimates are right.
    pub price: Option<Money>,
    /// If the pool fails them all.
    pub penalty: Option<Money>,
    pub satisfaction: f64,
}

impl Quote {
    /// When a node is expected to be free for the first job.
    pub fn expected_start(&self) -> Timestamp {
        self.reservations.iter().map(|it| it.period.since).min().unwrap_or(self.start)
    }

    /// How much less the plan costs than starting at once, or `None` if either cost is unknown.
    pub fn cost_saved(&self) -> Option<Cost> {
        self.at_once?.beyond(self.expected?).cost()
    }

    /// How much less the plan emits than starting at once, or `None` if either is unknown.
    pub fn carbon_saved(&self) -> Option<Carbon> {
        self.at_once?.beyond(self.expected?).carbon()
    }
}

impl Pool<'_> {
    /// Finds the best plan that meets the deadline, or else the earliest that could be met.
    pub fn quote(&self, request: &Request) -> Result<Answer, SlaError> {
        let Request { terms, tasks, confidence, .. } = *request;
        SlaError::unless_within(tasks.len(), MAX_TASKS, "clusters or nodes in one agreement")?;
        terms.check()?;
        if tasks.iter().all(|task| task.count == 0) {
            return Err(SlaError::Terms("there is no job to agree on".to_owned()));
        }
        let names: BTreeSet<_> = request.only_on.iter().collect();
        let matches = |node: &&Node| names.is_empty() || names.contains(&node.name);
        let nodes: Vec<&Node> = self.nodes.iter().filter(matches).collect();
        let choices = match choices(request, &nodes) {
            Ok(choices) => choices,
            Err(reason) => return Ok(Answer::Refused(reason)),
        };
        let planner = Planner::new(self, request, &choices)?;
        let from = terms.earliest.map_or(self.now, |earliest| earliest.max(self.now));
        let plans = |confidence| -> Result<Vec<Plan>, SlaError> {
            let plans = choices.iter().map(|&cpus| planner.plan(cpus, from, confidence));
            plans.filter_map(Result::transpose).collect()
        };
        let is_in_time = |plan: &Plan| plan.period.until + self.margin.least <= terms.deadline;
        let (mut at_once, late): (Vec<_>, Vec<_>) =
            plans(confidence)?.into_iter().partition(is_in_time);
        let has_slack = !at_once.is_empty();
        if !has_slack {
            // Taken at their word, the user bears the risk of running over.
            at_once.extend(plans(Confidence::FULL)?.into_iter().filter(is_in_time));
        }
        let soonest = late.into_iter().min_by_key(|plan| plan.period.until);
        let end = soonest.as_ref().map_or(terms.deadline, |plan| plan.period.until);
        let ahead = Period::new(self.now, end.max(terms.deadline).min(self.now + HORIZON));
        let tariff = Outlook::new(&self.pricing.tariff, &self.pricing.zone, ahead);
        let carbon = Outlook::new(&self.pricing.carbon, &self.pricing.zone, ahead);
        let footprint = |plan: &Plan| Footprint::of(&plan.loads, &nodes, [&tariff, &carbon]);
        if at_once.is_empty() {
            let Some(plan) = soonest else {
                return Ok(Answer::Refused("the pool cannot finish them within a year".to_owned()));
            };
            let seconds = (plan.period.until + self.margin.least + TIME_TO_ACCEPT).seconds();
            let deadline = Timestamp::from_seconds((seconds / 60 + 1) * 60);
            let (expected, quote) = (footprint(&plan), self.written(request, &plan, from));
            return Ok(Answer::CounterOffer(Quote {
                deadline,
                expected,
                at_once: expected,
                ..quote
            }));
        }
        let rates = choose::deciding(terms.prefer, [&tariff, &carbon], &at_once);
        let mut plans = at_once.clone();
        if has_slack && !rates.is_empty() {
            plans.extend(choose::later_plans(self, request, &planner, &at_once, &rates)?);
        }
        let mut objection = "no start before the deadline meets the soft terms at all".to_owned();
        let mut acceptable = Vec::new();
        for plan in plans {
            match self.objection(request, &plan)? {
                Some(reason) => objection = reason,
                None => acceptable.push(plan),
            }
        }
        let Some(plan) = choose::best(acceptable, terms.prefer, &rates) else {
            return Ok(Answer::Refused(objection));
        };
        let at_once = at_once.iter().find(|it| it.cpus == plan.cpus).and_then(footprint);
        let quote = self.written(request, &plan, from);
        Ok(Answer::Accepted(Quote { expected: footprint(&plan), at_once, ..quote }))
    }

    /// The share of the pool's cores that is reserved at `time`.
    fn load_at(&self, time: Timestamp) -> Number {
        let held = self.reservations.iter().filter(|it| it.period.contains(time));
        let held: f64 = held.map(|it| f64::from(it.count) * f64::from(it.size.cpus)).sum();
        let cores: f64 = self.nodes.iter().map(|node| f64::from(node.size.cpus)).sum();
        Number::nearest((held / cores).min(1.0)).unwrap_or(Number::ONE)
    }

    /// The price and the penalty, if the admin has set them.
    fn money(&self, request: &Request, plan: &Plan) -> Option<(Currency, Money, Money)> {
        let (prices, currency) = (self.prices?, self.pricing.currency?);
        let (mut price, mut penalty) = (Cost::default(), Cost::default());
        for (index, (task, booked)) in request.tasks.iter().zip(&plan.tasks).enumerate() {
            let (runs, slots) = request.limits.runs(index, task.count);
            let slots = u64::from(runs) * u64::from(slots);
            let offer = prices.offer(u64::from(booked.cpus) * slots, booked.lengths);
            price += offer.0;
            penalty += offer.1;
        }
        Some((currency, currency.round(price), currency.round(penalty)))
    }

    /// The pool's prices are the admin's, so the user's own are a ceiling and a floor.
    fn objection(&self, request: &Request, plan: &Plan) -> Result<Option<String>, SlaError> {
        let mut scope = request.terms.under(plan.conditions);
        let (value, wanted) = (scope.value()?, scope.penalty()?.filter(|&it| it > Number::ZERO));
        if (value, wanted) == (None, None) {
            return Ok(None);
        }
        let Some((currency, price, penalty)) = self.money(request, plan) else {
            return Ok(
                wanted.map(|it| format!("the terms ask a penalty of {it}, and the pool pays none"))
            );
        };
        let [value, wanted] = [value, wanted].map(|it| it.map(|it| currency.round(it.cost())));
        let show = |money| format!("{} {currency}", currency.show(money));
        Ok(match (value, wanted) {
            (Some(value), _) if price.0 > value.0 => {
                Some(format!("the price is {}, and the terms offer {}", show(price), show(value)))
            }
            (_, Some(wanted)) if penalty.0 < wanted.0 => Some(format!(
                "the penalty is {}, and the terms ask {}",
                show(penalty),
                show(wanted)
            )),
            _ => None,
        })
    }

    fn written(&self, request: &Request, plan: &Plan, soonest: Timestamp) -> Quote {
        // Jobs that wait only for a wake or for running jobs can do so in HTCondor's queue. They
        // are held back only where they would take the place of jobs promised a later start.
        let gap = Period::new(self.now + Duration::from_micros(1), plan.period.since);
        let is_held = plan.from > soonest
            || self.reservations.iter().any(|other| gap.contains(other.period.since));
        let mut merged = BTreeMap::<_, u32>::new();
        for Reservation { period, size, count, .. } in &plan.reservations {
            let all = merged.entry((period.since, period.until, *size)).or_default();
            *all = all.saturating_add(*count);
        }
        let only_on: Arc<[String]> = request.only_on.into();
        let reservations = merged.into_iter().map(|((since, until, size), count)| {
            let only_on = only_on.clone();
            Reservation { period: Period::new(since, until), size, count, only_on }
        });
        let money = self.money(request, plan);
        Quote {
            start: if is_held { plan.period.since } else { soonest },
            finish: plan.period.until,
            deadline: request.terms.deadline,
            cpus: plan.cpus,
            estimate: plan.lengths.estimate(),
            maximum: plan.lengths.maximum(),
            allowed: plan.tasks.iter().map(|task| task.allowed).max().unwrap_or_default(),
            tasks: plan.tasks.clone(),
            reservations: reservations.collect(),
            holds: plan.holds.clone(),
            expected: None,
            at_once: None,
            price: money.map(|(_, price, _)| price),
            penalty: money.map(|(.., penalty)| penalty),
            satisfaction: plan.satisfaction.to_f64(),
        }
    }
}

/// The numbers of processors to try, or why there is none. `None` is each job's own.
fn choices(request: &Request, nodes: &[&Node]) -> Result<Vec<Option<u32>>, String> {
    let rooms: BTreeSet<Size> = nodes.iter().map(|node| node.size).collect();
    let sizes: BTreeSet<Size> = request.tasks.iter().map(|task| task.size).collect();
    let misfit = |cpus| {
        let mut sizes = sizes.iter().map(|&size| with(size, cpus));
        sizes.find(|&size| rooms.iter().all(|room| room.holds(size) == 0))
    };
    let mut all = match &request.terms.cpus {
        Some(cpus) => cpus.choices().iter().map(|&it| Some(it)).collect(),
        None => vec![None],
    };
    if nodes.is_empty() {
        return Err("the pool has no node that could run these jobs".to_owned());
    }
    if let Some(Size { cpus, memory_mb, gpus }) = misfit(all[0]) {
        return Err(format!("no one node has {cpus} CPUs, {memory_mb} MB and {gpus} GPUs"));
    }
    if let Some(obstacle) = caps::obstacle(request, nodes, all[0]) {
        return Err(obstacle);
    }
    all.truncate(all.partition_point(|&cpus| misfit(cpus).is_none()));
    if all.len() > MOST_CHOICES {
        all = (0..MOST_CHOICES).map(|it| all[it * (all.len() - 1) / (MOST_CHOICES - 1)]).collect();
    }
    Ok(all)
}
