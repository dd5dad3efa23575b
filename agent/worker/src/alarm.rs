//! Puts the sampler to sleep until a deadline, a change to a watched file, or a nudge.

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};

const ARRIVALS: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::MOVED_TO).union(WatchFlags::MOVE_SELF);

pub struct Alarm {
    /// On the boot clock, so that it rings at once after a suspend.
    timer: OwnedFd,
    /// `None` where the user's inotify instances are used up; changes then wait for the timer.
    files: Option<OwnedFd>,
    nudges: Nudge,
    /// When there was last news, on the boot clock.
    news: Cell<Duration>,
}

/// Wakes an [`Alarm`] from another thread.
#[derive(Debug, Clone)]
pub struct Nudge(Arc<OwnedFd>);

impl Nudge {
    pub fn send(&self) {
        // It fails only when the counter is full, and then a nudge is already waiting.
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

impl Alarm {
    pub fn new() -> io::Result<Self> {
        let timer = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let files = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
            .inspect_err(|error| tracing::warn!("cannot watch files for changes: {error}"));
        Ok(Self {
            timer: timerfd_create(TimerfdClockId::Boottime, timer)?,
            files: files.ok(),
            news: Cell::default(),
            nudges: Nudge(Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?)),
        })
    }

    pub fn nudge(&self) -> Nudge {
        self.nudges.clone()
    }

    /// Can be read once a watched file has changed, for another program to wait on.
    pub fn changes(&self) -> Option<OwnedFd> {
        self.files.as_ref()?.try_clone().ok()
    }

    pub fn can_watch(&self) -> bool {
        self.files.is_some()
    }

    /// Rings when something appears in the folder, or it is itself moved. Says whether it will.
    pub fn watch_folder(&self, path: &Path) -> bool {
        self.watch(path, ARRIVALS)
    }

    /// The same, and when something leaves it.
    pub fn watch_contents(&self, path: &Path) -> bool {
        self.watch(path, ARRIVALS | WatchFlags::DELETE)
    }

    /// Rings when the file that is now at `path` is written to.
    pub fn watch_file(&self, path: &Path) -> bool {
        self.watch(path, WatchFlags::MODIFY)
    }

    /// A watch only makes news arrive sooner, so a path that cannot be watched is no fault.
    fn watch(&self, path: &Path, events: WatchFlags) -> bool {
        self.files.as_ref().is_some_and(|files| inotify::add_watch(files, path, events).is_ok())
    }

    /// Waits until the boot clock reads `uptime`, at the latest. Says whether there was news.
    pub fn wait_until(&self, uptime: Duration) -> io::Result<bool> {
        // A time of zero would disarm the timer.
        let it_value =
            Timespec::try_from(uptime.max(Duration::from_nanos(1))).map_err(io::Error::other)?;
        let once = Itimerspec { it_value, it_interval: Timespec::default() };
        timerfd_settime(&self.timer, TimerfdTimerFlags::ABSTIME, &once)?;
        let news: Vec<&OwnedFd> = self.files.iter().chain([&*self.nudges.0]).collect();
        let all = news.iter().copied().chain([&self.timer]);
        let mut waiting: Vec<PollFd<'_>> = all.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        rustix::io::retry_on_intr(|| poll(&mut waiting, None))?;
        let (mut heard, mut discarded) = (false, [0; 1024]);
        for (fd, _) in news.iter().zip(&waiting).filter(|(_, it)| !it.revents().is_empty()) {
            while rustix::io::read(fd, &mut discarded).is_ok() {
                heard = true;
            }
        }
        if heard {
            self.news.set(crate::clock::uptime());
        }
        Ok(heard)
    }

    /// When a wait last ended with news, on the boot clock.
    pub fn last_news(&self) -> Duration {
        self.news.get()
    }
}
