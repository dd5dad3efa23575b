//! Follows one attempt's CPU time from reading to reading.

mod progress;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use roost_model::Job;
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use super::processes::{State, YOUNG};
use super::{ProcessId, Processes};
pub use progress::Progress;

/// A starter with this as a child has libvirt run its job.
const VM_HELPER: &str = "condor_vm-gahp";
/// How often the processes of an attempt are read while its cgroup does the counting.
const TREE_REFRESH: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    root: ProcessId,
    slot: String,
    members: Vec<Member>,
    /// With its count at the last reading.
    cgroup: Option<(Cgroup, Duration)>,
    in_container: bool,
    #[serde(default)]
    in_virtual_machine: bool,
    /// What HTCondor calls the job's virtual machine, should it have one.
    #[serde(default)]
    virtual_machine: Option<String>,
    total: Duration,
    /// When it was last read, on the boot clock.
    read: Duration,
    /// The cores' worth of CPU that it used between the last two readings.
    rate: f64,
    /// When its members were last read, and how much of them its cgroup has counted since.
    #[serde(default)]
    tree_read: Duration,
    #[serde(default)]
    since_tree: Duration,
    /// Of the list of processes in which its members were found.
    #[serde(skip)]
    edition: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Member {
    id: ProcessId,
    parent: u32,
    /// Its own time and that of the children it has waited for.
    cpu: Duration,
}

impl Usage {
    /// Counts `root` and all that descends from it.
    pub fn new(root: ProcessId, slot: String) -> Self {
        Self { root, slot, read: root.started, ..Self::default() }
    }

    pub fn name(&mut self, job: &Job) {
        self.virtual_machine = Some(format!("{}_{}", job.user.replace('@', "_"), job.id));
    }

    pub fn total(&self) -> Duration {
        self.total
    }

    /// The time, as last read, that the root's parent inherits once all have been waited for.
    pub fn heritable(&self) -> Duration {
        self.members.iter().map(|member| member.cpu).sum::<Duration>() + self.since_tree
    }

    /// Whether the job's processes are a daemon's children, and so no part of the tree.
    pub fn is_run_by_daemon(&self) -> bool {
        self.in_container || self.in_virtual_machine
    }

    pub fn last_read(&self) -> Duration {
        self.read
    }

    /// What it would have used between the last reading and `uptime`, at its last rate.
    pub fn projected(&self, uptime: Duration) -> Duration {
        uptime.saturating_sub(self.read).mul_f64(self.rate)
    }

    pub fn read(&mut self, processes: &Processes, sysfs: &Path, uptime: Duration) -> Duration {
        let by_cgroup = self.read_cgroup(processes, sysfs);
        if !self.is_run_by_daemon() {
            self.since_tree += by_cgroup.unwrap_or_default();
        }
        let used = match by_cgroup {
            Some(used) if uptime < self.tree_read + TREE_REFRESH => used,
            _ => {
                self.tree_read = uptime;
                by_cgroup.unwrap_or(self.read_tree(processes))
            }
        };
        if uptime > self.read {
            self.rate = used.div_duration_f64(uptime - self.read);
            self.read = uptime;
        }
        self.total += used;
        self.total
    }

