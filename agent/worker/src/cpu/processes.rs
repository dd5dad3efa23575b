//! The machine's processes, from `/proc`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{DirEntryExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A process younger than this may not yet have taken its final name, session and cgroup.
pub(super) const YOUNG: Duration = Duration::from_secs(2);
/// Half of the usual limit of open files.
const MAX_KEPT_OPEN: usize = 512;
/// Holds the fields of a `stat` file that are read, whatever their values.
const STAT_BYTES: usize = 1024;

/// Pids are reused; with its start, a pid names one process of one boot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        let (pid, rest) = stat.split_once('(')?;
        let (name, rest) = rest.rsplit_once(')')?;
        let mut words = rest.split_ascii_whitespace();
        let fields: [&str; 20] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let tick =
            Duration::from_secs(1).as_micros() as u64 / rustix::param::clock_ticks_per_second();
        let time = |field| Some(Duration::from_micros(number(field)?.saturating_mul(tick)));
        Some(Self {
            id: ProcessId { pid: pid.trim_end().parse().ok()?, started: time(22)? },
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
    /// The `stat` files that are read at every look, each with what it has said since the last
    /// scan. Opening one costs more than reading it.
    followed: RefCell<HashMap<ProcessId, (File, Option<Process>)>>,
}

impl Processes {
    pub fn new(proc: impl Into<PathBuf>) -> Self {
        let (known, kin, followed) = Default::default();
        Self { proc: proc.into(), known, kin, followed }
    }

    pub fn scan(&mut self, uptime: Duration) {
        self.followed.get_mut().retain(|_, (_, latest)| latest.take().is_some());
        let room = HashMap::with_capacity(self.known.len());
        let mut before = std::mem::replace(&mut self.known, room);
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

    /// Those that may have changed their name, session or cgroup since the scan.
    pub fn young(&self) -> impl Iterator<Item = &Process> {
        self.known.values().filter(|(inode, _)| inode.is_none()).map(|(_, process)| process)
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

    /// The process as it was when first asked for after the scan, unless it was gone.
    pub fn reread(&self, id: ProcessId) -> Option<Process> {
        let mut followed = self.followed.borrow_mut();
        if let Some((_, Some(latest))) = followed.get(&id) {
            return Some(latest.clone());
        }
        let file = match followed.remove(&id) {
            Some((file, _)) => file,
            None => File::open(self.proc.join(format!("{}/stat", id.pid))).ok()?,
        };
        let mut stat = [0; STAT_BYTES];
        let length = file.read_at(&mut stat, 0).ok()?;
        let process = Process::parse(&String::from_utf8_lossy(&stat[..length]));
        let process = process.filter(|process| process.id == id)?;
        if followed.len() < MAX_KEPT_OPEN {
            followed.insert(id, (file, Some(process.clone())));
        }
        Some(process)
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
    File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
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
    fn a_process_whose_file_is_kept_open_is_seen_to_end_at_the_next_scan() {
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let mut processes = Processes::new("/proc");
        let id = processes.read(child.id()).unwrap().id;
        assert!(processes.reread(id).is_some());
        child.kill().and_then(|()| child.wait()).unwrap();
        processes.scan(crate::clock::uptime());
        assert_eq!(processes.reread(id), None);
    }

    #[test]
    fn the_real_proc_lists_this_process_under_its_parent() {
        let mut processes = Processes::new("/proc");
        processes.scan(crate::clock::uptime());
        let parent = processes.get(std::os::unix::process::parent_id()).unwrap().id;
        assert!(processes.kin(parent).any(|process| process.id.pid == std::process::id()));
    }
}
