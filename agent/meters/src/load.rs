//! How busy the machine's CPUs are.

use std::io::BufRead;
use std::time::{Duration, Instant};
use std::{fs, io};

use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, System};

/// The CPU time that the machine has used since it booted.
pub fn busy_time() -> io::Result<Duration> {
    // The first line alone: the rest has a line for each CPU, and would take many reads.
    let mut first = String::new();
    io::BufReader::new(fs::File::open("/proc/stat")?).read_line(&mut first)?;
    let ticks = busy_ticks(&first).ok_or_else(|| {
        io::Error::new(io::ErrorKind::InvalidData, "/proc/stat has no `cpu` line")
    })?;
    Ok(Duration::from_micros(ticks * 1_000_000 / rustix::param::clock_ticks_per_second()))
}

fn busy_ticks(stat: &str) -> Option<u64> {
    let fields = stat.lines().next()?.strip_prefix("cpu ")?.split_whitespace();
    let ticks: Vec<u64> = fields.map_while(|field| field.parse().ok()).collect();
    // The kernel counts guests in `user` and `nice` as well as in their own fields.
    let [user, nice, system, _idle, _iowait, irq, softirq, ..] = ticks[..] else { return None };
    Some(user + nice + system + irq + softirq)
}

#[derive(Debug)]
pub struct Load {
    system: System,
    refreshed: Instant,
}

impl Load {
    pub fn new() -> Self {
        let mut system = System::new();
        system.refresh_cpu_usage();
        Self { system, refreshed: Instant::now() }
    }

    pub fn cpus(&self) -> usize {
        self.system.cpus().len().max(1)
    }

    /// The load, from 0 to 1, over the interval that ends now.
    pub fn read(&mut self, awake: Duration, busy: Duration) -> f64 {
        let elapsed = self.refreshed.elapsed();
        if elapsed >= MINIMUM_CPU_UPDATE_INTERVAL {
            self.system.refresh_cpu_usage();
            self.refreshed = Instant::now();
            // sysinfo's figure runs from its last refresh, which short intervals leave behind.
            if elapsed.abs_diff(awake) <= awake / 10 {
                return f64::from(self.system.global_cpu_usage() / 100.0).clamp(0.0, 1.0);
            }
        }
        self.by_cpu_time(awake, busy)
    }

    pub fn by_cpu_time(&self, awake: Duration, busy: Duration) -> f64 {
        let available = awake.as_secs_f64() * self.cpus() as f64;
        if available > 0.0 { (busy.as_secs_f64() / available).min(1.0) } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_time_leaves_out_idle_iowait_and_steal_and_counts_guests_once() {
        assert_eq!(busy_ticks("cpu  1 2 4 8 16 32 64 128 256 512\ncpu0 1 2\n"), Some(103));
        assert_eq!(busy_ticks("intr 5\n"), None);
    }
}
