//! Finds the startd's starters among the machine's processes. Each starter is one attempt.

use std::path::Path;

use crate::cpu::{Process, ProcessId, Processes};

pub const STARTD: &str = "condor_startd";
pub const STARTER: &str = "condor_starter";

/// This worker's startd. Others may run beside it, and inside the jobs of a glidein.
pub fn find_startd(
    processes: &Processes,
    published: Option<u32>,
    execute: Option<&Path>,
) -> Option<ProcessId> {
    let is_startd = |process: &&Process| process.name == STARTD;
    // With no drop-in to publish its pid, it is known by its starters' folders.
    let has_our_starter = |startd: &&Process| {
        let has_folder = |pid: u32| execute.is_some_and(|e| e.join(format!("dir_{pid}")).exists());
        starters(processes, startd.id).any(|starter| has_folder(starter.pid))
    };
    let published = published.and_then(|pid| processes.get(pid)).filter(is_startd);
    Some(published.or_else(|| processes.all().filter(is_startd).find(has_our_starter))?.id)
}

/// The machine's only startd, which is this worker's if this worker's has just answered.
pub fn only_startd(processes: &Processes) -> Option<ProcessId> {
    let mut startds = processes.all().filter(|process| process.name == STARTD);
    startds.next().filter(|_| startds.next().is_none()).map(|startd| startd.id)
}

/// Only the startd can give a process the startd as its parent, so no job can forge one.
pub fn starters(processes: &Processes, startd: ProcessId) -> impl Iterator<Item = ProcessId> {
    let children = processes.kin(startd).filter(move |child| child.state.parent == startd.pid);
    children.filter(|child| child.name == STARTER).map(|starter| starter.id)
}

/// The slot in which a starter runs a job. One that only reports its abilities to the startd has
/// none, and neither has one that holds a cluster's common input files.
pub fn slot_of(processes: &Processes, starter: ProcessId) -> Option<String> {
    let command_line = processes.text(starter.pid, "cmdline")?;
    let after = |flag: &str| command_line.split('\0').skip_while(|word| *word != flag).nth(1);
    after("-slot-name")
        .or_else(|| after("-a"))
        .filter(|slot| !is_data_slot(slot))
        .map(str::to_owned)
}

/// The schedd has them named as in `data1_2`. Their ads bear a real job's id.
fn is_data_slot(name: &str) -> bool {
    let numbers = name.strip_prefix("data").and_then(|numbers| numbers.split_once('_'));
    numbers.is_some_and(|(parent, _)| parent.parse::<u32>().is_ok())
}
