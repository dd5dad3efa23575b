//! The kernel's files that are read at every look. They are kept open, since opening one costs
//! more than reading it.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use super::ProcessId;
use super::processes::{Stat, State, tick_micros};

/// Half of the usual limit of open files.
const MAX_KEPT_OPEN: usize = 512;
/// Holds the fields of a `stat` or `cpu.stat` file that are read, whatever their values.
const FILE_BYTES: usize = 1024;

#[derive(Default)]
pub struct Followed {
    processes: BTreeMap<u32, Entry>,
    /// By the attempt's first process, with whether it was read in this look.
    cgroups: BTreeMap<u32, (ProcessId, File, bool)>,
    /// Whether a process was read in this look that there was no room for.
    has_overflowed: bool,
}

struct Entry {
    id: ProcessId,
    file: File,
    state: State,
    /// Whether it was asked for in this look, and whether `state` is of this look.
    is_wanted: bool,
    is_fresh: bool,
    clock: Option<Clock>,
}

/// A process's CPU clock, which is five times cheaper to read than its `stat` file.
struct Clock {
    id: libc::clockid_t,
    /// Just before its state was read, and at the start of this look.
    at_state: Duration,
    now: Duration,
}

impl Entry {
    /// How long it has run since its state was read.
    fn ran(&self) -> Option<Duration> {
        self.clock.as_ref().map(|clock| clock.now.saturating_sub(clock.at_state))
    }
}

impl Followed {
    /// Closes the files that the last look had no use for. Says whether it is sure that all the
    /// processes which that look read are still there.
    pub fn begin_look(&mut self) -> bool {
        let mut are_there = !std::mem::take(&mut self.has_overflowed);
        self.processes.retain(|_, entry| {
            let now = |clock: Clock| Some(Clock { now: read_clock(clock.id)?, ..clock });
            (entry.clock, entry.is_fresh) = (entry.clock.take().and_then(now), false);
            are_there &= entry.clock.is_some();
            std::mem::take(&mut entry.is_wanted)
        });
        self.cgroups.retain(|_, (.., is_wanted)| std::mem::take(is_wanted));
        are_there
    }

    /// Those that may have run since their state was read.
    pub fn have_run(&self) -> impl Iterator<Item = ProcessId> {
        let all = self.processes.values();
        all.filter(|entry| entry.ran() != Some(Duration::ZERO)).map(|entry| entry.id)
    }

    pub fn has(&self, pid: u32) -> bool {
        self.processes.contains_key(&pid)
    }

    fn has_room(&self) -> bool {
        self.processes.len() + self.cgroups.len() < MAX_KEPT_OPEN
    }

    /// The process as it was when first asked for in this look, unless it was gone.
    pub fn process(&mut self, proc: &Path, id: ProcessId) -> Option<State> {
        let Some(entry) = self.processes.get(&id.pid).filter(|entry| entry.id == id) else {
            return self.follow(proc, id);
        };
        // Only its parent can change while a process does not run.
        let has_parent = || {
            self.processes.get(&entry.state.parent).is_some_and(|parent| {
                parent.is_fresh && !parent.state.is_zombie && parent.id.started <= id.started
            })
        };
        let stands = entry.is_fresh || entry.ran() == Some(Duration::ZERO) && has_parent();
        let entry = self.processes.get_mut(&id.pid)?;
        if !stands {
            entry.state = read_state(&entry.file, id)?;
            entry.clock.iter_mut().for_each(|clock| clock.at_state = clock.now);
        }
        (entry.is_wanted, entry.is_fresh) = (true, true);
        Some(entry.state)
    }

    fn follow(&mut self, proc: &Path, id: ProcessId) -> Option<State> {
        let file = File::open(proc.join(format!("{}/stat", id.pid))).ok()?;
        // A scratch tree's pids are not the kernel's.
        let clock = (proc == Path::new("/proc")).then(|| cpu_clock(id.pid)).flatten();
        let state = read_state(&file, id)?;
        if self.has_room() {
            let entry = Entry { id, file, state, is_wanted: true, is_fresh: true, clock };
            self.processes.insert(id.pid, entry);
        } else {
            self.has_overflowed = true;
        }
        Some(state)
    }

    /// Its state with its own time brought up to date by its clock, in whole ticks as the file has
    /// it. That is all of its time only if it has waited for no child since the last look.
    pub fn by_clock(&mut self, id: ProcessId) -> Option<State> {
        let entry = self.processes.get_mut(&id.pid).filter(|entry| entry.id == id)?;
        let ran = entry.ran()?.as_micros() as u64;
        let own_cpu = entry.state.own_cpu + Duration::from_micros(ran - ran % tick_micros());
        entry.is_wanted = true;
        Some(State { own_cpu, ..entry.state })
    }

    /// Reads the file at `path`, which counts for the attempt that began with `root`.
    pub fn cgroup<T>(
        &mut self,
        root: ProcessId,
        path: &Path,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        if let Some((_, file, is_fresh)) = self.cgroups.get_mut(&root.pid).filter(|it| it.0 == root)
            && let Some(count) = read(file, &parse)
        {
            *is_fresh = true;
            return Some(count);
        }
        let file = File::open(path).ok()?;
        let count = read(&file, parse)?;
        if self.has_room() {
            self.cgroups.insert(root.pid, (root, file, true));
        }
        Some(count)
    }
}

pub fn read<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let mut bytes = [0; FILE_BYTES];
    let length = file.read_at(&mut bytes, 0).ok()?;
    match str::from_utf8(&bytes[..length]) {
        Ok(text) => parse(text),
        Err(_) => parse(&String::from_utf8_lossy(&bytes[..length])),
    }
}

fn read_state(file: &File, id: ProcessId) -> Option<State> {
    read(file, |text| Stat::parse(text).filter(|stat| stat.id == id).map(|stat| stat.state))
}

/// Any user may read any process's, to the nanosecond.
#[allow(unsafe_code)]
fn cpu_clock(pid: u32) -> Option<Clock> {
    let mut id = 0;
    // SAFETY: it writes only to the variable that it is given.
    let exists = unsafe { libc::clock_getcpuclockid(pid.cast_signed(), &mut id) } == 0;
    let now = exists.then(|| read_clock(id))??;
    Some(Clock { id, at_state: now, now })
}

#[allow(unsafe_code)]
fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to the variable that it is given.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
