//! Has HTCondor say which machines a job matches, by both sides' `Requirements`.
//!
//! Only `condor_q -analyze` can do so from files: `condor_status` ignores its `-target`.

mod awake;
mod empty;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::relevant::{Names, excerpt};
use super::slots::Slots;
use super::{CLOSED_UNTIL, PoolError};
use crate::{Ad, Tool, quote};
pub(super) use awake::Awake;
pub(super) use empty::EmptySlots;

/// What one survey may spend on matching. Groups that it does not reach go first in the next.
const BUDGET: Duration = Duration::from_secs(3);
/// An answer can change with the time alone, as for a deferred job.
const LIFETIME: Duration = Duration::from_secs(20);

const ANALYZE: [&str; 5] = ["-allusers", "-analyze:summary", "-reverse", "-nouserprios", "-wide"];

/// The last answer for each job, by the part of its ad that matters.
#[derive(Debug, Default)]
pub struct Matcher(BTreeMap<String, Answer>);

/// Those that a job matches, or why they are unknown.
type Machines = Result<Vec<String>, String>;

#[derive(Debug)]
struct Answer {
    machines: Machines,
    at: Instant,
    /// Of the offers that it was found among.
    fingerprint: u64,
}

/// Each different slot, with a name for it and the machines that have one. Many slots are alike.
#[derive(Hash)]
pub(super) struct Offers<'a>(BTreeMap<String, (String, BTreeSet<&'a str>)>);

impl Matcher {
    /// One entry for each job, which is `None` until its turn has come.
    pub fn machines(
        &mut self,
        jobs: &[&Ad],
        slots: &Slots,
        names: &Names,
    ) -> Result<Vec<Option<Machines>>, PoolError> {
        // The caller knows better than the pool which machines are closed.
        let mut names = names.clone();
        names.remove(&CLOSED_UNTIL.to_ascii_lowercase());
        // The question is what a sleeper will match once it is awake.
        names.remove("offline");
        let free = slots.free.iter().flat_map(|(m, ads)| ads.iter().map(move |ad| (&**m, ad)));
        self.among(jobs, &Offers::new(free, &names), &names)
    }

    fn among(
        &mut self,
        jobs: &[&Ad],
        offers: &Offers<'_>,
        names: &Names,
    ) -> Result<Vec<Option<Machines>>, PoolError> {
        let started = Instant::now();
        let mut hasher = DefaultHasher::new();
        offers.hash(&mut hasher);
        let fingerprint = hasher.finish();

        let jobs: Vec<String> = jobs.iter().map(|job| excerpt(job, names)).collect();
        self.0.retain(|job, _| jobs.contains(job));
        let is_good =
            |last: &Answer| last.fingerprint == fingerprint && last.at.elapsed() < LIFETIME;
        let due: BTreeSet<(Option<Instant>, &String)> = (jobs.iter())
            .filter(|job| !self.0.get(*job).is_some_and(is_good))
            .map(|job| (self.0.get(job).map(|last| last.at), job))
            .collect();
        if !due.is_empty() {
            let listed = offers.listed()?;
            for (_, job) in due {
                let machines = offers.matching(job, &listed).map_err(|error| error.to_string());
                self.0.insert(job.clone(), Answer { machines, at: Instant::now(), fingerprint });
                if started.elapsed() > BUDGET {
                    break;
                }
            }
        }
        Ok(jobs.iter().map(|job| self.0.get(job).map(|answer| answer.machines.clone())).collect())
    }
}

impl<'a> Offers<'a> {
    /// Each slot comes with its machine.
    pub fn new(slots: impl Iterator<Item = (&'a str, &'a Ad)>, names: &Names) -> Self {
        let mut offers = BTreeMap::new();
        for (machine, ad) in slots {
            let own_name = ad.string("Name").filter(|_| names.contains("name"));
            let name = own_name.unwrap_or_else(|| offers.len().to_string());
            offers.entry(excerpt(ad, names)).or_insert((name, BTreeSet::new())).1.insert(machine);
        }
        Self(offers)
    }

    /// The file that `condor_q` reads them from.
    pub fn listed(&self) -> Result<NamedTempFile, PoolError> {
        let ads = self.0.iter().map(|(ad, (name, _))| format!("{ad}Name = {}\n\n", quote(name)));
        file(&ads.collect::<String>())
    }

    pub fn matching(&self, job: &str, listed: &NamedTempFile) -> Result<Vec<String>, PoolError> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let job = file(&format!("ClusterId = 1\nProcId = 0\nJobStatus = 1\n{job}"))?;
        let table = (Tool::new("condor_q").args(ANALYZE).args(["-slotads"]).args([listed.path()]))
            .args(["-jobads"])
            .args([job.path()])
            .run()?;
        let matches: BTreeMap<&str, bool> = table.lines().filter_map(slot_matches).collect();
        let mut machines = BTreeSet::new();
        for (name, owners) in self.0.values() {
            if *matches.get(name.as_str()).ok_or_else(|| PoolError::NoAnswer(name.clone()))? {
                machines.extend(owners.iter().copied());
            }
        }
        Ok(machines.into_iter().map(str::to_owned).collect())
    }
}

/// A row is a slot's name and type, how many jobs it accepts and accept it, and a percentage.
fn slot_matches(row: &str) -> Option<(&str, bool)> {
    let (name, counts) =
        [" Stat ", " Part ", " Dyn "].iter().find_map(|kind| row.rsplit_once(kind))?;
    let mut counts = counts.split_whitespace().map(str::parse::<u32>);
    Some((name.trim(), counts.next()?.ok()? > 0 && counts.next()?.ok()? > 0))
}

fn file(text: &str) -> Result<NamedTempFile, PoolError> {
    let mut file = NamedTempFile::with_prefix("roost-")?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}
