//! Follows the time that a node spends slowed, and says when to record it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::power::Restriction;
use crate::{Energy, Entry, Restricted, Sample};

/// How far the ledger may fall behind a stretch that is still growing.
const RETELL_AFTER: Duration = Duration::from_secs(60);

/// A restriction that slows jobs, and the share of full speed that it leaves them.
pub(super) type Slowing = (Restriction, f64);

/// The stretch that the next piece may extend, and how much of it has been told.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Stretch(Option<(Restricted, Duration)>);

impl Stretch {
    /// Takes the next piece of the node's time, whose counters are its own alone.
    pub(super) fn follow(
        &mut self,
        piece: &Sample,
        slowing: Option<Slowing>,
        out: &mut Vec<Entry>,
    ) {
        let goes_on = |(open, _): &(Restricted, Duration)| {
            slowing == Some((open.restriction, open.speed))
                && piece.start == open.end()
                && piece.start.quarter_hour() == open.start.quarter_hour()
        };
        if !self.0.as_ref().is_some_and(goes_on) {
            self.tell(out);
            self.0 = None;
        }
        let Some((restriction, speed)) = slowing else { return };
        let (elapsed, energy, idle) = (Duration::ZERO, Energy::ZERO, Energy::ZERO);
        let new = Restricted { start: piece.start, elapsed, restriction, speed, energy, idle };
        let (open, told) = self.0.get_or_insert((new, Duration::ZERO));
        open.elapsed += piece.elapsed;
        open.energy += piece.total;
        open.idle += piece.idle + piece.shares.iter().map(|share| share.idle).sum();
        if told.is_zero() || open.elapsed >= *told + RETELL_AFTER {
            self.tell(out);
        }
    }

    /// Records whatever of the stretch is still untold.
    pub(super) fn tell(&mut self, out: &mut Vec<Entry>) {
        if let Some((open, told)) = self.0.as_mut().filter(|(open, told)| open.elapsed > *told) {
            *told = open.elapsed;
            out.push(Entry::Restricted(*open));
        }
    }
}