    /// The time that the process tree has used since the last reading.
    fn read_tree(&mut self, processes: &Processes) -> Duration {
        if let Some(used) = self.recount(processes) {
            return used;
        }
        self.edition = processes.edition();
        // Earlier members stay members when they are orphaned.
        let mut queue: Vec<ProcessId> =
            self.members.iter().map(|m| m.id).chain([self.root]).collect();
        let mut now: BTreeMap<u32, Member> = BTreeMap::new();
        let is_in = |now: &BTreeMap<u32, Member>, id: ProcessId| {
            now.get(&id.pid).is_some_and(|member| member.id == id)
        };
        while let Some(id) = queue.pop() {
            if is_in(&now, id) {
                continue;
            }
            queue.extend(processes.kin(id).map(|process| process.id));
            if let Some(process) = processes.reread(id) {
                let cpu = process.own_cpu + process.reaped_cpu;
                now.insert(id.pid, Member { id, parent: process.parent, cpu });
            }
        }
        // An exited process's time moves to the ancestor that waited for it. Where no ancestor
        // is left in the tree, it has left the sum without having been any less used.
        let before = &mut self.members;
        before.sort_unstable_by_key(|member| member.id.pid);
        let find = |pid| Some(&before[before.binary_search_by_key(&pid, |m| m.id.pid).ok()?]);
        let is_still_counted = |member: &&Member| {
            let line = std::iter::successors(Some(*member), |m| find(m.parent));
            line.take(before.len()).any(|ancestor| is_in(&now, ancestor.id))
        };
        let counted: Duration = before.iter().filter(is_still_counted).map(|m| m.cpu).sum();
        let counted = counted + std::mem::take(&mut self.since_tree);
        self.members = now.into_values().collect();
        self.heritable().saturating_sub(counted)
    }

    fn has_same_members(&self, processes: &Processes) -> bool {
        self.edition.is_some() && self.edition == processes.edition()
    }

    /// The same, if no process has joined the tree or left it.
    fn recount(&mut self, processes: &Processes) -> Option<Duration> {
        let again = |member: &Member| {
            let State { parent, own_cpu, reaped_cpu, .. } = processes.recount(member.id)?;
            Some(Member { id: member.id, parent, cpu: own_cpu + reaped_cpu })
        };
        let members = self.has_same_members(processes).then(|| self.members.iter().map(again))?;
        let (before, members) = (self.heritable(), members.collect::<Option<_>>()?);
        (self.members, self.since_tree) = (members, Duration::ZERO);
        Some(self.heritable().saturating_sub(before))
    }

    /// The time that the cgroup has used since the last reading, where that is known.
    fn read_cgroup(&mut self, processes: &Processes, sysfs: &Path) -> Option<Duration> {
        if let Some((cgroup, count)) = &mut self.cgroup {
            let now = cgroup.cpu(processes, self.root)?;
            return now.checked_sub(std::mem::replace(count, now));
        }
        if self.has_same_members(processes) && !self.is_run_by_daemon() {
            return None;
        }
        // A child that was no longer young at the last reading had its name and cgroup by then.
        let (root, looked) = (self.root, self.read);
        let young = || processes.kin(root).filter(|child| child.id.started + YOUNG >= looked);
        self.in_container |= young().any(|child| runs_container(processes, child.id, root));
        self.in_virtual_machine |= young().any(|child| child.name == VM_HELPER);
        let cgroup = if self.in_container {
            Cgroup::of_container(processes, sysfs, root)
        } else if self.in_virtual_machine {
            Cgroup::of_virtual_machine(processes, sysfs, root, self.virtual_machine.as_ref()?)
        } else {
            young().find_map(|child| Cgroup::of_slot(processes, sysfs, child.id.pid, &self.slot))
        }?;
        let count = cgroup.cpu(processes, root)?;
        self.cgroup = Some((cgroup, count));
        // A daemon's cgroup is new, but a slot's may still hold the count of earlier jobs.
        self.is_run_by_daemon().then_some(count)
    }
}

/// Whatever `DOCKER` is set to, be it `sudo docker` or a site's wrapper, the starter passes it a
/// container's name that ends in the starter's own pid.
fn runs_container(processes: &Processes, child: ProcessId, starter: ProcessId) -> bool {
    let (line, suffix) = (processes.text(child.pid, "cmdline"), format!("_PID{}", starter.pid));
    let is_name = |word: &str| word.starts_with("HTCJob") && word.ends_with(&suffix);
    line.is_some_and(|line| line.split('\0').any(is_name))
}

#[cfg(test)]
mod tests;
