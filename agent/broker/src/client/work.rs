//! What a submission would put in the queue, as a dry run of HTCondor's own parser has it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use roost_condor::pool::{Needs, PoolError, Suited};
use roost_program::{Failure, files, note};
use roost_terms::agreement::{Limits, MAX_ONLY_ON, Task};
use tempfile::NamedTempFile;

use super::dag::{Dag, Description, Node};
use super::dry_run::{ESTIMATE, Size, dry_run};
use super::line::{Line, STDIN, is_queue};
use crate::account;
use crate::schedd::Host;

pub struct Work {
    pub line: Line,
    /// Standard input, once a dry run has had to read it.
    input: Option<File>,
    /// Of the jobs that dry runs have shown.
    needs: Needs,
}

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

    /// Each comes with the number of its description.
    pub fn tasks(
        &mut self,
        estimate: Option<Duration>,
        max_time: Option<Duration>,
    ) -> Result<Vec<(Task, usize)>, Failure> {
        self.needs = match own_needs() {
            Err(PoolError::NoCondor) => Needs::default(),
            asked => asked.map_err(|error| unjudged(&error))?,
        };
        let task = |name: &str, parents, size: Size| {
            (
                Task {
                    name: name.to_owned(),
                    parents,
                    jobs: size.jobs,
                    cores: size.cores,
                    memory_mib: size.memory_mib,
                    gpus: size.gpus,
                    estimate: size.estimate.filter(|_| !name.is_empty()).or(estimate),
                    max_time,
                },
                size.description,
            )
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
                    Size::one_job(&mut self.needs)
                })
            });
        }
        dag.skip(|node| !sizes[&key(node)].needs_worker);
        let planned = |node: &Node| task(&node.name, node.parents.clone(), sizes[&key(node)]);
        let tasks: Vec<_> = dag.nodes.iter().map(planned).collect();
        if tasks.is_empty() {
            return Err(no_worker());
        }
        if let Some((task, _)) =
            tasks.iter().find(|(task, _)| max_time.is_some_and(|most| task.estimate > Some(most)))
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
        let why = match self.needs.suited() {
            Ok(Suited::Only(machines)) if machines.len() <= MAX_ONLY_ON => {
                return Ok(machines.into_iter().collect());
            }
            Ok(Suited::Only(_) | Suited::All) | Err(PoolError::NoCondor) => return Ok(Vec::new()),
            Ok(Suited::NoneIsWanted) => {
                "meets the jobs' Requirements (a parallel job needs this schedd's dedicated workers)"
            }
            Ok(Suited::NoneIsLargeEnough) => {
                "has the disk, memory, cores and GPUs that they request"
            }
            Ok(Suited::NoneIsWilling) => "has a START that accepts them",
            Err(error) => return Err(unjudged(&error)),
        };
        Err(Failure::Denied(format!(
            "no deadline can be promised for these jobs: even when it is free, no worker that \
             HTCondor lists {why}"
        )))
    }

    /// For the tasks that were made of these descriptions.
    pub fn limits(&self, descriptions: &[usize]) -> Limits {
        let caps = self.needs.caps(descriptions).unwrap_or_else(|error| {
            note(format_args!(
                "HTCondor shows no quota or concurrency limit, so none is counted: {error}"
            ));
            Vec::new()
        });
        Limits { widths: descriptions.iter().map(|&it| self.needs.width(it)).collect(), caps }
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

/// For jobs that this process's user submits on this host.
fn own_needs() -> Result<Needs, PoolError> {
    let (owner, host) = (account::name(rustix::process::geteuid().as_raw())?, Host::read("")?);
    Needs::of(&owner, &host.uid_domain, &host.schedd)
}

fn unjudged(error: &PoolError) -> Failure {
    Failure::failed(format!(
        "cannot tell whether a worker would run these jobs, so no deadline can be promised. Try \
         again, or submit them without one: {error}"
    ))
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
            return Some(Size { needs_worker: false, ..Size::one_job(needs) });
        }
    };
    let ads = NamedTempFile::with_prefix("roost-").ok()?;
    let line = Line::read(vec!["-file".into(), file]);
    let mut command = line.command(variables, Some(ads.path())).ok()?;
    command.current_dir(Path::new(".").join(folder)).stdin(input);
    dry_run(command, ads, needs).ok().filter(|size| size.jobs > 0)
}
