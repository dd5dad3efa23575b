//! Polls for conditions, so that no test depends on how fast the machine is.

use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a daemon's reconnection back-off on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// Most checks start a program, and the pool needs the CPU more.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Repeats `check` until it succeeds. If it never does, panics with its last complaint.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match check() {
            Ok(value) => return value,
            Err(complaint) if started.elapsed() > PATIENCE => {
                panic!("gave up after {PATIENCE:?} waiting until {what}: {complaint}")
            }
            Err(_) => thread::sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// [`eventually`], for a condition with nothing to say.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()).ok_or_else(|| "it never did".to_owned()));
}
