//! The slot ads of the workers that sleep, or lately did.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_condor::pool::Sleeper;
use roost_core::power::{Planner, State};
use roost_model::{NodeName, Timestamp};

use super::pool::Roster;

/// By then a woken startd has reported: it is HTCondor's default `UPDATE_INTERVAL`, and a margin.
const LATELY: Duration = Duration::from_secs(360);
/// While no node moves, only the passing of `LATELY` changes the roster.
const RELIST: Duration = Duration::from_secs(30);

pub(super) struct Ads {
    started: Timestamp,
    listed: Timestamp,
    kept: BTreeMap<NodeName, Sleeper>,
}

impl Ads {
    pub fn new(stored: Vec<(NodeName, String)>, now: Timestamp) -> Self {
        let read = |(node, text): (NodeName, String)| Some((node, Sleeper::from_text(&text)?));
        let kept = stored.into_iter().filter_map(read).collect();
        Self { started: now, listed: Timestamp::MIN, kept }
    }

    /// Ads from an earlier sleep would mislead, so they go even if there are no new ones.
    pub fn keep(&mut self, node: NodeName, ads: Option<Sleeper>) {
        match ads {
            Some(ads) => self.kept.insert(node, ads),
            None => self.kept.remove(&node),
        };
    }

    pub fn rename(&mut self, old: &NodeName, new: &NodeName) {
        let ads = self.kept.remove(old);
        self.keep(new.clone(), ads);
    }

    /// `None` if the last one will do.
    pub fn roster(&mut self, planner: &Planner, has_moves: bool, now: Timestamp) -> Option<Roster> {
        if !has_moves && now.distance(self.listed) < RELIST {
            return None;
        }
        self.listed = now;
        let mut roster = Roster::default();
        self.kept.retain(|node, ads| {
            let Some(record) = planner.record(node) else { return false };
            let is_old = now.since(record.since.max(self.started)) > LATELY;
            match record.state {
                State::Awake | State::Unreachable if is_old => return false,
                State::Awake if now.since(record.since) <= LATELY => roster.woken.push(ads.clone()),
                _ if record.is_offered_offline() => roster.asleep.push(ads.clone()),
                State::Asleep if !is_old => roster.hidden.push(ads.clone()),
                _ => roster.has_others |= !is_old,
            }
            true
        });
        Some(roster)
    }
}
