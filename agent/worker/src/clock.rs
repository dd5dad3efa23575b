//! The node's own clock: `CLOCK_BOOTTIME`, carried across reboots by the wall clock.

use std::io;
use std::time::Duration;

use roost_model::{Moment, Splitter, Timestamp};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Turns this boot's uptime into moments that go on across reboots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    boot_id: String,
    boot: Moment,
}

impl Clock {
    /// The clock of the running boot.
    pub fn start() -> io::Result<Self> {
        let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
        Ok(Self::of_boot(boot_id.trim().to_owned()))
    }

    /// A clock whose moments count from the start of this boot, with no earlier boot behind it.
    pub fn of_boot(boot_id: String) -> Self {
        Self { boot_id, boot: Moment::ZERO }
    }

    /// Continues an earlier clock, last read at `last`. After a reboot only the wall clock can say
    /// how much time has passed: it puts the boot at `booted`, until a collector says otherwise.
    pub fn after(
        self,
        earlier: &Self,
        last: Moment,
        booted: Timestamp,
        splitter: &mut Splitter,
    ) -> Self {
        if self.is_same_boot(earlier) {
            return earlier.clone();
        }
        let boot = last.max(splitter.moment(booted));
        splitter.rebooted(last..boot);
        Self { boot, ..self }
    }

    /// Whether both count the same uptime.
    pub fn is_same_boot(&self, other: &Self) -> bool {
        self.boot_id == other.boot_id
    }

    /// Names the boot whose uptime this clock counts.
    pub fn boot_id(&self) -> &str {
        &self.boot_id
    }

    /// Counts time asleep too.
    pub fn now(&self) -> Moment {
        self.at(uptime())
    }

    /// The moment at which this boot had lasted `uptime`.
    pub fn at(&self, uptime: Duration) -> Moment {
        self.boot + uptime
    }

    /// The inverse of [`Self::at`].
    pub fn uptime_at(&self, moment: Moment) -> Duration {
        moment.since(self.boot)
    }
}

/// The time since boot, suspends included.
pub fn uptime() -> Duration {
    read(ClockId::Boottime)
}

/// The same as a moment, for what does not outlast this boot.
pub fn since_boot() -> Moment {
    Moment::ZERO + uptime()
}

/// The time spent suspended since boot.
pub fn suspended() -> Duration {
    // Being descheduled between two reads adds to their difference, so the least is the truest.
    let difference = |_| {
        let awake = read(ClockId::Monotonic);
        uptime().saturating_sub(awake)
    };
    (0..3).map(difference).min().unwrap_or_default()
}

/// The CPU time that this thread has used.
pub fn thread_cpu() -> Duration {
    read(ClockId::ThreadCPUTime)
}

fn read(clock: ClockId) -> Duration {
    let time = clock_gettime(clock);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32 / 1000 * 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_reboot_time_goes_on_by_the_wall_clock_but_never_backwards() {
        let last = Moment::ZERO + Duration::from_secs(500);
        let boot = |booted| {
            let mut splitter = Splitter::new(Moment::ZERO, Timestamp::from_seconds(1000));
            let (earlier, booted) = (Clock::of_boot("one".into()), Timestamp::from_seconds(booted));
            let clock = Clock::of_boot("two".into()).after(&earlier, last, booted, &mut splitter);
            clock.at(Duration::ZERO).since(Moment::ZERO).as_secs()
        };
        assert_eq!([boot(9000), boot(0)], [8000, 500]);
    }
}
