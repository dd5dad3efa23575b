//! Finds the cgroup that holds an attempt, and reads its CPU time.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ProcessId, Processes};

/// The file that counts a cgroup's CPU time, that of its exited processes included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cgroup {
    /// `cpuacct.usage`, in nanoseconds.
    V1(PathBuf),
    /// `cpu.stat`, whose `usage_usec` exists with or without the cpu controller.
    V2(PathBuf),
}

impl Cgroup {
    /// The cgroup that HTCondor made for `slot`, if `pid` is in it or below it.
    ///
    /// HTCondor names it after the execute folder and the slot, as in
    /// `condor_var_lib_condor_execute_slot1_3@host`. A job may make cgroups inside it.
    pub fn of_slot(processes: &Processes, sysfs: &Path, pid: u32, slot: &str) -> Option<Self> {
        let suffix = format!("_{slot}");
        Self::containing(processes, sysfs, pid, |part| {
            let name = part.split('@').next().unwrap_or(part);
            name.trim_end_matches(".slice").trim_end_matches(".scope").ends_with(&suffix)
        })
    }

    /// The cgroup of the container that runs the job of the starter with this pid. A daemon
    /// starts the container, so only its mount of the starter's folder ties the two together.
    pub fn of_container(processes: &Processes, sysfs: &Path, starter: ProcessId) -> Option<Self> {
        let folder = format!("dir_{}", starter.pid);
        let mounts_folder = |pid: u32| {
            let mounts = processes.text(pid, "mountinfo").unwrap_or_default();
            // The fourth and fifth fields are the mount's source and its mount point.
            let mut paths = mounts.lines().flat_map(|line| line.split(' ').skip(3).take(2));
            paths.any(|path| path.split('/').any(|part| part == folder))
        };
        let later = processes.all().filter(|process| process.id.started >= starter.started);
        later.map(|process| process.id.pid).find_map(|pid| {
            Self::containing(processes, sysfs, pid, is_container).filter(|_| mounts_folder(pid))
        })
    }

    /// The cgroup of the QEMU process that libvirt runs for the virtual machine `name`.
    pub fn of_virtual_machine(
        processes: &Processes,
        sysfs: &Path,
        starter: ProcessId,
        name: &str,
    ) -> Option<Self> {
        let is_named = |pid: u32| {
            let line = processes.text(pid, "cmdline").unwrap_or_default();
            let value = line.split('\0').skip_while(|word| *word != "-name").nth(1);
            value.and_then(|value| value.split(',').next()?.strip_prefix("guest=")) == Some(name)
        };
        let later = processes.all().filter(|process| process.id.started >= starter.started);
        later
            .map(|process| process.id.pid)
            .filter(|&pid| is_named(pid))
            .find_map(|pid| Self::containing(processes, sysfs, pid, is_virtual_machine))
    }

    /// The outermost cgroup around `pid` whose name passes `is_wanted`.
    fn containing(
        processes: &Processes,
        sysfs: &Path,
        pid: u32,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let root = sysfs.join("fs/cgroup");
        processes.text(pid, "cgroup")?.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
            // Users may name the cgroups under their own slice as they please.
            if parts.first() == Some(&"user.slice") || parts.contains(&"..") {
                return None;
            }
            let path = parts[..=parts.iter().position(|part| is_wanted(part))?].join("/");
            let candidates = if controllers.is_empty() {
                ["", "unified"].map(|mount| Self::V2(root.join(mount).join(&path).join("cpu.stat")))
            } else if controllers.split(',').any(|controller| controller == "cpuacct") {
                [controllers, "cpuacct"]
                    .map(|mount| Self::V1(root.join(mount).join(&path).join("cpuacct.usage")))
            } else {
                return None;
            };
            candidates.into_iter().find(|cgroup| {
                fs::read_to_string(cgroup.file()).is_ok_and(|text| cgroup.count(&text).is_some())
            })
        })
    }

    /// Its count. `root` is the first process of the attempt that it holds.
    pub fn cpu(&self, processes: &Processes, root: ProcessId) -> Option<Duration> {
        processes.followed().cgroup(root, self.file(), |text| self.count(text))
    }

    fn file(&self) -> &Path {
        let (Self::V1(file) | Self::V2(file)) = self;
        file
    }

    fn count(&self, text: &str) -> Option<Duration> {
        let micros = match self {
            Self::V1(_) => text.trim().parse::<u64>().ok()? / 1000,
            Self::V2(_) => {
                text.lines().find_map(|line| line.strip_prefix("usage_usec "))?.parse().ok()?
            }
        };
        Some(Duration::from_micros(micros))
    }
}

/// `docker-ID.scope` or `libpod-ID.scope` under systemd's driver, and a bare `ID` without it.
fn is_container(name: &str) -> bool {
    let id =
        name.trim_start_matches("docker-").trim_start_matches("libpod-").trim_end_matches(".scope");
    id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// With systemd and without, as in <https://libvirt.org/cgroups.html>.
fn is_virtual_machine(name: &str) -> bool {
    name.starts_with("machine-qemu") && name.ends_with(".scope") || name.ends_with(".libvirt-qemu")
}
