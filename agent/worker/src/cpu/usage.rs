//! Follows one attempt's CPU time from reading to reading.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use super::processes::YOUNG;
use super::{ProcessId, Processes};

/// A starter with one of these as a child runs its job in a daemon's container.
const CONTAINER_CLIENTS: [&str; 2] = ["docker", "podman"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Usage {
    root: ProcessId,
    slot: String,
    members: Vec<Member>,
    /// With its count at the last reading.
    cgroup: Option<(Cgroup, Duration)>,
    in_container: bool,
    total: Duration,
    /// When it was last read, on the boot clock.
    read: Duration,
    /// The cores' worth of CPU that it used between the last two readings.
    rate: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Member {
    id: ProcessId,
    parent: u32,
    /// Its own time and that of the children it has waited for.
    cpu: Duration,
}

impl Usage {
    /// Counts `root` and all that descends from it.
    pub fn new(root: ProcessId, slot: String) -> Self {
        let (total, read) = (Duration::ZERO, root.started);
        Self {
            root,
            slot,
            members: vec![],
            cgroup: None,
            in_container: false,
            total,
            read,
            rate: 0.0,
        }
    }

    pub fn total(&self) -> Duration {
        self.total
    }

    /// The time, as last read, that the root's parent inherits once all have been waited for.
    pub fn heritable(&self) -> Duration {
        self.members.iter().map(|member| member.cpu).sum()
    }

    pub fn is_in_container(&self) -> bool {
        self.in_container
    }

    pub fn last_read(&self) -> Duration {
        self.read
    }

    /// What it would have used between the last reading and `uptime`, at its last rate.
    pub fn projected(&self, uptime: Duration) -> Duration {
        uptime.saturating_sub(self.read).mul_f64(self.rate)
    }

    pub fn read(&mut self, processes: &Processes, sysfs: &Path, uptime: Duration) -> Duration {
        let by_tree = self.read_tree(processes);
        let used = self.read_cgroup(processes, sysfs).unwrap_or(by_tree);
        if uptime > self.read {
            self.rate = used.div_duration_f64(uptime - self.read);
            self.read = uptime;
        }
        self.total += used;
        self.total
    }

    /// The time that the process tree has used since the last reading.
    fn read_tree(&mut self, processes: &Processes) -> Duration {
        // Earlier members stay members when they are orphaned.
        let mut queue: Vec<ProcessId> =
            self.members.iter().map(|m| m.id).chain([self.root]).collect();
        let mut now: HashMap<ProcessId, Member> = HashMap::new();
        while let Some(id) = queue.pop() {
            if now.contains_key(&id) {
                continue;
            }
            queue.extend(processes.kin(id).map(|process| process.id));
            if let Some(process) = processes.reread(id) {
                let cpu = process.own_cpu + process.reaped_cpu;
                now.insert(id, Member { id, parent: process.parent, cpu });
            }
        }
        // An exited process's time moves to the ancestor that waited for it. Where no ancestor
        // is left in the tree, it has left the sum without having been any less used.
        let before: HashMap<u32, &Member> = self.members.iter().map(|m| (m.id.pid, m)).collect();
        let is_still_counted = |member: &&Member| {
            let line = std::iter::successors(Some(*member), |m| before.get(&m.parent).copied());
            line.take(before.len()).any(|ancestor| now.contains_key(&ancestor.id))
        };
        let counted: Duration = self.members.iter().filter(is_still_counted).map(|m| m.cpu).sum();
        self.members = now.into_values().collect();
        self.heritable().saturating_sub(counted)
    }

    /// The time that the cgroup has used since the last reading, where that is known.
    fn read_cgroup(&mut self, processes: &Processes, sysfs: &Path) -> Option<Duration> {
        if let Some((cgroup, count)) = &mut self.cgroup {
            let now = cgroup.cpu()?;
            return now.checked_sub(std::mem::replace(count, now));
        }
        let (mut children, looked) = (processes.kin(self.root), self.read);
        self.in_container |= children.any(|child| CONTAINER_CLIENTS.contains(&child.name.as_str()));
        let cgroup = match self.in_container {
            true => Cgroup::of_container(processes, sysfs, self.root),
            // One that was no longer young at the last reading was in no cgroup of its slot's then.
            false => (processes.kin(self.root).filter(|child| child.id.started + YOUNG >= looked))
                .find_map(|child| Cgroup::of_slot(processes, sysfs, child.id.pid, &self.slot)),
        }?;
        let count = cgroup.cpu()?;
        self.cgroup = Some((cgroup, count));
        // A container's cgroup is new, but a slot's may still hold the count of earlier jobs.
        self.in_container.then_some(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::scratch::Machine;

    const CONTAINER: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

    fn with_starter() -> (Machine, Usage) {
        let machine = Machine::new();
        let usage =
            Usage::new(machine.process(10, "condor_starter").parent(2).write(), "slot1_1".into());
        (machine, usage)
    }

    fn seconds(machine: &Machine, usage: &mut Usage) -> u64 {
        usage.read(&machine.processes(), &machine.sysfs(), Duration::from_secs(100)).as_secs()
    }

    #[test]
    fn exited_children_and_orphans_are_counted_once() {
        let (machine, mut usage) = with_starter();
        machine.process(11, "sh").parent(10).cpu(1, 0).write();
        machine.process(12, "cc").parent(11).cpu(4, 0).write();
        machine.process(13, "daemon").parent(1).session(11).cpu(10, 0).write();
        machine.process(99, "outsider").parent(1).cpu(500, 0).write();
        assert_eq!(seconds(&machine, &mut usage), 15);
        // cc ran 2 s more, another child came and went with 3 s, and init reaped the daemon.
        machine.exit(12);
        machine.exit(13);
        machine.process(11, "sh").parent(10).cpu(1, 9).write();
        assert_eq!(seconds(&machine, &mut usage), 20);
    }

    #[test]
    fn a_cgroup_counts_from_when_it_is_found_in_both_versions() {
        let slot = "htcondor/condor_var_lib_condor_execute_slot1_1@host";
        let v2 = (
            format!("0::/{slot}.slice/job.scope/pilot"),
            format!("{slot}.slice/cpu.stat"),
            "usage_usec ",
            1_000_000,
        );
        let v1 = (
            format!("5:memory:/{slot}\n4:cpu,cpuacct:/{slot}\n0::/"),
            format!("cpu,cpuacct/{slot}/cpuacct.usage"),
            "",
            1_000_000_000u64,
        );
        for (membership, file, key, per_second) in [v2, v1] {
            let (machine, mut usage) = with_starter();
            machine.process(11, "job").parent(10).cpu(2, 0).write();
            machine.file("proc/11/cgroup", &membership);
            let count = |s: u64| {
                machine
                    .file(&format!("sys/fs/cgroup/{file}"), &format!("{key}{}\n", s * per_second))
            };
            count(700);
            assert_eq!(seconds(&machine, &mut usage), 2);
            count(730);
            assert_eq!(seconds(&machine, &mut usage), 32);
        }
    }

    #[test]
    fn a_cgroup_that_is_not_the_slots_own_is_passed_over() {
        for shared in ["system.slice/condor.service", "htcondor/execute_slot1_11@host"] {
            let (machine, mut usage) = with_starter();
            machine.process(11, "job").parent(10).cpu(2, 0).write();
            machine.file("proc/11/cgroup", &format!("0::/{shared}"));
            for count in ["usage_usec 0", "usage_usec 900000000"] {
                machine.file(&format!("sys/fs/cgroup/{shared}/cpu.stat"), count);
                assert_eq!(seconds(&machine, &mut usage), 2);
            }
        }
    }

    #[test]
    fn a_containers_time_is_its_jobs_own() {
        let (machine, mut usage) = with_starter();
        machine.process(11, "docker").parent(10).write();
        let container = |pid: u32, slice: &str, folder: &str, seconds: u64| {
            let cgroup = format!("{slice}/docker-{CONTAINER}.scope");
            machine.process(pid, "job").parent(1).write();
            machine.file(&format!("proc/{pid}/cgroup"), &format!("0::/{cgroup}"));
            let mount = format!(
                "9 8 8:1 /lib/condor/execute/{folder} /var/lib/condor/execute/{folder} rw - xfs /dev/sda1 rw"
            );
            machine.file(&format!("proc/{pid}/mountinfo"), &mount);
            machine.file(
                &format!("sys/fs/cgroup/{cgroup}/cpu.stat"),
                &format!("usage_usec {seconds}000000"),
            );
        };
        container(20, "user.slice", "dir_10", 999);
        container(21, "other.slice", "dir_100", 888);
        assert_eq!(seconds(&machine, &mut usage), 0);
        container(22, "system.slice", "dir_10", 40);
        assert_eq!(seconds(&machine, &mut usage), 40);
    }
}
