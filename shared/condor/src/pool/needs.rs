//! Which machines would run the jobs of a submission once they are free, and how many at a time.

mod caps;

use std::collections::{BTreeMap, BTreeSet};

use roost_terms::agreement::Cap;

use self::caps::Claims;
use super::matching::{EmptySlots, Offers};
use super::relevant::{self, Names, excerpt};
use super::{CLOSED_UNTIL, PoolError};
use crate::{Ad, Tool, config_values, quote};

/// Each different kind of job costs one run of `condor_q`.
const MAX_KINDS: usize = 16;
/// What these give now says nothing of when the job will run.
const CLOCKS: [&str; 2] = ["time", "currenttime"];
const PARALLEL_UNIVERSE: i64 = 11;

/// What jobs that are not yet queued ask of the pool.
#[derive(Debug, Default)]
pub struct Needs {
    /// What the schedd will add to each job's ad.
    submitter: Ad,
    /// The schedd's name for its dedicated scheduler, as a string in ClassAds' syntax.
    scheduler: String,
    /// What the workers' `Requirements` read.
    read_by_workers: Names,
    /// One job of each kind, by the part of its ad that matters.
    kinds: BTreeMap<String, Ad>,
    /// The job that asks for the most disk, which is judged even if there are too many kinds.
    bulkiest: Option<Ad>,
    /// Whether some jobs are not among the kinds.
    is_open: bool,
    descriptions: Vec<Description>,
}

/// The jobs of one submit description.
#[derive(Debug, Default)]
struct Description {
    /// The slots of all its parallel jobs, which start together.
    width: u32,
    claims: Claims,
}

/// Which machines could run a job, or why none could.
#[derive(Debug, PartialEq, Eq)]
pub enum Suited {
    /// Or as many as could be told.
    All,
    /// Those that would run some job. Each job has at least one.
    Only(BTreeSet<String>),
    /// A job's own `Requirements` rule every machine out.
    NoneIsWanted,
    /// A job requests more than the machines that it wants have.
    NoneIsLargeEnough,
    /// The `START` of every machine that is left refuses a job.
    NoneIsWilling,
}

impl Needs {
    /// For jobs that `owner` is to submit to `schedd`. It asks the pool what its workers look at.
    pub fn of(owner: &str, uid_domain: &str, schedd: &str) -> Result<Self, PoolError> {
        let submitter = (Ad::default().with("Owner", quote(owner)))
            .with("User", quote(&format!("{owner}@{uid_domain}")));
        let scheduler = quote(&format!("DedicatedScheduler@{schedd}"));
        let read_by_workers = EmptySlots::read("true", &[], &Names::new())?.names;
        Ok(Self { submitter, scheduler, read_by_workers, ..Self::default() })
    }

    /// Begins another submit description, and gives its number.
    pub fn begin(&mut self) -> usize {
        self.descriptions.push(Description::default());
        self.descriptions.len() - 1
    }

    /// Adds a job to the description that was begun last.
    pub fn add(&mut self, job: Ad) {
        let mut job = job.beneath(self.submitter.clone());
        let is_parallel = job.integer("JobUniverse") == Some(PARALLEL_UNIVERSE);
        if let Some(description) = self.descriptions.last_mut() {
            description.claims.add(&job);
            let hosts = job.integer("MinHosts").unwrap_or(1).clamp(1, u32::MAX.into()) as u32;
            description.width = description.width.saturating_add(u32::from(is_parallel) * hosts);
        }
        if CLOCKS.iter().any(|clock| relevant::names(&[], &[&job]).contains(*clock)) {
            job = job.with("Requirements", "true".to_owned());
        }
        if is_parallel {
            let own = job.expression("Requirements").unwrap_or("true");
            let dedicated = format!("({own}) && TARGET.DedicatedScheduler == MY.Scheduler");
            job = job.with("Requirements", dedicated).with("Scheduler", self.scheduler.clone());
        }
        let disk = |job: &Ad| job.real("RequestDisk");
        if disk(&job) > self.bulkiest.as_ref().and_then(disk) {
            self.bulkiest = Some(job.clone());
        }
        if self.kinds.len() <= MAX_KINDS {
            let read = Vec::from_iter(self.read_by_workers.iter().map(String::as_str)).join(" ");
            let names = relevant::names(&[&Ad::default().with("Requirements", read)], &[&job]);
            self.kinds.entry(excerpt(&job, &names)).or_insert(job);
            self.is_open |= self.kinds.len() > MAX_KINDS;
        }
    }

    /// For a job whose ad cannot be known yet, and which may so take any machine.
    pub fn add_unknown(&mut self) {
        self.is_open = true;
    }

    /// The slots that a description's parallel jobs need at once, or 0.
    pub fn width(&self, description: usize) -> u32 {
        self.descriptions[description].width
    }

