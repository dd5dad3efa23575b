//! Chooses a start and a number of processors among those that meet the deadline.

use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::sla::{Number, Prefer, SlaError};

use super::outlook::{Outlook, core_time};
use super::plan::{Plan, Planner};
use super::{Pool, Request};
use crate::agreements::sla::nearly::keep_least;

/// Steps of planning for one quote. Past it, only the most promising starts are tried.
const EFFORT: usize = 200_000;

/// The plans that wait for a better rate than `at_once` gets, and keep the margin.
pub(super) fn later_plans(
    pool: &Pool,
    request: &Request,
    planner: &Planner,
    at_once: &[Plan],
    rates: &[&Outlook],
) -> Result<Vec<Plan>, SlaError> {
    let deadline = request.terms.deadline;
    let latest_end = deadline - pool.margin.for_waiting(deadline.since(pool.now));
    let tries = (EFFORT / (planner.effort() * at_once.len()).max(1)).max(2);
    let mut plans = Vec::new();
    for first in at_once {
        // The cost of a block of work turns only where one of its ends meets a change of rate.
        let (span, planned) = (busy_span(first), first.period.length());
        let changes = rates.iter().flat_map(|rate| rate.changes());
        let starts = changes.flat_map(|time| [time, time - span]).chain([latest_end - planned]);
        let mut starts: Vec<Timestamp> = (starts.map(|it| Timestamp::from_seconds(it.seconds())))
            .filter(|&start| start > first.period.since && start + planned <= latest_end)
            .collect();
        starts.sort_by_cached_key(|&start| {
            let block = [(Period::new(start, start + span), 1)];
            let sums = rates.iter().map(|rate| rate.sum(&block).unwrap_or(i128::MAX));
            (sums.collect::<Vec<_>>(), start)
        });
        starts.dedup();
        for &start in starts.iter().take(tries) {
            let plan = planner.plan(first.cpus, start, request.confidence)?;
            plans.extend(plan.filter(|plan| plan.period.until <= latest_end));
        }
    }
    Ok(plans)
}

fn busy_span(plan: &Plan) -> Duration {
    plan.loads.iter().map(|&(busy, _)| busy).reduce(Period::hull).unwrap_or(plan.period).length()
}

/// The rates to choose by, in order. One that does not cover starting at once allows no comparison.
pub(super) fn deciding<'a>(
    prefer: Prefer,
    [tariff, carbon]: [&'a Outlook; 2],
    at_once: &[Plan],
) -> Vec<&'a Outlook> {
    let rates = match prefer {
        Prefer::Cheapest => vec![tariff, carbon],
        Prefer::Cleanest => vec![carbon, tariff],
        Prefer::Soonest => Vec::new(),
    };
    let covers = |rate: &&Outlook| at_once.iter().any(|plan| rate.sum(&plan.loads).is_some());
    rates.into_iter().filter(covers).collect()
}

/// By satisfaction, then by each rate, then by core time, and then the one that ends first.
pub(super) fn best(mut plans: Vec<Plan>, prefer: Prefer, rates: &[&Outlook]) -> Option<Plan> {
    let most = plans.iter().map(|plan| plan.satisfaction).max().filter(|&it| it > Number::ZERO)?;
    plans.retain(|plan| plan.satisfaction == most);
    for rate in rates {
        keep_least(&mut plans, |plan| rate.sum(&plan.loads));
    }
    if prefer != Prefer::Soonest {
        keep_least(&mut plans, |plan| Some(core_time(&plan.loads)));
    }
    plans.into_iter().min_by_key(|plan| (plan.period.until, plan.cpus, plan.from))
}
