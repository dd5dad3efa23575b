//! Keeps the lease in the machine ad, which counts by the wall clock, and tells the pool of its end.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use roost_model::power::Gate;
use roost_model::{Moment, Timestamp};
use roost_program::logging::Warning;

use crate::condor::machine_ad::MachineAd;

/// The seconds after a reopening at which the pool is told. After a resume, the network may be
/// down at first, and the startd's first update goes into a connection that died meanwhile.
const ANNOUNCEMENTS: [u64; 5] = [0, 3, 10, 30, 60];
/// The startd is never more than one renewal behind.
const REMEMBERED: usize = 2;

pub struct Lease {
    ad: Arc<MachineAd>,
    /// The latest ends, as the ad has them and as the protocol does.
    written: VecDeque<(i64, Moment)>,
    announcements: VecDeque<Moment>,
    warning: Warning,
}

impl Lease {
    pub fn new(ad: Arc<MachineAd>) -> Self {
        let (written, announcements, warning) = Default::default();
        Self { ad, written, announcements, warning }
    }

    /// A drain lasts, so the pool must know of it, or it would go on matching jobs to the node.
    pub fn close(&mut self, end: Moment, now: (Moment, Timestamp), lasts: bool) -> io::Result<()> {
        let mut seconds = (now.1 + end.since(now.0)).seconds();
        while self.written.iter().any(|&(earlier, _)| earlier == seconds) {
            seconds += 1;
        }
        self.written.push_front((seconds, end));
        self.written.truncate(REMEMBERED);
        self.announcements = lasts.then_some(now.0).into_iter().collect();
        self.ad.close_until(seconds)
    }

    pub fn reopen(&mut self, now: Moment) {
        self.announcements = ANNOUNCEMENTS.map(|after| now + Duration::from_secs(after)).into();
        // If this fails, the lease runs out by itself.
        let reopened = self.ad.close_until(0);
        self.note(reopened);
        self.announce_if_due(now);
    }

    pub fn next_announcement(&self) -> Option<Moment> {
        self.announcements.front().copied()
    }

    pub fn announce_if_due(&mut self, now: Moment) {
        if self.next_announcement().is_some_and(|due| due <= now) {
            self.announcements.retain(|&due| due > now);
            let announced = self.ad.announce();
            self.note(announced);
        }
    }

    /// What the startd means by showing `seconds`.
    pub fn gate(&self, seconds: i64, now: (Moment, Timestamp)) -> Gate {
        let Some(&(_, end)) = self.written.iter().find(|&&(written, _)| written == seconds) else {
            return Gate::Open;
        };
        // A step of the wall clock shortens the lease. Rounding accounts for under 2 s.
        let by_wall = now.0 + Timestamp::from_seconds(seconds).since(now.1);
        Gate::ClosedUntil(if end.since(by_wall) < Duration::from_secs(2) { end } else { by_wall })
    }

    fn note(&mut self, written: io::Result<()>) {
        match written {
            Ok(()) => self.warning.clear("the node's lease can be written again"),
            Err(error) => self.warning.raise(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_startd_is_closed_only_under_our_lease_and_for_as_long_as_its_own_clock_says() {
        let folder = tempfile::tempdir().unwrap();
        let mut lease = Lease::new(Arc::new(MachineAd::open(folder.path())));
        let at = |seconds| Moment::ZERO + Duration::from_secs(seconds);
        let wall = Timestamp::from_seconds;
        lease.close(at(130), (at(10), wall(5000)), false).unwrap();
        assert_eq!(lease.gate(5120, (at(11), wall(5001))), Gate::ClosedUntil(at(130)));
        assert_eq!(lease.gate(5120, (at(11), wall(5100))), Gate::ClosedUntil(at(31)));
        assert_eq!(lease.gate(9999, (at(11), wall(5001))), Gate::Open);
    }
}
