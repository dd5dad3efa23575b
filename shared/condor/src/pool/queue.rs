//! Reads the schedds' idle jobs, in groups that are alike to the negotiator.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use roost_model::Timestamp;
use roost_model::power::Resources;

use super::{PoolError, deferral, status};
use crate::attributes::Attributes;
use crate::{Ad, Tool};

/// Jobs read from one schedd: more than a pool can start before the next survey.
const MAX_IDLE_JOBS: usize = 100_000;
/// Each group costs a run of `condor_q` over every free slot.
const MAX_GROUPS: usize = 128;
/// A schedd that failed is left alone for this many times as long as that took.
const REST_FACTOR: u32 = 5;

/// Scheduler (7), grid (9) and local (12) jobs need no worker. One that cools down after a
/// vacate is not matched until that is over.
const IDLE: &str = "JobStatus == 1 && !member(JobUniverse, {7, 9, 12}) \
    && (JobCoolDownExpiration >= time()) =!= true";

/// Numbers only, so that no text of a job's can shift a column.
const COLUMNS: [&str; 9] = [
    "ClusterId",
    "ProcId",
    "int(AutoClusterId)",
    "int(max({EnteredCurrentStatus, JobCoolDownExpiration ?: 0}))",
    "ceiling(RequestCpus)",
    "ceiling(RequestMemory)",
    "ceiling(RequestGPUs)",
    "ifThenElse(JobUniverse == 11, int(MinHosts), 1)",
    r#"ifThenElse(regexp("^concurrency limit", LastRejMatchReason), int(LastRejMatchTime), 0)"#,
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub jobs: u64,
    pub request: Resources,
    pub since: Timestamp,
    /// When the negotiator last turned one of them down for a concurrency limit.
    pub limited_at: Option<Timestamp>,
    /// The whole ad of one of them.
    pub example: Ad,
    pub owners: Owners,
}

/// Whose a group's jobs are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Owners {
    pub schedd: String,
    /// How many each cluster has, and since when they wait. A deferred start may be still to come.
    pub clusters: BTreeMap<u32, (u64, Timestamp)>,
    /// What their ads say, which their owner can edit.
    pub says_low: bool,
}

/// As for the negotiator, a schedd has work if one of its submitters says so.
pub fn schedds_with_work() -> Result<BTreeSet<String>, PoolError> {
    let submitters = status::ads(Some("-submitters"), "IdleJobs > 0", ["ScheddName"])?;
    let names = submitters.iter().filter_map(|ad| ad.string("ScheddName"));
    Ok(names.filter(|name| !name.starts_with('-')).collect())
}

/// Remembers why a schedd could not be read and until when it is left alone, so that one that
/// hangs does not delay every survey.
#[derive(Debug, Default)]
pub struct Queues(BTreeMap<String, (String, Instant)>);

impl Queues {
    /// Also says which queues are missing, and why.
    pub fn read(&mut self, schedds: &BTreeSet<String>) -> (Vec<Group>, Vec<String>) {
        self.0.retain(|name, (_, until)| schedds.contains(name) && Instant::now() < *until);
        let mut all = Vec::new();
        for name in schedds {
            if self.0.contains_key(name) {
                continue;
            }
            let started = Instant::now();
            match read_queue(name) {
                Ok(groups) => all.extend(groups),
                Err(error) => {
                    let why = format!("cannot read the queue of {name}: {error}");
                    let until = Instant::now() + started.elapsed() * REST_FACTOR;
                    self.0.insert(name.clone(), (why, until));
                }
            }
        }
        let problems = self.0.values().map(|(why, _)| why.clone()).collect();
        (oldest_and_newest(all, |group| group.since), problems)
    }
}

