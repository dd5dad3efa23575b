//! Counts what happened, so that a simulation which stopped causing a fault is noticed.

use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    pub fn count(&mut self, what: &'static str) {
        self.add(what, 1);
    }

    pub fn add(&mut self, what: &'static str, count: u64) {
        *self.0.entry(what).or_default() += count;
    }
}
