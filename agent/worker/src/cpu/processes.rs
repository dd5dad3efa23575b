//! The machine's processes, from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A process younger than this may not yet have taken its final name, session and cgroup.
const YOUNG: Duration = Duration::from_secs(2);

/// Pids are reused; with its start, a pid names one process of one boot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// On the boot clock.
    pub started: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    pub id: ProcessId,
    pub name: String,
    pub parent: u32,
    pub session: u32,
    pub is_zombie: bool,
    pub own_cpu: Duration,
    /// The CPU time of the children that it has waited for, and of theirs.
    pub reaped_cpu: Duration,
}

impl Process {
    /// Reads a `stat` file, whose fields proc_pid_stat(5) numbers from 1.
    fn parse(stat: &str) -> Option<Self> {
        // The name is the process's own choice, and may hold spaces and brackets.
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').take(20).collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let tick =
            Duration::from_secs(1).as_micros() as u64 / rustix::param::clock_ticks_per_second();
        let time = |field| Some(Duration::from_micros(number(field)?.saturating_mul(tick)));
        Some(Self {
            id: ProcessId { pid: pid.parse().ok()?, started: time(22)? },
            name: name.to_owned(),
            parent: number(4)? as u32,
            session: number(6)? as u32,
            is_zombie: matches!(fields[0], "Z" | "X"),
            own_cpu: time(14)? + time(15)?,
            reaped_cpu: time(16)? + time(17)?,
        })
    }
}

/// A list of processes that reads each one once, so that a scan costs little more than listing
/// `/proc`. Its figures are as first seen: [`Processes::read`] gives today's.
pub struct Processes {
    proc: PathBuf,
    /// With the inode of the process's folder, which changes when a pid is reused.
    known: HashMap<u32, (Option<u64>, Process)>,
    /// The pids whose parent, or whose session's leader, has the key's pid.
    kin: HashMap<u32, Vec<u32>>,
}

impl Processes {
    pub fn new(proc: impl Into<PathBuf>) -> Self {
        Self { proc: proc.into(), known: HashMap::new(), kin: HashMap::new() }
    }

    pub fn scan(&mut self, uptime: Duration) {
        let mut before = std::mem::take(&mut self.known);
        self.kin.clear();
        for entry in fs::read_dir(&self.proc).into_iter().flatten().flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let kept = before.remove(&pid).filter(|(inode, _)| *inode == Some(entry.ino()));
            let Some((inode, process)) = kept.or_else(|| {
                let process = self.read(pid)?;
                Some(((process.id.started + YOUNG < uptime).then(|| entry.ino()), process))
            }) else {
                continue;
            };
            self.kin.entry(process.parent).or_default().push(pid);
            if ![pid, process.parent].contains(&process.session) {
                self.kin.entry(process.session).or_default().push(pid);
            }
            self.known.insert(pid, (inode, process));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Process> {
        self.known.values().map(|(_, process)| process)
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.known.get(&pid).map(|(_, process)| process)
    }

    /// The children of `of`, and the processes in its session, as orphans remain.
    pub fn kin(&self, of: ProcessId) -> impl Iterator<Item = &Process> {
        let pids = self.kin.get(&of.pid).into_iter().flatten();
        pids.filter_map(|&pid| self.get(pid))
            .filter(move |process| process.id.started >= of.started)
    }

    pub fn read(&self, pid: u32) -> Option<Process> {
        Process::parse(&self.text(pid, "stat")?)
    }

    /// The process as it is now, unless it is gone.
    pub fn reread(&self, id: ProcessId) -> Option<Process> {
        self.read(id.pid).filter(|process| process.id == id)
    }

    /// One of the files in a process's folder.
    pub fn text(&self, pid: u32, file: &str) -> Option<String> {
        read_lossy(&self.proc.join(format!("{pid}/{file}")))
    }
}

fn read_lossy(path: &Path) -> Option<String> {
    // Above the mount table of a container with hundreds of volumes.
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::with_capacity(1024);
    fs::File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields_after_it() {
        let stat =
            "97 (a) Z 1 1 1) R 93 97 97 0 -1 4194304 1 2 3 4 150 50 30 20 20 0 1 0 12345 9 9";
        let process = Process::parse(stat).unwrap();
        assert_eq!(
            (process.name.as_str(), process.parent, process.is_zombie),
            ("a) Z 1 1 1", 93, false)
        );
        assert_eq!((process.own_cpu.as_millis(), process.reaped_cpu.as_millis()), (2000, 500));
        assert_eq!(process.id.started, Duration::from_millis(123_450));
    }

    #[test]
    fn the_real_proc_lists_this_process_under_its_parent() {
        let mut processes = Processes::new("/proc");
        processes.scan(crate::clock::uptime());
        let parent = processes.get(std::os::unix::process::parent_id()).unwrap().id;
        assert!(processes.kin(parent).any(|process| process.id.pid == std::process::id()));
    }
}
