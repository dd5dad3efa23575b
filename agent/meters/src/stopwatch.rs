//! Times the intervals of `probe` and `calibrate`.

use std::thread;
use std::time::{Duration, Instant};

use roost_program::Failure;
use rustix::time::{ClockId, clock_gettime};

use crate::{Interval, busy_time};

/// The two clocks are not read at the same instant; a suspend parts them by far more than this.
const CLOCKS_AGREE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Stopwatch {
    awake: Instant,
    since_boot: Duration,
    busy: Duration,
}

impl Stopwatch {
    pub fn start() -> Result<Self, Failure> {
        let busy =
            busy_time().map_err(|e| Failure::failed(format!("cannot read /proc/stat: {e}")))?;
        let since_boot = clock_gettime(ClockId::Boottime).try_into().unwrap_or_default();
        Ok(Self { awake: Instant::now(), since_boot, busy })
    }

    /// Lets `time` pass, and calls `read` at its end and at least once every `longest`.
    pub fn run(
        &mut self,
        time: Duration,
        longest: Duration,
        mut read: impl FnMut(Interval),
    ) -> Result<(), Failure> {
        let began = self.awake;
        loop {
            let left = time.saturating_sub(self.awake - began);
            let laps = left.div_duration_f64(longest).ceil().max(1.0);
            thread::sleep(left.div_f64(laps).saturating_sub(self.awake.elapsed()));
            let last = std::mem::replace(self, Self::start()?);
            // Energy is counted over whole microseconds, so watts come back out unchanged.
            let awake = Duration::from_micros((self.awake - last.awake).as_micros() as u64);
            let suspended = self.since_boot.saturating_sub(last.since_boot) > awake + CLOCKS_AGREE;
            read(Interval { awake, busy: self.busy.saturating_sub(last.busy), suspended });
            if self.awake - began >= time {
                return Ok(());
            }
        }
    }
}
