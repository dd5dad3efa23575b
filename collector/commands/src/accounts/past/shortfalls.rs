//! What the files and the declared draws leave unknown about some attempts.

use std::collections::BTreeSet;

use roost_core::accounts::past::{Draw, Recorded, Site};
use roost_model::Split;

use crate::wording::shortlist;

/// Enough names to see the pattern.
const MAX_NAMES_SHOWN: usize = 10;

#[derive(Debug, Default)]
pub struct Shortfalls {
    has_attempts: bool,
    without_watts: BTreeSet<String>,
    without_gpu_watts: BTreeSet<String>,
    side_by_side: BTreeSet<String>,
    untold: u64,
    untold_on_whole_machines: u64,
    assumed_cores: u64,
    without_end: u64,
}

impl Shortfalls {
    pub fn add(&mut self, site: &Site, attempts: &[&Recorded]) {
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
            let is_whole = |draw: Draw| draw.cores.is_none() && draw.split == Split::Share;
            self.untold_on_whole_machines +=
                count(one.untold.is_some() && one.draw.is_some_and(is_whole));
            self.assumed_cores += count(one.has_assumed_cores(site));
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
            names(self.without_gpu_watts).map(|names| {
                format!(
                    "attempts held GPUs on {names}, so their energy is unknown and not in the \
                     sums; give those machines `gpus` and `gpu_watts` in --machines"
                )
            }),
            names(self.side_by_side).map(|names| {
                format!(
                    "attempts ran side by side on {names}, and each is charged the whole machine; \
                     leave out --split whole-node to share it"
                )
            }),
            count(self.untold).map(|count| {
                format!(
                    "a history gives only the total time of a job's earlier attempts ({count} \
                     here), not their nodes or dates; add the event log or the epoch history for \
                     those"
                )
            }),
            count(self.untold_on_whole_machines).map(|_| {
                "it is not known what ran beside those, so each is charged a whole machine; give \
                 --cores to charge its share"
                    .to_owned()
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
