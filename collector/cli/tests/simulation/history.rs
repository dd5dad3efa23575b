//! What the checker is told of one node as the simulation runs: what was seen, promised and hurt.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use roost_model::StreamId;

use crate::agent::Found;

/// What the collector has acknowledged.
#[derive(Debug, Clone, Default)]
pub struct Promises {
    pub numbers: HashMap<StreamId, u64>,
    /// The end of the latest sample. It is a true time only on a node whose clock is right.
    pub until: u64,
    /// The attempts whose ends it has.
    pub ends: HashSet<u64>,
}

#[derive(Debug, Default)]
pub struct History {
    /// The times that an agent metered or estimated, less what died with it unsaved.
    pub known: Vec<Range<u64>>,
    /// The last reading that the spool said it had saved.
    pub saved: Option<u64>,
    pub promises: Promises,
    /// The times whose only copy may have been destroyed.
    pub excused: Vec<Range<u64>>,
    pub was_damaged: bool,
}

impl History {
    pub fn note_start(&mut self, found: &Found, now: u64) {
        assert!(self.was_damaged || found.read >= self.saved, "the spool lost what it had saved");
        if !found.is_same_boot {
            let kept = found.read.unwrap_or(0);
            let kept = if self.was_damaged { kept.max(self.promises.until) } else { kept };
            self.known.retain(|range| range.start <= kept);
            self.known.iter_mut().for_each(|range| range.end = range.end.min(kept));
            self.known.push(now..now);
        }
        self.note_reading(now);
    }

    pub fn note_reading(&mut self, now: u64) {
        self.known.last_mut().expect("an agent has started").end = now;
    }

    /// All that is not acknowledged by `now` may be gone.
    pub fn excuse(&mut self, now: u64) {
        self.excused.push(self.promises.until..now);
    }
}
