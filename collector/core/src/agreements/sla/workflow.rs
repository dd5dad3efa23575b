//! Divides a workflow's one deadline into a window for each of its nodes.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{Period, Timestamp, duration};
use roost_terms::sla::{SlaError, excerpt};
use serde::{Deserialize, Serialize};

use super::Progress;

/// A node that ends this close to its plan, or within a tenth of its length, changes nothing.
const LEAST_DRIFT: Duration = Duration::from_secs(2);

/// One node of a DAG.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub length: Duration,
    /// Indexes of the steps that must end first.
    pub parents: Vec<usize>,
    pub progress: Progress,
}

/// The stretches of time in which a workflow's steps are to run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Windows {
    /// One for each step. None starts before its parents' end.
    pub periods: Vec<Period>,
    /// The soonest that all can end. If that is after the deadline, so are the last windows.
    pub finish: Timestamp,
    /// When each step was planned to end, and the end of its window. `None` if it had ended.
    plan: BTreeMap<String, Option<(Timestamp, Timestamp)>>,
}

/// Shares the slack along the longest path in proportion to the time that each step still needs.
pub fn windows(steps: &[Step], from: Timestamp, deadline: Timestamp) -> Result<Windows, SlaError> {
    let order = parents_first(steps.iter().map(|step| (&*step.name, &*step.parents)).collect())?;
    let left: Vec<_> =
        steps.iter().map(|step| step.progress.remaining(step.length, from)).collect();
    let mut through = vec![Duration::ZERO; steps.len()];
    for &index in &order {
        let before = steps[index].parents.iter().map(|&parent| through[parent]).max();
        through[index] = before.unwrap_or_default().saturating_add(left[index]);
    }
    let mut after = vec![Duration::ZERO; steps.len()];
    for &index in order.iter().rev() {
        for &parent in &steps[index].parents {
            after[parent] = after[parent].max(left[index].saturating_add(after[index]));
        }
    }
    let longest = through.iter().copied().max().unwrap_or_default();
    let room = deadline.since(from).max(longest);
    let stretched = |part: Duration| {
        let micros = part.as_micros().saturating_mul(room.as_micros());
        let micros = micros.checked_div(longest.as_micros()).unwrap_or(0);
        from + Duration::from_micros(micros.try_into().unwrap_or(u64::MAX))
    };
    let mut periods = vec![Period::new(from, from); steps.len()];
    for &index in &order {
        let until = stretched(longest.saturating_sub(after[index]));
        let parents = steps[index].parents.iter().map(|&parent| periods[parent].until);
        periods[index] = match steps[index].progress {
            Progress::Waiting => Period::new(parents.fold(from, Timestamp::max), until),
            Progress::Running { since } => Period::new(since, until),
            Progress::Done { at } => Period::new(at, at),
        };
    }
    let plan = steps.iter().enumerate().map(|(index, step)| {
        let is_open = !matches!(step.progress, Progress::Done { .. });
        (step.name.clone(), is_open.then(|| (from + through[index], periods[index].until)))
    });
    Ok(Windows { plan: plan.collect(), periods, finish: from + longest })
}

impl Windows {
    /// What has happened since these were derived that calls for new ones.
    pub fn outdated_by(&self, steps: &[Step], now: Timestamp) -> Option<String> {
        let show = |time: Duration| duration::show(Duration::from_secs(time.as_secs()));
        let mut changes = steps.iter().filter_map(|Step { name, length, progress, .. }| {
            let Some(&plan) = self.plan.get(name) else { return Some(format!("{name} was added")) };
            let Some((end, until)) = plan else {
                let is_done = matches!(progress, Progress::Done { .. });
                return (!is_done).then(|| format!("{name} runs again"));
            };
            let drift = LEAST_DRIFT.max(*length / 10);
            match *progress {
                Progress::Done { at } if at > end + drift => {
                    Some(format!("{name} finished {} late", show(at.since(end))))
                }
                Progress::Done { at } if at + drift < end => {
                    Some(format!("{name} finished {} early", show(end.since(at))))
                }
                Progress::Running { since } if now > end.max(since + *length) + drift => {
                    Some(format!("{name} is running {} late", show(now.since(since + *length))))
                }
                Progress::Waiting if now > until + drift => Some(format!("{name} has not started")),
                _ => None,
            }
        });
        let first = changes.next()?;
        Some(match changes.count() {
            0 => first,
            more => format!("{first}, and {more} more changed"),
        })
    }
}

/// The indexes of `nodes`, each a name and its parents, with every parent before its children.
pub(super) fn parents_first(nodes: Vec<(&str, &[usize])>) -> Result<Vec<usize>, SlaError> {
    let fault = |index: usize, cause| {
        SlaError::Terms(format!("the workflow's node `{}` {cause}", excerpt(nodes[index].0)))
    };
    let mut children = vec![Vec::new(); nodes.len()];
    for (index, (_, parents)) in nodes.iter().enumerate() {
        for &parent in *parents {
            children
                .get_mut(parent)
                .ok_or_else(|| fault(index, "has an unknown parent"))?
                .push(index);
        }
    }
    let mut waits: Vec<usize> = nodes.iter().map(|(_, parents)| parents.len()).collect();
    let mut order: Vec<usize> = (0..nodes.len()).filter(|&index| waits[index] == 0).collect();
    let mut next = 0;
    while let Some(&parent) = order.get(next) {
        for &child in &children[parent] {
            waits[child] -= 1;
            order.extend((waits[child] == 0).then_some(child));
        }
        next += 1;
    }
    match waits.iter().position(|&count| count > 0) {
        Some(index) => Err(fault(index, "waits on a cycle")),
        None => Ok(order),
    }
}
