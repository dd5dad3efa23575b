//! Lets two stages of reading run at once, which is what a large history's speed depends on.

use std::{io, panic, thread};

/// Runs `there` on a new thread while `here` runs on this one, and gives `here`'s result first.
pub(super) fn concurrently<H, T: Send>(
    there: impl FnOnce() -> T + Send,
    here: impl FnOnce() -> H,
) -> io::Result<(H, T)> {
    thread::scope(|scope| {
        let other = thread::Builder::new().spawn_scoped(scope, there)?;
        Ok((here(), other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))))
    })
}
