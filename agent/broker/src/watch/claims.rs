//! Decides which agreement a new cluster belongs to: the one that it claims, its DAG's, or a new one.

use std::time::Duration;

use roost_link::broker::{Progress, Report};
use roost_terms::agreement::{
    AgreementId, MAX_TASKS, Negotiation, Origin, State, Submission, Task, Terms,
};
use roost_terms::policy;

use super::look::Look;
use crate::attributes::{self, Attributes};
use crate::records::{Cluster, Held, Records};
use crate::sighting::Sighting;

/// A client that found no broker just before one came has queued its jobs this soon after.
const EXCUSE_SLACK: Duration = Duration::from_secs(2);
/// Jobs queued during a lapse have all been seen this soon after it. A later one has a false date.
const EXCUSE_LIFETIME: Duration = Duration::from_secs(3600);

pub fn place(records: &mut Records, look: &Look<'_>, seen: &Sighting) -> Cluster {
    let mut task = seen.needs_worker.then(String::new);
    let mut applied = Attributes::new();
    let agreement = if let Some(id) = dag_of(records, seen) {
        task = task.map(|_| seen.node.clone());
        if seen.needs_worker {
            add_task(records, look, id, seen);
        }
        // Only a node's own window is more than what DAGMan hands on.
        if records.agreements[&id].submission.terms.deadline.is_none() {
            applied = attributes::of_task(&records.agreements[&id].submission, task.as_deref());
        }
        id
    } else if let Some(id) = claimed(records, seen) {
        applied = attributes::of_task(&records.agreements[&id].submission, task.as_deref());
        id
    } else {
        adopt(records, look, seen)
    };
    records.agreements.edit(agreement, |held| held.has_had_jobs = true);
    let (jobs, suspects) = Default::default();
    Cluster { agreement, task, jobs, is_factory: false, applied, suspects }
}

/// A user may add to a running DAG of their own, and to nothing else.
fn dag_of(records: &Records, seen: &Sighting) -> Option<AgreementId> {
    let dagman = records.clusters.get(&seen.dagman?).filter(|dagman| dagman.task.is_none())?;
    let held = records.agreements.get(&dagman.agreement)?;
    (held.owner == seen.owner && !held.is_closed).then_some(dagman.agreement)
}

/// An agreement takes clusters only from its own user, and only while they are submitting.
fn claimed(records: &Records, seen: &Sighting) -> Option<AgreementId> {
    let held = records.agreements.get(&seen.agreement?)?;
    let is_open = held.submitter.is_some() && held.submission.state != State::Proposed;
    let is_theirs = held.owner == seen.owner && (!held.has_had_jobs || seen.is_original);
    seen.agreement.filter(|_| is_open && is_theirs)
}

fn adopt(records: &mut Records, look: &Look<'_>, seen: &Sighting) -> AgreementId {
    let rules = &records.site.rules;
    let groups = look.groups.get(&*seen.owner).cloned().unwrap_or_default();
    let rights = policy::rights(&rules.relationships, &seen.user, &groups);
    // An ad is believed when it asks for less.
    let modest = |asked: &_| *asked < rights.default && rights.priorities.contains(asked);
    let priority = seen.priority.filter(modest).unwrap_or(rights.default);
    let is_excused = seen.submitted <= look.attentive_since + EXCUSE_SLACK
        && look.now <= look.attentive_since + EXCUSE_LIFETIME;
    let submission = Submission {
        id: AgreementId::from_random(fastrand::u64(..)),
        version: 0,
        state: State::Proposed,
        made: seen.submitted.min(look.now),
        schedd: look.schedd.clone(),
        user: seen.user.clone(),
        groups,
        relationship: rights.relationship.clone(),
        origin: Origin::Adopted,
        label: seen.label.clone(),
        terms: Terms::asking(priority),
    };
    let trigger = match (seen.agreement, is_excused) {
        (Some(other), _) => format!("found in the queue, claiming agreement {other}"),
        (None, true) => "found in the queue, where it came while no broker answered".to_owned(),
        (None, false) => "found in the queue".to_owned(),
    };
    let mut negotiation = Negotiation::open(fastrand::u64(..), submission, trigger);
    policy::settle_alone(&mut negotiation, rules, &mut policy::broker(), look.now);
    let id = negotiation.agreement.id;
    let held = Held::new(negotiation.agreement.clone(), &seen.owner);
    records.agreements.insert(id, Held { is_unbrokered: !is_excused, ..held });
    records.reports.push(Report::Negotiation(Box::new(negotiation)));
    id
}

/// Tells the pool of a node that the DAG did not have when its deadline was agreed.
fn add_task(records: &mut Records, look: &Look<'_>, id: AgreementId, seen: &Sighting) {
    let held = &records.agreements[&id];
    let Some(deadline) = &held.submission.terms.deadline else { return };
    let mut tasks: Vec<Task> = deadline.tasks.iter().chain(&held.new_tasks).cloned().collect();
    if tasks.len() >= MAX_TASKS || tasks.iter().any(|task| task.name == seen.node) {
        return;
    }
    let place = |name: &str| tasks.iter().position(|task| task.name == name.trim());
    let in_cluster = |other: &&Sighting| other.job.cluster == seen.job.cluster;
    let task = Task {
        name: seen.node.clone(),
        parents: seen.parents.split(',').filter_map(place).map(|place| place as u32).collect(),
        jobs: look.view.queue.iter().filter(in_cluster).count().max(1) as u32,
        cores: seen.cores,
        memory_mib: seen.memory_mib,
        gpus: 0,
        estimate: tasks.iter().filter_map(|task| task.estimate).max(),
        max_time: held.submission.terms.max_time,
    };
    tasks.push(task.clone());
    records.agreements.edit(id, |held| held.new_tasks.push(task));
    records.report(id, look.now, &format!("node {} was added", seen.node), Progress::Tasks(tasks));
}
