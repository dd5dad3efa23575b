//! One look at the pool: what its idle jobs need, and which machines could serve them.

use roost_model::power::{Capacity, Demand};

use super::matching::Matcher;
use super::queue::Queues;
use super::relevant::Names;
use super::slots::Slots;
use super::{PoolError, Sleeper, negotiator, now};
use crate::Ad;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Survey {
    /// The longest wait first. A machine that is awake is listed only if a free slot matches.
    pub demand: Vec<Demand>,
    /// Empty if no job is idle.
    pub capacity: Vec<Capacity>,
    /// What the survey had to leave out, and why.
    pub problems: Vec<String>,
}

/// Keeps what one survey can reuse from the last.
#[derive(Debug, Default)]
pub struct Surveyor {
    queues: Queues,
    names: Names,
    matcher: Matcher,
}

impl Surveyor {
    /// `sleepers` stand in for whatever the pool shows of them, until it hears that they are open.
    /// Whether a machine is closed for sleep is ignored.
    pub fn survey(&mut self, sleepers: &[Sleeper]) -> Result<Survey, PoolError> {
        let mut survey = Survey::default();
        let groups = self.queues.read(&mut survey.problems)?;
        if groups.is_empty() {
            return Ok(survey);
        }
        // Before the slots, so that they show the matches of these cycles.
        let judged_since = if sleepers.is_empty() { None } else { negotiator::judged_since()? };
        let jobs: Vec<&Ad> = groups.iter().map(|group| &group.example).collect();
        let slots = Slots::read(sleepers, &jobs, &mut self.names)?;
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
                survey.demand.push(Demand { jobs, request, since, machines });
            }
        }
        survey.problems.dedup();
        survey.capacity = slots.capacity();
        Ok(survey)
    }
}
