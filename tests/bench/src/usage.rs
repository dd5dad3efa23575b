//! What processes use, as the kernel counts it.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use roost_test_support::server::Server;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// How often a running command's peak memory is read. It is gone once the command has ended.
const MEMORY_POLL: Duration = Duration::from_millis(20);

/// The fields of `/proc/PID/stat` after the name, so that the third is first.
fn stat(pid: u32) -> Option<Vec<String>> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(text.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

/// The CPU time of a process, to the nanosecond, and of the children that it has reaped.
pub fn cpu(pid: u32) -> Duration {
    cpu_if_running(pid).unwrap_or_else(|| panic!("process {pid} has gone"))
}

fn cpu_if_running(pid: u32) -> Option<Duration> {
    let reaped: u64 = stat(pid)?[13..15].iter().map(|field| field.parse::<u64>().unwrap()).sum();
    let ticks = rustix::param::clock_ticks_per_second() as u32;
    Some(own_cpu(pid)? + Duration::from_secs(reaped) / ticks)
}

/// The CPU time of all of a PostgreSQL server's processes so far, with that of being asked.
pub fn of_server(server: &Server) -> Duration {
    let pids = server.psql("SELECT pg_read_file('postmaster.pid')");
    let pid: u32 = pids.lines().next().unwrap().parse().unwrap();
    // By then the sessions that have been closed have ended.
    std::thread::sleep(Duration::from_millis(200));
    let live = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    let all = live.split_whitespace().map(|child| child.parse().unwrap()).chain([pid]);
    all.filter_map(cpu_if_running).sum()
}

/// `/proc` gives this only in ticks, of which an agent uses few in a run.
#[allow(unsafe_code)]
fn own_cpu(pid: u32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only to the variable that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// A line of `/proc/PID/status` that is in kB, such as `VmRSS`, in megabytes.
pub fn megabytes(pid: u32, line: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status.lines().find_map(|text| text.strip_prefix(line)?.strip_prefix(':'))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// A command that ran to its end, and succeeded.
pub struct Finished {
    pub output: String,
    pub wall: Duration,
    pub cpu: Duration,
    /// Zero for a command that was too brief to be seen.
    pub peak_megabytes: f64,
}

pub fn finish(command: &mut Command) -> Finished {
    let started = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let (pid, mut pipe) = (child.id(), child.stdout.take().unwrap());
    let watcher = std::thread::spawn(move || {
        let peaks = std::iter::from_fn(|| megabytes(pid, "VmHWM"));
        peaks.inspect(|_| std::thread::sleep(MEMORY_POLL)).last()
    });
    let mut output = String::new();
    pipe.read_to_string(&mut output).unwrap();
    // Left unreaped, so that its times can still be read.
    let ended = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(Pid::from_child(&child)), ended).unwrap();
    let (wall, cpu) = (started.elapsed(), cpu(pid));
    let peak_megabytes = watcher.join().unwrap().unwrap_or(0.0);
    let status = child.wait().unwrap();
    assert!(status.success(), "{command:?} ended with {status}");
    Finished { output, wall, cpu, peak_megabytes }
}
