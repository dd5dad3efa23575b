//! A value that changes on given dates.

use std::collections::BTreeMap;

use roost_model::Timestamp;

/// Each value holds from its date until the next one's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Series<T>(BTreeMap<Timestamp, T>);

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy> Series<T> {
    pub fn set(&mut self, from: Timestamp, value: T) {
        self.0.insert(from, value);
    }

    /// The value that holds at `time`, and the date from which it has.
    pub fn at(&self, time: Timestamp) -> Option<(Timestamp, T)> {
        self.0.range(..=time).next_back().map(|(&from, &value)| (from, value))
    }

    /// In rising order.
    pub fn dates(&self) -> impl Iterator<Item = Timestamp> + '_ {
        self.0.keys().copied()
    }
}
