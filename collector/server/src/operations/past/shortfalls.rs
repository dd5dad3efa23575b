//! What the files and the declared draws leave unknown about some attempts.

use std::collections::BTreeSet;

use roost_core::past::{Recorded, shared_time};
use roost_model::NodeName;

use crate::wording::shortlist;

/// Enough names to see the pattern.
const MAX_NAMES_SHOWN: usize = 10;

#[derive(Debug, Default)]
pub struct Shortfalls {
    has_attempts: bool,
    without_watts: BTreeSet<String>,
    side_by_side: BTreeSet<String>,
    untold: u64,
    assumed_cores: u64,
    without_end: u64,
}

impl Shortfalls {
    /// `attempts` ran on `node`. Those that are charged the whole of it must come together.
    pub fn add(&mut self, node: &NodeName, attempts: &[&Recorded]) {
        self.has_attempts |= !attempts.is_empty();
        if attempts.iter().any(|one| one.draw.is_none()) {
            self.without_watts.insert(node.to_string());
        }
        if !shared_time(attempts.iter().copied()).is_empty() {
            self.side_by_side.insert(node.to_string());
        }
        for one in attempts {
            let count = |holds: bool| if holds { u64::from(one.attempts()) } else { 0 };
            self.untold += count(one.untold.is_some());
            self.assumed_cores += count(one.has_assumed_cores());
            self.without_end += count(one.end.is_none());
        }
    }

    pub fn warnings(self) -> Vec<String> {
        let names = |names: BTreeSet<String>| (!names.is_empty()).then(|| some_of(names));
        let count = |count: u64| (count > 0).then_some(count);
        let warnings = [
            (!self.has_attempts).then(|| "the files show no attempt".to_owned()),
            names(self.without_watts).map(|names| {
                format!(
                    "no watts are known for {names}, so their energy is unknown and not in the \
                     sums; list them in --machines, or give --watts"
                )
            }),
            names(self.side_by_side).map(|names| {
                format!(
                    "attempts ran side by side on {names}, and each is charged the whole machine; \
                     give `cores` in --machines to share it"
                )
            }),
            count(self.untold).map(|count| {
                format!(
                    "a history gives only the total time of a job's earlier attempts ({count} \
                     here), not their nodes or dates; add the event log or the epoch history for \
                     those"
                )
            }),
            count(self.assumed_cores).map(|count| {
                format!("attempts whose cores are not recorded are charged one core: {count}")
            }),
            count(self.without_end).map(|count| {
                format!("attempts whose end is in no file have no time or energy: {count}")
            }),
        ];
        warnings.into_iter().flatten().collect()
    }
}

pub fn some_of(names: BTreeSet<String>) -> String {
    shortlist(names.iter().map(|name| name.escape_debug()), MAX_NAMES_SHOWN).unwrap_or_default()
}
