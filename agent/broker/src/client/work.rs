//! What a submission would put in the queue, as a dry run of HTCondor's own parser has it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use roost_condor::Ad;
use roost_condor::pool::{Needs, Suited};
use roost_model::agreement::{MAX_ONLY_ON, Task};
use roost_program::{Failure, files, note};
use tempfile::NamedTempFile;

use super::dag::{Dag, Description, Node};
use super::line::{Line, STDIN, is_queue};
use super::terms::length;
use crate::sighting::WORKERLESS_UNIVERSES;

/// Lets a DAG's node give its own estimate, as in `+RoostEstimate = "20m"`.
const ESTIMATE: &str = "RoostEstimate";

pub struct Work {
    pub line: Line,
    /// Standard input, once a dry run has had to read it.
    input: Option<File>,
    /// Of the jobs that dry runs have shown.
    needs: Needs,
}

/// Jobs that differ are all taken to be as large as the largest.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Size {
    jobs: u32,
    cores: u32,
    memory_mib: u64,
    gpus: u32,
    estimate: Option<Duration>,
    needs_worker: bool,
}

const ONE_JOB: Size =
    Size { jobs: 1, cores: 1, memory_mib: 0, gpus: 0, estimate: None, needs_worker: true };

impl Work {
    pub fn new(line: Line) -> Self {
        Self { line, input: None, needs: Needs::default() }
    }

    /// `condor_submit` with `lines` added, and with standard input as the user gave it.
    pub fn command(&self, lines: &[String], dry_run: Option<&Path>) -> Result<Command, Failure> {
        let mut command = self.line.command(lines, dry_run)?;
        if let Some(mut input) = self.input.as_ref() {
            command
                .stdin(input.rewind().and_then(|()| input.try_clone()).map_err(Failure::failed)?);
        }
        Ok(command)
    }

    pub fn tasks(
        &mut self,
        estimate: Option<Duration>,
        max_time: Option<Duration>,
    ) -> Result<Vec<Task>, Failure> {
        let task = |name: &str, parents, size: Size| Task {
            name: name.to_owned(),
            parents,
            jobs: size.jobs,
            cores: size.cores,
            memory_mib: size.memory_mib,
            gpus: size.gpus,
            estimate: size.estimate.filter(|_| !name.is_empty()).or(estimate),
            max_time,
        };
        let no_worker = || Failure::bad_input("a deadline needs a job that runs on a worker");
        let Some(path) = self.line.dag() else {
            let size = Some(self.size()?).filter(|size| size.needs_worker).ok_or_else(no_worker)?;
            return Ok(vec![task("", Vec::new(), size)]);
        };
        let mut dag = Dag::parse(path, &mut files::read_text)?;
        let key =
            |node: &Node| (node.description.clone(), node.folder.clone(), node.variables.clone());
        let mut sizes = BTreeMap::new();
        for node in &dag.nodes {
            sizes.entry(key(node)).or_insert_with(|| {
                // A node's file may be written only when its parents have run.
                node_size(node, &mut self.needs).unwrap_or_else(|| {
                    self.needs.add_unknown();
                    ONE_JOB
                })
            });
        }
        dag.skip(|node| !sizes[&key(node)].needs_worker);
        let planned = |node: &Node| task(&node.name, node.parents.clone(), sizes[&key(node)]);
        let tasks: Vec<Task> = dag.nodes.iter().map(planned).collect();
        if tasks.is_empty() {
            return Err(no_worker());
        }
        if let Some(task) =
            tasks.iter().find(|task| max_time.is_some_and(|most| task.estimate > Some(most)))
        {
            return Err(Failure::bad_input(format!(
                "node {}'s {ESTIMATE} is above the maximum time",
                task.name
            )));
        }
        Ok(tasks)
    }

    /// The workers that the jobs of [`Work::tasks`] are confined to. Empty is all.
    pub fn only_on(&self) -> Result<Vec<String>, Failure> {
        match self.needs.suited() {
            Ok(Suited::Only(machines)) if machines.is_empty() => Err(Failure::failed(
                "no worker that HTCondor lists meets the jobs' Requirements, even when it is \
                 free, so no deadline can be promised",
            )),
            Ok(Suited::Only(machines)) if machines.len() <= MAX_ONLY_ON => {
                Ok(machines.into_iter().collect())
            }
            Ok(_) => Ok(Vec::new()),
            Err(error) => {
                note(format_args!("the plan takes every worker to suit the jobs: {error}"));
                Ok(Vec::new())
            }
        }
    }

    /// Has HTCondor check the description, and count its jobs.
    pub fn jobs(&mut self) -> Result<u32, Failure> {
        self.size().map(|size| size.jobs)
    }

    fn size(&mut self) -> Result<Size, Failure> {
        if self.input.is_none() && self.line.reads_stdin() {
            let mut copy = tempfile::tempfile().map_err(Failure::failed)?;
            io::copy(&mut io::stdin(), &mut copy).map_err(Failure::failed)?;
            self.input = Some(copy);
        }
        let ads = NamedTempFile::with_prefix("roost-").map_err(Failure::failed)?;
        let mut command = self.command(&[], Some(ads.path()))?;
        if self.line.file.is_none() {
            // A dry run insists on a file.
            command
                .args(["-file", if self.line.describes_on_stdin() { STDIN } else { "/dev/null" }]);
        }
        let size = dry_run(command, ads, &mut self.needs)?;
        (size.jobs > 0).then_some(size).ok_or_else(|| Failure::bad_input("it would queue no job"))
    }
}

fn node_size(node: &Node, needs: &mut Needs) -> Option<Size> {
    let Node { description, folder, variables, .. } = node;
    let mut input = tempfile::tempfile().ok()?;
    let file = match description {
        Description::File(file) => file.into(),
        Description::Inline(text) => {
            let has_queue = text.lines().any(is_queue);
            write!(input, "{text}\n{}", if has_queue { "" } else { "queue\n" }).ok()?;
            input.rewind().ok()?;
            STDIN.into()
        }
        Description::Dag => {
            needs.add_unknown();
            return Some(Size { needs_worker: false, ..ONE_JOB });
        }
    };
    let ads = NamedTempFile::with_prefix("roost-").ok()?;
    let line = Line::read(vec!["-file".into(), file]);
    let mut command = line.command(variables, Some(ads.path())).ok()?;
    command.current_dir(Path::new(".").join(folder)).stdin(input);
    dry_run(command, ads, needs).ok().filter(|size| size.jobs > 0)
}

/// `condor_submit` is a dry run into `ads`.
fn dry_run(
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
    let mut size = Size { jobs, needs_worker: false, ..ONE_JOB };
    for ad in whole_ads(BufReader::new(ads)) {
        let ad = ad.map_err(cannot)?;
        // A request that depends on the machine counts as the least.
        let request = |name| ad.real(name).unwrap_or(0.0).ceil();
        if ad.integer("JobUniverse").is_some_and(|it| !WORKERLESS_UNIVERSES.contains(&it)) {
            size.needs_worker = true;
            needs.add(&ad);
        }
        size.cores = size.cores.max(request("RequestCpus") as u32);
        size.memory_mib = size.memory_mib.max(request("RequestMemory") as u64);
        size.gpus = size.gpus.max(request("RequestGPUs") as u32);
        size.estimate = size.estimate.max(ad.string(ESTIMATE).and_then(|text| length(&text).ok()));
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
