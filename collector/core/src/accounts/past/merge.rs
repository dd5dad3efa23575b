//! Adds newly read records to those that a ledger holds of one job number.

use std::ops::AddAssign;

use roost_model::Outcome;

use super::recorded::{pair, told};
use super::sources::drop_damaged;
use super::{Recorded, Resolved, Standing, resolve};

/// What became of the attempts in an import.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: u64,
    /// Known before, in less detail.
    pub detailed: u64,
    pub unchanged: u64,
    /// An agent has reported them.
    pub metered: u64,
    /// Of all the above, those whose dates are a time zone or whole years from the ledger's.
    pub misdated: u64,
    /// Of all the above, those that keep other watts, cores or a PUE from an earlier import.
    pub declared_otherwise: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.added += more.added;
        self.detailed += more.detailed;
        self.unchanged += more.unchanged;
        self.metered += more.metered;
        self.misdated += more.misdated;
        self.declared_otherwise += more.declared_otherwise;
    }
}

/// Merges `new` into `known`, which only ever gains detail. `metered` are the agents' attempts.
///
/// In `known`, untold runs include those that other records tell, since more may yet be told.
pub fn merge(known: &mut Vec<Recorded>, new: &[Recorded], metered: &[Recorded]) -> Tally {
    // Most jobs ran once, and are new to the ledger or are there just as they are.
    if let ([one], []) = (new, metered)
        && (one.is_imported, one.standing, one.untold) == (true, Standing::Ran, None)
    {
        if known.is_empty() {
            *known = vec![one.clone()];
            return Tally { added: 1, ..Tally::default() };
        } else if known == new {
            return Tally { unchanged: 1, ..Tally::default() };
        }
    }
    let (new, dropped) = drop_damaged(known, new);
    let (new, mut tally) = (&new[..], Tally { detailed: dropped, ..Tally::default() });
    let (by_agent, before) = (pair(new, metered), pair(new, known));
    let (was_empty, counted) = (known.is_empty(), imported(&resolve(known.clone(), metered)));
    let other_metered = metered.len() - by_agent.iter().flatten().count();
    for ((one, by_agent), before) in new.iter().zip(by_agent).zip(before) {
        let attempts = u64::from(one.attempts()) * u64::from(one.standing == Standing::Ran);
        let one = with_told(one, new);
        if by_agent.or(before).is_some_and(|pair| pair.is_misdated) {
            tally.misdated += attempts;
        }
        let count = match before.map(|pair| (&mut known[pair.other], pair.is_misdated)) {
            Some((old, is_misdated)) => {
                let was = old.clone();
                absorb(old, &one, is_misdated);
                tally.detailed += u64::from(was.is_imported && was.standing != old.standing);
                let is_otherwise = (one.draw.is_some() && one.draw != old.draw)
                    || (one.pue.is_some() && one.pue != old.pue);
                tally.declared_otherwise +=
                    attempts * u64::from(is_otherwise && by_agent.is_none());
                match (was.is_imported == old.is_imported, is_same_but_for_sources(was, old)) {
                    (false, _) => &mut tally.added,
                    (_, false) => &mut tally.detailed,
                    (_, true) => &mut tally.unchanged,
                }
            }
            None => {
                known.push(one);
                &mut tally.added
            }
        };
        match by_agent {
            Some(_) => tally.metered += attempts,
            None => *count += attempts,
        }
    }
    // Runs that a history only sums may be known one by one, and the other way round.
    let after = resolve(known.clone(), metered);
    let known_otherwise = tally.added.saturating_sub(imported(&after).saturating_sub(counted));
    let has_sum = new.iter().any(|one| one.untold.is_some());
    let of_agents = if has_sum { known_otherwise.min(other_metered as u64) } else { 0 };
    tally.added -= known_otherwise;
    tally.metered += of_agents;
    tally.detailed += known_otherwise - of_agents;
    let is_of_use = |one: &Recorded| {
        let may_be_waste = one.outcome != Outcome::Completed || one.is_retried;
        (one.checkpoint.is_some() && may_be_waste) || one.standing == Standing::OffWorkers
    };
    if was_empty && after.unmetered.is_empty() && !known.iter().any(is_of_use) {
        known.clear();
    }
    tally
}

fn imported(resolved: &Resolved) -> u64 {
    let imported = resolved.unmetered.iter().filter(|one| one.is_imported);
    imported.map(|one| u64::from(one.attempts())).sum()
}

/// That one more file gives an attempt is no more detail.
fn is_same_but_for_sources(mut was: Recorded, now: &Recorded) -> bool {
    was.sources.clone_from(&now.sources);
    was == *now
}

fn with_told(one: &Recorded, all: &[Recorded]) -> Recorded {
    let mut whole = one.clone();
    if let Some((untold, end)) = whole.untold.as_mut().zip(whole.end.as_mut()) {
        for told in told(one, all) {
            untold.attempts = untold.attempts.saturating_add(1);
            *end = *end + told.extent().map(|extent| extent.length()).unwrap_or_default();
        }
    }
    whole
}

fn absorb(old: &mut Recorded, new: &Recorded, is_misdated: bool) {
    let is_later_ad = new.untold.map(|it| it.before) > old.untold.map(|it| it.before);
    // An ad's dates are beyond doubt. A log's never replace any, since they may have been billed
    // and a forgotten flag would move them to another month.
    let is_redated = is_misdated && new.user.is_some();
    if is_later_ad || is_redated {
        (old.submitted, old.start, old.end) = (new.submitted, new.start, new.end);
        (old.untold, old.checkpoint) = (new.untold, new.checkpoint);
    }
    if is_redated || !is_misdated {
        old.end = old.end.or(new.end.map(|end| end.max(old.start)));
        old.checkpoint = old.checkpoint.max(new.checkpoint);
    }
    if proof(new) > proof(old) {
        (old.outcome, old.is_certain) = (new.outcome, new.is_certain);
    }
    if new.naming() > old.naming() {
        old.adopt(new);
    }
    for (known, more) in [
        (&mut old.group, &new.group),
        (&mut old.node, &new.node),
        (&mut old.address, &new.address),
        (&mut old.slot, &new.slot),
    ] {
        *known = known.take().or(more.clone());
    }
    old.number = old.number.max(new.number);
    old.rank = old.rank.or(new.rank);
    old.is_retried |= new.is_retried;
    old.cores = old.cores.or(new.cores);
    old.gpus = old.gpus.or(new.gpus);
    old.has_computed_gpus |= new.has_computed_gpus;
    old.cpu = old.cpu.or(new.cpu);
    old.details = std::mem::take(&mut old.details).or(new.details.clone());
    (old.exit, old.hs23) = (old.exit.or(new.exit), old.hs23.or(new.hs23));
    if new.standing == Standing::OffWorkers {
        old.standing = new.standing;
    }
    old.add_sources(new);
    old.is_from_schedd |= new.is_from_schedd;
}

/// How far a record's word on the outcome goes. A hold or a removal begins as an eviction, and a
/// log may end between the two. A startd's history shows an exit where the schedd then held the job.
fn proof(one: &Recorded) -> (bool, bool, bool, u8) {
    let weight = match one.outcome {
        Outcome::Evicted => 0,
        Outcome::Completed => 1,
        _ => 2,
    };
    (one.outcome != Outcome::Running, one.end.is_some(), one.is_certain, weight)
}
