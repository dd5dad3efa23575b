//! The kernel's files that are read at every look. They are kept open, since opening one costs
//! more than reading it.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use super::ProcessId;
use super::processes::{Stat, State};

/// Half of the usual limit of open files.
const MAX_KEPT_OPEN: usize = 512;
/// Holds the fields of a `stat` or `cpu.stat` file that are read, whatever their values.
const FILE_BYTES: usize = 1024;

#[derive(Default)]
pub struct Followed {
    processes: BTreeMap<u32, Entry>,
    /// By the attempt's first process, with whether it was read in this look.
    cgroups: BTreeMap<u32, (ProcessId, File, bool)>,
}

struct Entry {
    id: ProcessId,
    file: File,
    state: State,
    /// Whether `state` is of this look.
    is_fresh: bool,
    /// Its CPU clock, as it stood just before `state` was read, and whether it had moved.
    clock: Option<(libc::clockid_t, Duration)>,
    has_run: bool,
}

impl Followed {
    /// Closes the files that the last look had no use for.
    pub fn begin_look(&mut self) {
        self.processes.retain(|_, entry| std::mem::take(&mut entry.is_fresh));
        self.cgroups.retain(|_, (.., is_fresh)| std::mem::take(is_fresh));
    }

    fn has_room(&self) -> bool {
        self.processes.len() + self.cgroups.len() < MAX_KEPT_OPEN
    }

    /// The process as it was when first asked for in this look, unless it was gone.
    pub fn process(&mut self, proc: &Path, id: ProcessId) -> Option<State> {
        let Some(entry) = self.processes.get(&id.pid).filter(|entry| entry.id == id) else {
            let file = File::open(proc.join(format!("{}/stat", id.pid))).ok()?;
            // A scratch tree's pids are not the kernel's.
            let clock = (proc == Path::new("/proc")).then(|| cpu_clock(id.pid)).flatten();
            let clock = clock.and_then(|clock| Some((clock, read_clock(clock)?)));
            let state = read_state(&file, id)?;
            if self.has_room() {
                let entry = Entry { id, file, state, is_fresh: true, clock, has_run: false };
                self.processes.insert(id.pid, entry);
            }
            return Some(state);
        };
        if entry.is_fresh {
            return Some(entry.state);
        }
        let has_parent = self.processes.get(&entry.state.parent).is_some_and(|parent| {
            parent.is_fresh && !parent.state.is_zombie && parent.id.started <= id.started
        });
        let entry = self.processes.get_mut(&id.pid)?;
        // Only its parent can change while a process does not run, and its clock is five times
        // cheaper to read than its file. One that has just used a tick is likely to have run again.
        let clock = entry.clock.filter(|_| has_parent && !entry.has_run);
        let clock = clock.and_then(|(clock, _)| Some((clock, read_clock(clock)?)));
        if clock.is_none() || clock != entry.clock {
            let state = read_state(&entry.file, id)?;
            entry.has_run = state.own_cpu != entry.state.own_cpu;
            (entry.state, entry.clock) = (state, clock.or(entry.clock));
        }
        entry.is_fresh = true;
        Some(entry.state)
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

fn read<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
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
fn cpu_clock(pid: u32) -> Option<libc::clockid_t> {
    let mut clock = 0;
    // SAFETY: it writes only to the variable that it is given.
    (unsafe { libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) } == 0).then_some(clock)
}

#[allow(unsafe_code)]
fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to the variable that it is given.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
