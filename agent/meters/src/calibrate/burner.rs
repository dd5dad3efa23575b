//! Keeps a share of the machine's CPUs busy.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

const CYCLE: Duration = Duration::from_millis(100);

/// Runs `work` while `cpus` CPUs are busy. Jobs fill whole CPUs, so only the last is part-time.
/// It is given the count of the passes that they have made.
pub fn with_busy<T>(cpus: f64, work: impl FnOnce(&AtomicU64) -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (stopped, passes) = (&AtomicBool::new(false), &AtomicU64::new(0));
    thread::scope(|scope| {
        let _stop = Stop(stopped);
        for index in 0..cpus.ceil() as u32 {
            let busy = CYCLE.mul_f64((cpus - f64::from(index)).min(1.0));
            scope.spawn(move || burn(busy, stopped, passes));
        }
        work(passes)
    })
}

/// Floating-point work over more memory than a core's first cache holds, as most jobs do.
fn burn(busy: Duration, stopped: &AtomicBool, passes: &AtomicU64) {
    let mut cells: Vec<f64> = (0..32_768).map(f64::from).collect();
    while !stopped.load(Ordering::Relaxed) {
        let (began, mut made) = (Instant::now(), 0);
        while began.elapsed() < busy {
            black_box(&mut cells).iter_mut().for_each(|cell| *cell = 1.7 - *cell * 0.999_999_9);
            made += 1;
        }
        passes.fetch_add(made, Ordering::Relaxed);
        thread::sleep(CYCLE.saturating_sub(began.elapsed()));
    }
}
