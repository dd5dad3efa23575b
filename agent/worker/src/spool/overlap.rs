//! Takes out of a new stream's entries what the old stream has already counted.

use roost_model::{Entry, QUARTER_HOUR, Sample, Timestamp};

/// Entries must be given in order. An interval that is partly counted goes whole, and its other
/// part shows as unknown.
pub struct Overlap {
    until: Timestamp,
    /// The last sample taken out. The later ones of its span still hold its counters.
    counted: Option<Sample>,
}

impl Overlap {
    pub fn until(until: Timestamp) -> Self {
        Self { until, counted: None }
    }

    /// What is left of `entry` after the time that was counted.
    pub fn rest(&mut self, entry: Entry) -> Option<Entry> {
        match entry {
            Entry::Sample(sample) if sample.start < self.until && !self.continues(&sample) => {
                self.counted = Some(sample);
                None
            }
            // An end follows its interval's samples, so a recent one may not have got through.
            // The splitter tells again of the attempts that have not ended.
            Entry::Attempt(ref attempt)
                if attempt.end.as_ref().map_or(attempt.start, |end| end.at + QUARTER_HOUR)
                    < self.until =>
            {
                None
            }
            entry => Some(match &self.counted {
                Some(counted) => without(entry, counted),
                None => entry,
            }),
        }
    }

    fn continues(&self, sample: &Sample) -> bool {
        (self.counted.as_ref())
            .is_some_and(|counted| counted.span == sample.span && counted.end() >= self.until)
    }
}

/// `entry` less the counters of `counted`, if it is a later sample of the same span.
pub fn without(entry: Entry, counted: &Sample) -> Entry {
    match entry {
        Entry::Sample(sample) if sample.span == counted.span => {
            Entry::Sample(sample.after(counted))
        }
        entry => entry,
    }
}
