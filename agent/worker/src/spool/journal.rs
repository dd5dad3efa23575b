//! Takes the splitter's entries to the spool, through a full disk, damage and a wrong clock.
//!
//! Whatever changes records that are already written also changes the splitter. Both are done here,
//! in one commit.

use roost_model::{Entry, Sample, Splitter, Timestamp};
use serde::Serialize;

use super::overlap::{Overlap, without};
use super::{Greeting, Rewrite, Spool, SpoolError};
use crate::clock::Clock;

/// Holds the splitter's entries in memory until the spool has taken them.
#[derive(Default)]
pub struct Journal {
    /// Settled entries that the spool has yet to take.
    unsaved: Vec<Entry>,
    /// The last sample that it took, which may have been sent.
    saved: Option<Sample>,
}

impl Journal {
    /// Queues entries for the spool. A sample replaces the last one queued if they share a span.
    pub fn add(&mut self, entries: Vec<Entry>) {
        // While the disk is full, a span's later sample stands in for its earlier ones.
        if let (Some(Entry::Sample(old)), Some(Entry::Sample(new))) =
            (self.unsaved.last(), entries.first())
            && old.span == new.span
        {
            self.unsaved.pop();
        }
        self.unsaved.extend(entries);
    }

    /// Whether the spool has taken every entry that was added.
    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    /// Commits the entries with the `checkpoint` of the splitter. After an error it still has them.
    pub fn save(
        &mut self,
        spool: &mut Spool,
        splitter: &mut Splitter,
        clock: &Clock,
        checkpoint: impl Fn(&Splitter) -> serde_json::Result<String>,
    ) -> Result<(), SpoolError> {
        let mut saved = self.try_save(spool, splitter, clock, &checkpoint);
        if saved.as_ref().is_err_and(|error| spool.note_failure(error)) {
            saved = self.try_save(spool, splitter, clock, &checkpoint);
        }
        spool.is_held = splitter.is_clock_in_doubt();
        saved
    }

    /// Commits the entries with only the `progress` since the checkpoint of the last
    /// [`Self::save`], which must have succeeded. Says whether it did, or that is needed after all.
    pub fn save_progress(&mut self, spool: &mut Spool, progress: &impl Serialize) -> bool {
        let is_saved = !spool.needs_saving()
            && serde_json::to_string(progress)
                .is_ok_and(|progress| spool.append_progress(&self.unsaved, &progress).is_ok());
        if is_saved {
            self.note_saved();
        }
        is_saved
    }

    fn note_saved(&mut self) {
        self.saved = last_sample(std::mem::take(&mut self.unsaved)).or(self.saved.take());
    }

    fn try_save(
        &mut self,
        spool: &mut Spool,
        splitter: &mut Splitter,
        clock: &Clock,
        checkpoint: &impl Fn(&Splitter) -> serde_json::Result<String>,
    ) -> Result<(), SpoolError> {
        if spool.replace_if_damaged()? {
            splitter.begin_stream(Timestamp::MIN);
            if let Some(saved) = self.saved.take() {
                self.unsaved = self.unsaved.drain(..).map(|entry| without(entry, &saved)).collect();
            }
        }
        if !self.mend(spool, splitter, clock, checkpoint)? {
            spool.append(&self.unsaved, &checkpoint(splitter)?)?;
            self.note_saved();
        }
        Ok(())
    }

    /// Acts on the collector's greeting. Says whether that took a commit, which saved all.
    fn mend(
        &mut self,
        spool: &mut Spool,
        splitter: &mut Splitter,
        clock: &Clock,
        checkpoint: &impl Fn(&Splitter) -> serde_json::Result<String>,
    ) -> Result<bool, SpoolError> {
        let Some(Greeting { uptime, delay, collector_time, stored, forked_at }) = spool.greeting
        else {
            return Ok(false);
        };
        let mut mended = splitter.clone();
        let own_time = splitter.label(clock.at(uptime));
        let agrees = (collector_time..=collector_time + delay).contains(&own_time);
        let time = if agrees { own_time } else { collector_time };
        let relabelling = mended.confirm_clock(clock.at(uptime), time);
        if relabelling.is_none() && forked_at.is_none() {
            (*splitter, spool.greeting) = (mended, None);
            return Ok(false);
        }
        forked_at.into_iter().for_each(|until| mended.begin_stream(until));
        let mut overlap = forked_at.map(Overlap::until);
        let mut change = |entry| {
            let entry = match relabelling {
                Some(relabelling) => relabelling.apply(entry)?,
                None => entry,
            };
            match &mut overlap {
                Some(overlap) => overlap.rest(entry),
                None => Some(entry),
            }
        };
        let rewrite = match forked_at {
            Some(_) => Rewrite::AsNewStream,
            None => Rewrite::After(stored),
        };
        spool.rewrite(rewrite, &mut change, &self.unsaved, &checkpoint(&mended)?)?;
        if relabelling.is_some() {
            tracing::warn!(
                "this machine's clock is far from the collector's, whose time its records now bear: check NTP"
            );
        }
        (*splitter, spool.greeting, self.unsaved, self.saved) = (mended, None, Vec::new(), None);
        Ok(true)
    }
}

fn last_sample(entries: Vec<Entry>) -> Option<Sample> {
    entries.into_iter().rev().find_map(|entry| match entry {
        Entry::Sample(sample) => Some(sample),
        Entry::Attempt(_) | Entry::Restricted(_) | Entry::Details(..) => None,
    })
}
