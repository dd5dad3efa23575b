//! One look at the pool: what its idle jobs need, and which machines could serve them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_model::power::{Capacity, Demand};

use super::matching::{Awake, Matcher};
use super::queue::{self, Owners, Queues};
use super::relevant::{self, Names};
use super::slots::Slots;
use super::{PoolError, Sleeper, negotiator, now, parallel};
use crate::Ad;

/// Each round follows the references in the ads one step further. No policy is as deep as this.
const MAX_ROUNDS: usize = 12;
/// A survey that takes longer stands for as long again, to spare a large pool's daemons.
const QUICK: Duration = Duration::from_secs(5);
const MAX_REST: Duration = Duration::from_secs(30);

/// The pool's waiting jobs and its capacity at one time.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Survey {
    /// The longest wait first. A machine that is awake is listed only if a free slot matches.
    pub demand: Vec<Demand>,
    /// One for each demand.
    pub owners: Vec<Owners>,
    /// For each demand, whether a worker that is awake could come free for it.
    pub has_awake_worker: Vec<bool>,
    /// Empty if no job is idle.
    pub capacity: Vec<Capacity>,
    /// What the survey had to leave out, and why.
    pub problems: Vec<String>,
}

/// Keeps what one survey can reuse from the last.
#[derive(Debug, Default)]
pub struct Surveyor {
    queues: Queues,
    /// The attributes that decided a match the last time.
    names: Names,
    matcher: Matcher,
    /// For the slots that parallel jobs hold.
    held_matcher: Matcher,
    awake: Awake,
    standing: Option<(Survey, Instant)>,
}

impl Surveyor {
    /// `sleepers` stand in for whatever the pool shows of them, until it hears that they are open.
    /// Whether a machine is closed for sleep is ignored.
    pub fn survey(&mut self, sleepers: &[Sleeper]) -> Result<Survey, PoolError> {
        let started = Instant::now();
        if let Some((survey, _)) = self.standing.as_ref().filter(|(_, until)| started < *until) {
            return Ok(survey.clone());
        }
        let survey = self.look(sleepers)?;
        let took = started.elapsed();
        self.standing =
            (took > QUICK).then(|| (survey.clone(), Instant::now() + took.min(MAX_REST)));
        Ok(survey)
    }

    /// The order of the questions matters. The slots must show the matches of the judged cycles.
    /// And a job that starts between the slots and the queue is then missed once, whereas the other
    /// way round it would count both as idle and as using a slot, and wake a machine for nothing.
    fn look(&mut self, sleepers: &[Sleeper]) -> Result<Survey, PoolError> {
        let schedds = queue::schedds_with_work()?;
        if schedds.is_empty() {
            return Ok(Survey::default());
        }
        let judged_since = negotiator::judged_since()?;
        let mut rounds = 1..MAX_ROUNDS;
        let (slots, mut groups, problems) = loop {
            let slots = Slots::read(sleepers, &self.names)?;
            let (groups, problems) = self.queues.read(&schedds);
            if groups.is_empty() {
                return Ok(Survey { problems, ..Survey::default() });
            }
            let jobs: Vec<&Ad> = groups.iter().map(|group| &group.example).collect();
            let ads = slots.free.values().chain(slots.held.values()).flatten();
            let needed = relevant::names(&Vec::from_iter(ads), &jobs);
            let fetched = std::mem::replace(&mut self.names, needed);
            if self.names.is_subset(&fetched) || rounds.next().is_none() {
                break (slots, groups, problems);
            }
        };
        parallel::deduct(&mut groups, &slots.held, &mut self.held_matcher, &self.names)?;

        let mut survey = Survey { problems, ..Survey::default() };
        let mut runnable = Vec::new();
        let mut lists = HashMap::<Vec<String>, Arc<[String]>>::new();
        let jobs: Vec<&Ad> = groups.iter().map(|group| &group.example).collect();
        for (group, answer) in
            groups.iter().zip(self.matcher.machines(&jobs, &slots, &self.names)?)
        {
            let machines = match answer {
                Some(Ok(machines)) if !machines.is_empty() => machines,
                Some(Err(why)) => {
                    survey.problems.push(format!("cannot match some idle jobs: {why}"));
                    continue;
                }
                _ => continue,
            };
            let jobs = judged_since.map_or(group.jobs, |judged_since| {
                negotiator::runnable(group, &machines, &slots.offline, judged_since, now())
            });
            if jobs > 0 {
                let (request, since) = (group.request, group.since);
                let list = lists.entry(machines).or_insert_with_key(|list| list[..].into());
                survey.demand.push(Demand { jobs, request, since, machines: list.clone() });
                survey.owners.push(group.owners.clone());
                runnable.push(&group.example);
            }
        }
        survey.has_awake_worker = self.awake.would_run(&runnable, sleepers)?;
        survey.problems.dedup();
        survey.capacity = slots.capacity();
        Ok(survey)
    }
}
