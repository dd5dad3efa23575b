//! The machine's processes, from `/proc`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::RawDir;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::births::Births;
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

/// The unit of a `stat` file's times.
pub(super) fn tick_micros() -> u64 {
    1_000_000 / rustix::param::clock_ticks_per_second()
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
        let tick = tick_micros();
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
    /// When all this was last found to have changed, unless there is doubt about any process.
    settled: Option<Duration>,
    births: Births,
    /// Whether, since the scan before, no process has been born and none that matters has gone.
    is_calm: bool,
    followed: RefCell<Followed>,
}

impl Processes {
    pub fn new(proc: impl Into<PathBuf>) -> Self {
        let ((listed, known, kin, followed), proc) = (Default::default(), proc.into());
        let births = Births::new(&proc);
        Self { proc, listed, known, kin, settled: None, births, is_calm: false, followed }
    }

    /// While none is born, the list may keep processes that have gone, but none that was being
    /// [reread](Self::reread), and no child of one.
    pub fn scan(&mut self, uptime: Duration) {
        let are_there = self.followed.get_mut().begin_look();
        let is_barren = self.births.are_all_listed(uptime);
        self.is_calm = are_there && is_barren && self.settled.is_some() && self.have_their_kin();
        if self.is_calm {
            return;
        }
        let listed = self.list();
        if self.settled.is_some() && listed == self.listed {
            return;
        }
        self.settled = None;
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
        let is_settled = self.known.len() == listed.len() && self.young().next().is_none();
        (self.settled, self.listed) = (is_settled.then_some(uptime), listed);
    }

    /// A child stays listed until its parent has run, to wait for it.
    fn have_their_kin(&self) -> bool {
        let followed = self.followed.borrow();
        let exists = |pid: u32| {
            let signalled = || Pid::from_raw(pid.cast_signed()).map(test_kill_process);
            followed.has(pid) || signalled() != Some(Err(Errno::SRCH))
        };
        followed.have_run().all(|parent| self.under(parent.pid).all(exists))
    }

    /// Names the list, which is the same for as long as this is. `None` names none.
    pub(super) fn edition(&self) -> Option<Duration> {
        self.settled
    }

    fn under(&self, pid: u32) -> impl Iterator<Item = u32> {
        let from = self.kin.partition_point(|&(above, _)| above < pid);
        self.kin[from..].iter().take_while(move |&&(above, _)| above == pid).map(|&(_, pid)| pid)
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
        let doubted = self.settled.is_none().then(|| self.known.values()).into_iter().flatten();
        doubted.filter(|(inode, _)| inode.is_none()).map(|(_, process)| process)
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.known.get(&pid).map(|(_, process)| process)
    }

    /// The children of `of`, and the processes in its session, as orphans remain.
    pub fn kin(&self, of: ProcessId) -> impl Iterator<Item = &Process> {
        self.under(of.pid)
            .filter_map(|pid| self.get(pid))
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

    /// The same for a process whose tree is all being reread, of which only the times are sure.
    pub(super) fn recount(&self, id: ProcessId) -> Option<State> {
        let by_clock = self.is_calm.then(|| self.followed.borrow_mut().by_clock(id));
        by_clock.flatten().or_else(|| self.reread(id))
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
mod tests;