fn read_queue(schedd: &str) -> Result<Vec<Group>, PoolError> {
    let queue = Tool::new("condor_q").args(["-name", schedd, "-allusers", "-constraint"]);
    let listing = queue.clone().args([IDLE, "-limit", &MAX_IDLE_JOBS.to_string(), "-af"]);
    let groups = oldest_and_newest(group(&listing.args(COLUMNS).run()?), |(_, group)| group.since);
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let keys: BTreeSet<String> = groups.iter().map(|(key, _)| key.to_string()).collect();
    let keys = keys.into_iter().collect::<Vec<_>>().join(",");
    let examples = queue.args([&format!("member(ClusterId * 4294967296 + ProcId, {{{keys}}})")]);
    let mut examples: BTreeMap<i64, Ad> = (Ad::parse_all(&examples.args(["-long"]).run()?))
        .into_iter()
        .filter_map(|ad| Some((ad.job_id().map(|id| key(id.cluster.into(), id.proc.into()))?, ad)))
        .collect();
    let complete = |(key, group): (i64, Group)| {
        let (example, start) = deferral::undeferred(examples.remove(&key)?);
        let start = start.unwrap_or(Timestamp::MIN);
        let mut clusters = group.owners.clusters;
        clusters.values_mut().for_each(|(_, since)| *since = start.max(*since));
        let says_low = example.string("RoostPriority").as_deref() == Some("low");
        let owners = Owners { schedd: schedd.to_owned(), clusters, says_low };
        Some(Group { example, owners, since: start.max(group.since), ..group })
    };
    Ok(groups.into_iter().filter_map(complete).collect())
}

fn key(cluster: i64, proc: i64) -> i64 {
    cluster << 32 | proc
}

/// Each group, without its example's ad but with that job's key.
fn group(listing: &str) -> Vec<(i64, Group)> {
    let mut groups = BTreeMap::new();
    for line in listing.lines() {
        let fields: Vec<Option<i64>> = line.split(' ').map(|field| field.parse().ok()).collect();
        let [Some(cluster), Some(proc), auto, entered, cores, memory, gpus, hosts, limited] =
            fields[..]
        else {
            continue;
        };
        // A request that depends on the machine is undefined here, and counts as the least.
        let count = |field: Option<i64>| field.unwrap_or(0).clamp(0, u32::MAX.into()) as u32;
        let (cores, memory, gpus) = (count(cores).max(1), count(memory), count(gpus));
        let request = Resources { cores, memory_mib: memory.into(), gpus };
        let since = entered.and_then(crate::date).unwrap_or(Timestamp::MIN);
        // A schedd numbers its autoclusters only once a negotiator has told it what matters.
        let alike = auto.filter(|id| *id >= 0).ok_or(cluster);
        let (example, group) = groups.entry((alike, cores, memory, gpus)).or_insert_with(|| {
            let (example, owners) = Default::default();
            (0, Group { jobs: 0, request, since, limited_at: None, example, owners })
        });
        // The last is the least likely to have left by the time its ad is fetched.
        *example = key(cluster, proc).max(*example);
        let jobs = u64::from(count(hosts).max(1));
        let own = group.owners.clusters.entry(count(Some(cluster))).or_insert((0, since));
        *own = (own.0 + jobs, own.1.min(since));
        group.jobs += jobs;
        group.since = group.since.min(since);
        group.limited_at = group.limited_at.max(limited.and_then(crate::date));
    }
    groups.into_values().collect()
}

/// Both ends, so that a backlog of jobs that can never run does not hide new ones.
fn oldest_and_newest<T>(mut groups: Vec<T>, since: impl FnMut(&T) -> Timestamp) -> Vec<T> {
    groups.sort_by_key(since);
    if let Some(excess) = groups.len().checked_sub(MAX_GROUPS) {
        groups.drain(MAX_GROUPS / 2..MAX_GROUPS / 2 + excess);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_are_grouped_by_autocluster_or_else_by_cluster() {
        let listing = "1 0 7 500 2 128 undefined 1 undefined\n\
                       2 3 7 400 2 128 undefined 1 450\n\
                       7 0 undefined 600 error -5 1 1 0\n\
                       8 0 undefined 700 1 0 1 4 0\n\
                       -- a banner\n";
        let brief = |(key, group): &(i64, Group)| {
            let Resources { cores, memory_mib, gpus } = group.request;
            let (since, limited) = (group.since.seconds(), group.limited_at.map(|at| at.seconds()));
            (key >> 32, group.jobs, (cores, memory_mib, gpus), since, limited)
        };
        let expected = [
            (2, 2, (2, 128, 0), 400, Some(450)),
            (7, 1, (1, 0, 1), 600, None),
            (8, 4, (1, 0, 1), 700, None),
        ];
        assert_eq!(group(listing).iter().map(brief).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn too_many_groups_leave_the_oldest_and_the_newest() {
        let kept = oldest_and_newest((0..1000).rev().collect(), |&n| Timestamp::from_seconds(n));
        assert_eq!(kept, (0..64).chain(936..1000).collect::<Vec<_>>());
    }
}
