//! Which files gave an imported attempt, so that removing one leaves what the others gave.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use super::recorded::{FileId, Source, pair};
use super::{Draw, Recorded, Standing};

impl Recorded {
    /// Whether an older ledger's import gave it. Those kept no names of files and knew of no GPUs.
    pub(crate) fn is_untracked(&self) -> bool {
        self.is_imported && self.sources.is_empty()
    }

    /// Notes that `new`'s files give it too. The first import's figures stand.
    pub(super) fn add_sources(&mut self, new: &Self) {
        if !new.is_imported {
            return;
        }
        if self.is_untracked() && !new.is_untracked() {
            return self.take_over(new);
        }
        for source in &new.sources {
            match self.sources.iter_mut().find(|known| known.file == source.file) {
                Some(known) => {
                    known.draw = Draw::merged(known.draw, source.draw);
                    known.pue = known.pue.or(source.pue);
                }
                None => self.sources.push(*source),
            }
        }
        self.draw = Draw::merged(self.draw, new.draw);
        self.pue = self.pue.or(new.pue);
        self.is_imported = true;
    }

    /// Repeating an untracked import with the same watts charges it as a new one would be.
    fn take_over(&mut self, new: &Self) {
        let watts = |one: &Self| one.draw.map(|draw| draw.watts);
        let is_repeat = self.draw.is_none() || watts(self) == watts(new);
        if !is_repeat && new.standing == Standing::Ran {
            self.pue = self.pue.or(new.pue);
            return;
        }
        let cores = self.draw.and_then(|old| old.cores);
        let draw = new.draw.map(|draw| Draw { cores: draw.cores.or(cores), ..draw });
        let pue = self.pue.or(new.pue);
        self.sources = new.sources.iter().map(|source| Source { draw, pue, ..*source }).collect();
        (self.draw, self.pue, self.cores) = (draw, pue, new.cores.or(self.cores));
        if new.is_certain && new.end.is_some() {
            self.outcome = new.outcome;
        }
    }
}

/// Whose word is taken back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Removal {
    Files(BTreeSet<FileId>),
    /// That of every file which gave the attempts.
    All,
}

/// What removing an import took out of the ledger, and what it left.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Withdrawn {
    pub removed: u64,
    /// The attempts that stay, and the other files that gave them.
    pub kept: u64,
    pub kept_by: BTreeSet<FileId>,
}

impl AddAssign for Withdrawn {
    fn add_assign(&mut self, more: Self) {
        self.removed += more.removed;
        self.kept += more.kept;
        self.kept_by.extend(more.kept_by);
    }
}

/// Undoes the import of `unwanted`. All have one job number.
pub fn withdraw(known: &mut Vec<Recorded>, unwanted: &[Recorded], removal: &Removal) -> Withdrawn {
    let (unwanted, removed) = drop_damaged(known, unwanted);
    let mut done = Withdrawn { removed, ..Withdrawn::default() };
    for (one, pair) in unwanted.iter().zip(pair(&unwanted, known)) {
        let old = pair.map(|pair| &mut known[pair.other]);
        let Some(old) = old.filter(|old| old.is_imported) else { continue };
        let attempts = u64::from(one.attempts()) * u64::from(old.standing == Standing::Ran);
        let before = old.sources.len();
        match removal {
            Removal::Files(files) => old.sources.retain(|source| !files.contains(&source.file)),
            Removal::All => old.sources.clear(),
        }
        if old.sources.is_empty() {
            done.removed += attempts;
            (old.is_imported, old.draw, old.pue) = (false, None, None);
            continue;
        }
        done.kept += attempts;
        done.kept_by.extend(old.sources.iter().filter(|_| attempts > 0).map(|source| source.file));
        if old.sources.len() < before {
            old.draw = old.sources.iter().map(|source| source.draw).fold(None, Draw::merged);
            old.pue = old.sources.iter().find_map(|source| source.pue);
        }
    }
    known.retain(|old| old.is_imported || old.is_from_schedd);
    done
}

/// Gives the sound ones of `new`. If one is damaged, takes out of `known` the attempts that an
/// untracked import made of such a record, and counts those.
pub(super) fn drop_damaged(known: &mut Vec<Recorded>, new: &[Recorded]) -> (Vec<Recorded>, u64) {
    let sound: Vec<Recorded> =
        new.iter().filter(|one| one.standing != Standing::Damaged).cloned().collect();
    let before = known.len();
    if sound.len() < new.len() {
        let is_sound = |old: &Recorded| old.run().is_plausible() && old.end != Some(old.start);
        known.retain(|old| !old.is_untracked() || is_sound(old));
    }
    (sound, (before - known.len()) as u64)
}
