//! Reads what `condor_submit -dry-run` makes of one submit description.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use roost_condor::Ad;
use roost_condor::pool::Needs;
use roost_program::Failure;
use tempfile::NamedTempFile;

use super::length::length;
use crate::sighting::WORKERLESS_UNIVERSES;

/// Lets a DAG's node give its own estimate, as in `+RoostEstimate = "20m"`.
pub const ESTIMATE: &str = "RoostEstimate";

/// Jobs that differ are all taken to be as large as the largest.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Size {
    /// Its number in the submission's [`Needs`].
    pub description: usize,
    pub jobs: u32,
    pub cores: u32,
    pub memory_mib: u64,
    pub gpus: u32,
    pub estimate: Option<Duration>,
    pub needs_worker: bool,
}

impl Size {
    /// Begins a description, of which nothing is known yet.
    pub fn one_job(needs: &mut Needs) -> Self {
        Self {
            description: needs.begin(),
            jobs: 1,
            cores: 1,
            needs_worker: true,
            ..Self::default()
        }
    }
}

/// `condor_submit` is a dry run into `ads`.
pub fn dry_run(
    mut condor_submit: Command,
    ads: NamedTempFile,
    needs: &mut Needs,
) -> Result<Size, Failure> {
    let cannot = |error| Failure::failed(format!("cannot run condor_submit -dry-run: {error}"));
    condor_submit.arg("-terse").stderr(Stdio::piped());
    let output = condor_submit.output().map_err(cannot)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::bad_input(format!(
            "HTCondor refuses the description: {}",
            said.trim()
        )));
    }
    let jobs = count(&String::from_utf8_lossy(&output.stdout));
    let mut size = Size { jobs, needs_worker: false, ..Size::one_job(needs) };
    for ad in whole_ads(BufReader::new(ads)) {
        let ad = ad.map_err(cannot)?;
        // A request that depends on the machine counts as the least.
        let request = |name| ad.real(name).unwrap_or(0.0).ceil();
        size.cores = size.cores.max(request("RequestCpus") as u32);
        size.memory_mib = size.memory_mib.max(request("RequestMemory") as u64);
        size.gpus = size.gpus.max(request("RequestGPUs") as u32);
        size.estimate = size.estimate.max(ad.string(ESTIMATE).and_then(|text| length(&text).ok()));
        if ad.integer("JobUniverse").is_some_and(|it| !WORKERLESS_UNIVERSES.contains(&it)) {
            size.needs_worker = true;
            needs.add(ad);
        }
    }
    Ok(size)
}

/// A dry run prints a cluster's first job in full, and of each other job only what differs.
fn whole_ads(printed: impl BufRead) -> impl Iterator<Item = io::Result<Ad>> {
    let (mut lines, mut first) = (printed.split(b'\n'), Ad::default());
    std::iter::from_fn(move || {
        let mut text = String::new();
        for line in lines.by_ref() {
            match line {
                Err(error) => return Some(Err(error)),
                Ok(line) if !line.is_empty() => {
                    text.extend([&String::from_utf8_lossy(&line), "\n"])
                }
                Ok(_) if text.is_empty() => {}
                Ok(_) => break,
            }
        }
        let own = (!text.is_empty()).then(|| Ad::parse(&text))?;
        if own.integer("ProcId").is_none_or(|proc| proc == 0) {
            first = own.clone();
        }
        Some(Ok(first.clone().beneath(own)))
    })
}

/// The jobs in `-terse`'s lines, such as `12.0 - 12.99`.
fn count(terse: &str) -> u32 {
    let jobs = |line: &str| {
        let (first, last) = line.split_once(" - ")?;
        let proc = |job: &str| job.trim().rsplit_once('.')?.1.parse::<u32>().ok();
        proc(last)?.checked_sub(proc(first)?)?.checked_add(1)
    };
    terse.lines().filter_map(jobs).fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_inherits_from_the_first_of_its_own_cluster() {
        let printed = "ProcId=0\nA=1\nB=1\n\nProcId=1\nB=2\n\n\nProcId=2\n\nProcId=0\nB=3";
        let values = whole_ads(printed.as_bytes()).map(|ad| {
            let ad = ad.unwrap();
            (ad.integer("A"), ad.integer("B").unwrap())
        });
        assert_eq!(Vec::from_iter(values), [(Some(1), 1), (Some(1), 2), (Some(1), 1), (None, 3)]);
    }

    #[test]
    fn jobs_are_counted_over_all_clusters() {
        assert_eq!(count("1.0 - 1.99\n2.0 - 2.0\nWARNING: a - b\n"), 101);
    }
}
