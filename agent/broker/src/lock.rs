//! The broker's way with a poisoned mutex.

use std::sync::{Mutex, MutexGuard};

/// Passes on the panic of a thread that held it, so that systemd starts the broker afresh.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("a thread of the broker has panicked")
}
