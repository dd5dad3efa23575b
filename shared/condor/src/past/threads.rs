//! Lets two threads share the work on a large input, and keep its order.
//!
//! Each thread carries a part of the input through all the stages, so that nothing is made on one
//! core and then read or freed on the other.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard};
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

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("the other thread has not panicked")
}

/// A batch's place among those that are worked on at once.
pub struct Turn(Receiver<()>);

impl Turn {
    /// It comes when the other half is dropped.
    pub(super) fn new() -> (Self, Sender<()>) {
        let (before, turn) = mpsc::channel();
        (Self(turn), before)
    }

    /// Returns once the work on every earlier batch has ended.
    pub(super) fn wait(&self) {
        let _ = self.0.recv();
    }

    /// Waits, and takes what the batches share.
    pub fn lock<'a, T>(&self, shared: &'a Mutex<T>) -> MutexGuard<'a, T> {
        self.wait();
        lock(shared)
    }
}
