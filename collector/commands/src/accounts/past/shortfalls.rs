//! What the files and the declared draws leave unknown about some attempts.

use std::collections::BTreeSet;

use roost_core::accounts::past::{Recorded, Site};
use roost_model::Split;

use crate::Warning;
use crate::text::shortlist;

/// Enough names to see the pattern.
const MAX_NAMES_SHOWN: usize = 10;

/// The machines and the numbers of attempts about which something is unknown.
#[derive(Debug, Default)]
pub struct Shortfalls {
    pub(super) has_attempts: bool,
    without_watts: BTreeSet<String>,
    without_gpu_watts: BTreeSet<String>,
    side_by_side: BTreeSet<String>,
    untold: u64,
    without_cores: u64,
    without_gpu_count: u64,
    assumed_cores: u64,
    without_end: u64,
}

impl Shortfalls {
    /// Whether it may add anything but that there are attempts, whatever ran beside it.
    pub(crate) fn may_concern(one: &Recorded) -> bool {
        one.draw.is_none_or(|draw| draw.split == Split::WholeNode)
            || one.gpus > Some(0)
            || one.has_computed_gpus
            || one.cores.is_none()
            || one.untold.is_some()
            || one.end.is_none()
    }

    /// Counts the attempts of one machine.
    pub(crate) fn add(&mut self, site: &Site, attempts: &[&Recorded]) {
        let node = &site.node;
        self.has_attempts |= !attempts.is_empty();
        if attempts.iter().any(|one| one.draw.is_none()) {
            self.without_watts.insert(node.to_string());
        }
        if attempts.iter().any(|one| one.lacks_gpu_watts(site)) {
            self.without_gpu_watts.insert(node.to_string());
        }
        if site.is_charged_twice() && attempts.len() > 1 {
            self.side_by_side.insert(node.to_string());
        }
        for one in attempts {
            let count = |holds: bool| {
                if holds && !one.is_extra_rank { u64::from(one.attempts()) } else { 0 }
            };
            self.untold += count(one.untold.is_some());
            self.without_cores += count(one.lacks_cores(site));
            self.without_gpu_count += count(one.lacks_gpu_count(site));
            self.assumed_cores += count(one.has_assumed_cores(site));
            self.without_end += count(one.end.is_none());
        }
    }

    /// One for each kind that was found.
    pub(crate) fn warnings(self) -> Vec<Warning> {
        let names = |names: BTreeSet<String>| (!names.is_empty()).then(|| some_of(names));
        let count = |count: u64| (count > 0).then_some(count);
        let warnings = [
            (!self.has_attempts).then_some(Warning::NoAttempts),
            names(self.without_watts).map(Warning::NoWatts),
            names(self.without_gpu_watts).map(Warning::NoGpuWatts),
            names(self.side_by_side).map(Warning::SideBySide),
            count(self.untold).map(Warning::OnlyTotalTime),
            count(self.without_cores).and(Some(Warning::NoCores)),
            count(self.without_gpu_count).map(Warning::NoGpuCount),
            count(self.assumed_cores).map(Warning::AssumedCores),
            count(self.without_end).map(Warning::NoEnd),
        ];
        warnings.into_iter().flatten().collect()
    }
}

/// The first few names, made safe to print.
pub(crate) fn some_of(names: BTreeSet<String>) -> String {
    shortlist(names.iter().map(|name| name.escape_debug()), MAX_NAMES_SHOWN).unwrap_or_default()
}
