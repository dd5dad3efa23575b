//! The machine's processes, from `/proc`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::RawDir;
use serde::{Deserialize, Serialize};

use super::followed::Followed;

/// A process younger than this may not yet have taken its final name, session and cgroup.
pub(super) const YOUNG: Duration = Duration::from_secs(2);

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
    pub session: u32,
    pub state: State,
}

/// What changes as a process runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct State {
    pub parent: u32,
    pub is_zombie: bool,
    pub own_cpu: Duration,
    /// The CPU time of the children that it has waited for, and of theirs.
    pub reaped_cpu: Duration,
}

/// A `stat` file, whose fields proc_pid_stat(5) numbers from 1.
pub(super) struct Stat<'a> {
    pub id: ProcessId,
    name: &'a str,
    session: u32,
    pub state: State,
}

impl<'a> Stat<'a> {
    pub fn parse(stat: &'a str) -> Option<Self> {
        // The name is the process's own choice, and may hold spaces and brackets.
        let (pid, rest) = stat.split_once('(')?;
        let (name, rest) = rest.rsplit_once(')')?;
        let mut words = rest.split_ascii_whitespace();
        let fields: [&str; 20] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let tick = 1_000_000 / rustix::param::clock_ticks_per_second();
        let time = |field| Some(Duration::from_micros(number(field)?.saturating_mul(tick)));
        let state = State {
            parent: number(4)? as u32,
            is_zombie: matches!(fields[0], "Z" | "X"),
            own_cpu: time(14)? + time(15)?,
            reaped_cpu: time(16)? + time(17)?,
        };
        let id = ProcessId { pid: pid.trim_end().parse().ok()?, started: time(22)? };
        Some(Self { id, name, session: number(6)? as u32, state })
    }
}

/// A list of processes that reads each one once, so that a scan costs little more than listing
/// `/proc`. Its figures are as first seen: [`Processes::read`] gives today's.
pub struct Processes {
    proc: PathBuf,
    /// The last listing: each pid, and the inode of its folder, which changes when it is reused.
    listed: Vec<(u32, u64)>,
    /// With that inode, unless it is young.
    known: BTreeMap<u32, (Option<u64>, Process)>,
    /// The pid of a parent or of a session's leader, and that of one under it, in order.
    kin: Vec<(u32, u32)>,
    is_settled: bool,
    followed: RefCell<Followed>,
}

impl Processes {
    pub fn new(proc: impl Into<PathBuf>) -> Self {
        let (listed, known, kin, followed) = Default::default();
        Self { proc: proc.into(), listed, known, kin, is_settled: false, followed }
    }

    pub fn scan(&mut self, uptime: Duration) {
        self.followed.get_mut().begin_look();
        let listed = self.list();
        if self.is_settled && listed == self.listed {
            return;
        }
        let mut before = std::mem::take(&mut self.known);
        self.kin.clear();
        for &(pid, folder) in &listed {
            let kept = before.remove(&pid).filter(|(inode, _)| *inode == Some(folder));
            let Some((inode, process)) = kept.or_else(|| {
                let process = self.read(pid)?;
                Some(((process.id.started + YOUNG < uptime).then_some(folder), process))
            }) else {
                continue;
            };
            self.kin.push((process.state.parent, pid));
            if ![pid, process.state.parent].contains(&process.session) {
                self.kin.push((process.session, pid));
            }
            self.known.insert(pid, (inode, process));
        }
        self.kin.sort_unstable();
        self.is_settled = self.known.len() == listed.len() && self.young().next().is_none();
        self.listed = listed;
    }

    fn list(&self) -> Vec<(u32, u64)> {
        let mut listed = Vec::with_capacity(self.listed.len());
        let Ok(folder) = File::open(&self.proc) else { return listed };
        let mut buffer = [MaybeUninit::uninit(); 8 << 10];
        let mut entries = RawDir::new(folder, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            let pid = entry.file_name().to_str().ok().and_then(|name| name.parse::<u32>().ok());
            listed.extend(pid.map(|pid| (pid, entry.ino())));
        }
        listed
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
        let from = self.kin.partition_point(|&(above, _)| above < of.pid);
        let pids = self.kin[from..].iter().take_while(move |&&(above, _)| above == of.pid);
        pids.filter_map(|&(_, pid)| self.get(pid))
            .filter(move |process| process.id.started >= of.started)
    }

    pub fn read(&self, pid: u32) -> Option<Process> {
        let text = self.text(pid, "stat")?;
        let Stat { id, name, session, state } = Stat::parse(&text)?;
        Some(Process { id, name: name.to_owned(), session, state })
    }

    /// The process as it was when first asked for after the scan, unless it was gone.
    pub fn reread(&self, id: ProcessId) -> Option<State> {
        self.followed.borrow_mut().process(&self.proc, id)
    }

    pub(super) fn followed(&self) -> std::cell::RefMut<'_, Followed> {
        self.followed.borrow_mut()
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
        let process = Stat::parse(stat).unwrap();
        let State { parent, is_zombie, own_cpu, reaped_cpu } = process.state;
        assert_eq!((process.name, parent, is_zombie), ("a) Z 1 1 1", 93, false));
        assert_eq!((own_cpu.as_millis(), reaped_cpu.as_millis()), (2000, 500));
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
    fn a_child_that_has_slept_through_looks_is_seen_to_exit() {
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let mut processes = Processes::new("/proc");
        let ids = [std::process::id(), child.id()].map(|pid| processes.read(pid).unwrap().id);
        let mut is_zombie = || {
            std::thread::sleep(Duration::from_millis(10));
            processes.scan(crate::clock::uptime());
            ids.map(|id| processes.reread(id).unwrap().is_zombie)[1]
        };
        assert!(!(0..5).any(|_| is_zombie()));
        child.kill().unwrap();
        assert!((0..6000).any(|_| is_zombie()));
        child.wait().unwrap();
    }

    #[test]
    fn the_real_proc_lists_this_process_under_its_parent() {
        let mut processes = Processes::new("/proc");
        processes.scan(crate::clock::uptime());
        let parent = processes.get(std::os::unix::process::parent_id()).unwrap().id;
        assert!(processes.kin(parent).any(|process| process.id.pid == std::process::id()));
    }
}