    /// Asks the pool for the caps on these descriptions, which stand for a submission's tasks.
    pub fn caps(&self, descriptions: &[usize]) -> Result<Vec<Cap>, PoolError> {
        let claims = descriptions.iter().map(|&number| &self.descriptions[number].claims);
        caps::read(&claims.collect::<Vec<_>>())
    }

    /// Asks the pool. A machine's `START` is judged as it stands now, but with no job on the
    /// machine, and as if it were awake and open.
    pub fn suited(&self) -> Result<Suited, PoolError> {
        let bulkiest = self.bulkiest.iter().filter(|_| self.kinds.len() > MAX_KINDS);
        let jobs = transformed(self.kinds.values().chain(bulkiest).cloned().collect())?;
        let jobs: Vec<&Ad> = jobs.iter().collect();
        let mut empty = EmptySlots::read("true", &jobs, &self.read_by_workers)?;
        if empty.slots.is_empty() {
            return Ok(Suited::All);
        }
        empty.names.remove(&CLOSED_UNTIL.to_ascii_lowercase());
        empty.names.remove("offline");
        let offers = Offers::new(empty.iter(), &empty.names);
        let (listed, mut suited) = (offers.listed()?, BTreeSet::new());
        for job in jobs {
            let job = excerpt(job, &empty.names);
            match offers.matching(&job, &listed)? {
                machines if machines.is_empty() => return why_none(&job, &empty),
                machines => suited.extend(machines),
            }
        }
        let is_all = self.is_open || empty.iter().all(|(machine, _)| suited.contains(machine));
        Ok(if is_all { Suited::All } else { Suited::Only(suited) })
    }
}

/// Matches a job that no machine suits against machines that ask less of it.
fn why_none(job: &str, empty: &EmptySlots) -> Result<Suited, PoolError> {
    for (requirements, why) in [
        ("true", Suited::NoneIsWanted),
        ("WithinResourceLimits =!= false", Suited::NoneIsLargeEnough),
    ] {
        let lenient = |(machine, ad): (_, &Ad)| {
            (machine, ad.clone().with("Requirements", requirements.into()))
        };
        let slots: Vec<(&str, Ad)> = empty.iter().map(lenient).collect();
        let offers = Offers::new(slots.iter().map(|(machine, ad)| (*machine, ad)), &empty.names);
        if offers.matching(job, &offers.listed()?)?.is_empty() {
            return Ok(why);
        }
    }
    Ok(Suited::NoneIsWilling)
}

/// The jobs as the schedd's transforms will leave them. A dry run applies none, and a site's
/// `START` may well read what they add.
fn transformed(jobs: Vec<Ad>) -> Result<Vec<Ad>, PoolError> {
    let Some(names) = config_values(&["JOB_TRANSFORM_NAMES"])?.pop().flatten() else {
        return Ok(jobs);
    };
    let ads: String = jobs.iter().map(|job| format!("{job}\n")).collect();
    let tool = Tool::new("condor_transform_ads").args(["-jobtransforms", &names, "-in", "-"]);
    let tool = tool.stdin(ads);
    // Its exit status is 1 when it succeeds.
    let output = tool.output()?;
    match Ad::parse_all(&output.stdout) {
        ads if ads.len() == jobs.len() => Ok(ads),
        _ => Err(tool.failure(&output).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(read_by_workers: &[&str], jobs: &[&str]) -> Vec<String> {
        let read_by_workers = read_by_workers.iter().map(|&name| name.to_owned()).collect();
        let mut needs = Needs { read_by_workers, ..Needs::default() };
        jobs.iter().for_each(|job| needs.add(Ad::parse(job)));
        needs.kinds.into_keys().collect()
    }

    #[test]
    fn jobs_are_of_one_kind_unless_either_sides_requirements_lead_to_a_difference() {
        let jobs = [("a", 1), ("a", 2), ("b", 2)].map(|(site, project)| {
            format!("Requirements = Site == Want\nWant = \"{site}\"\nProject = {project}")
        });
        let jobs = jobs.each_ref().map(String::as_str);
        assert_eq!((kinds(&[], &jobs).len(), kinds(&["project"], &jobs).len()), (2, 3));
    }

    #[test]
    fn a_job_that_waits_for_its_time_is_judged_by_the_machines_side_alone() {
        let job = "Requirements = time() >= DeferralTime\nDeferralTime = 4000000000";
        assert_eq!(kinds(&[], &[job]), ["requirements = true\n"]);
    }

    #[test]
    fn a_descriptions_parallel_jobs_need_all_of_their_slots_together() {
        let mut needs = Needs::default();
        let widths = [5, 11].map(|universe| {
            let description = needs.begin();
            for hosts in [3, 4] {
                needs.add(Ad::parse(&format!("JobUniverse = {universe}\nMinHosts = {hosts}")));
            }
            needs.width(description)
        });
        assert_eq!(widths, [0, 7]);
    }
}
