//! A daemon's side of systemd: readiness, the watchdog and the signal to stop.

use std::io;
use std::time::{Duration, Instant};

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

/// Tells systemd that the daemon has started.
pub fn ready() {
    notify(NotifyState::Ready);
}

/// Tells systemd that the daemon is stopping of its own accord.
pub fn stopping() {
    notify(NotifyState::Stopping);
}

fn notify(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(false, &[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

/// Feed it from the loop that does the daemon's real work, so that a hang there is noticed.
#[derive(Debug)]
pub struct Watchdog {
    period: Option<Duration>,
    fed: Option<Instant>,
}

impl Watchdog {
    /// Takes its period from the unit's `WatchdogSec`, and is off without one.
    pub fn from_environment() -> Self {
        let mut micros = 0;
        let enabled = sd_notify::watchdog_enabled(false, &mut micros);
        Self { period: enabled.then(|| Duration::from_micros(micros) / 3), fed: None }
    }

    /// A watchdog for a daemon embedded in another program, which systemd does not watch.
    pub fn off() -> Self {
        Self { period: None, fed: None }
    }

    /// The longest that the loop may wait between calls to [`Self::feed`], if systemd is watching.
    pub fn period(&self) -> Option<Duration> {
        self.period
    }

    /// Cheap enough to call on every turn of a busy loop.
    pub fn feed(&mut self) {
        let Some(period) = self.period else { return };
        if self.fed.is_none_or(|fed| fed.elapsed() >= period / 2) {
            notify(NotifyState::Watchdog);
            self.fed = Some(Instant::now());
        }
    }
}

/// Catches SIGTERM and SIGINT from now on; the future ends at the first. Needs a tokio runtime.
pub fn stop_signal() -> io::Result<impl Future<Output = ()> + use<>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
