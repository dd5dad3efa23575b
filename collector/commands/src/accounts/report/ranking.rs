//! Finds the jobs of one page from the brief pieces of their items, at 48 bytes for each.

use std::collections::HashMap;
use std::ops::Range;

use roost_condor::past::{Sorter, SpillError};
use roost_core::accounts::past::known;
use roost_core::accounts::{Figures, Head, JobKey, Key};
use roost_model::{FacilityEnergy, JobId, Outcome, Quality, Timestamp};
use roost_store::accounts::Needed;
use roost_terms::Cost;

/// Any more than these 72 MB go through a temporary file.
const MOST_ENTRIES: usize = 1_500_000;
/// In place of a schedd's number, for the attempts of no known job.
const UNKNOWN: u32 = u32::MAX;

/// The flags of an entry, which say whether its value is known.
const IS_KNOWN: u8 = 1;
const HAS_WASTE: u8 = 2;
const IS_WASTE_KNOWN: u8 = 4;

/// A column that jobs can be ranked by. Each must give the order that its cells have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    None,
    Schedd,
    User,
    Outcome,
    Quality,
    Attempts,
    Seconds,
    Facility,
    Wasted,
    Cost,
    Carbon,
}

impl Column {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "schedd" => Self::Schedd,
            "user" => Self::User,
            "outcome" => Self::Outcome,
            "quality" => Self::Quality,
            "attempts" => Self::Attempts,
            "seconds" => Self::Seconds,
            "facility_joules" | "facility_kwh" => Self::Facility,
            "wasted_facility_joules" => Self::Wasted,
            "cost" => Self::Cost,
            "co2e_kg" => Self::Carbon,
            _ => return None,
        })
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Schedd | Self::User | Self::Outcome | Self::Quality)
    }

    /// What an item adds to its job's value, unless that is unknown.
    fn term(self, head: &Head<&str>, figures: &Figures) -> Option<i128> {
        let energy = |it: FacilityEnergy| figures.quality.map(|_| it.picojoules().cast_signed());
        match self {
            Self::None | Self::Schedd | Self::User => Some(0),
            Self::Outcome => {
                Some(i128::from(head.start.micros()) << 8 | head.labels.outcome as i128)
            }
            Self::Quality => figures.quality.map(|quality| quality as i128),
            Self::Attempts => Some(figures.attempts.into()),
            Self::Seconds => Some(figures.seconds.as_micros().cast_signed()),
            Self::Facility => energy(figures.facility),
            Self::Wasted => energy(figures.wasted),
            Self::Cost => figures.cost.map(|cost| cost.to_count()),
            Self::Carbon => figures.carbon.map(|carbon| carbon.to_count()),
        }
    }

    fn join(self, entry: &mut Entry, value: i128, flags: u8) {
        entry.flags |= flags;
        entry.value = match self {
            Self::Outcome | Self::Quality => entry.value.max(value),
            _ => entry.value.saturating_add(value),
        };
    }

    /// A number that rises with the job's cell, unless that is unknown. `names` are in order.
    fn rank(self, entry: &Entry, names: &[String]) -> Option<i128> {
        let Entry { job: Job { schedd, user, .. }, value, flags } = *entry;
        let is_waste = self == Self::Wasted && flags & HAS_WASTE != 0;
        if flags & if is_waste { IS_WASTE_KNOWN } else { IS_KNOWN } == 0 {
            return None;
        }
        let name = |at: u32| {
            (schedd != UNKNOWN && known(&names[at as usize]).is_some()).then_some(i128::from(at))
        };
        let among = |all: &[&str], at: i128| {
            all.iter().filter(|&&other| other < all[at as usize]).count() as i128
        };
        match self {
            Self::None | Self::Attempts | Self::Seconds => Some(value),
            Self::Schedd => name(schedd),
            Self::User => name(user),
            Self::Outcome => Some(among(&Outcome::ALL.map(Outcome::name), value & 255)),
            Self::Quality => Some(among(&Quality::ALL.map(Quality::name), value)),
            Self::Facility | Self::Wasted => {
                let energy = FacilityEnergy::from_picojoules(value.cast_unsigned());
                Some(energy.joules().to_bits().into())
            }
            Self::Cost | Self::Carbon => Some(Cost::from_count(value).rounded(Cost::PLACES)),
        }
    }
}

/// A [`JobKey`] with numbers for its names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
struct Job {
    schedd: u32,
    id: JobId,
    /// In microseconds, or the least of all if it is unknown.
    submitted: i64,
    user: u32,
}

struct Entry {
    job: Job,
    value: i128,
    flags: u8,
}

/// Takes items in any order.
pub(super) struct Ranking {
    column: Column,
    is_falling: bool,
    /// Schedds and users, numbered as they came.
    names: HashMap<String, u32>,
    last_schedd: (String, u32),
    entries: Vec<Entry>,
    most_entries: usize,
    spilled: Option<Sorter<Job, (i128, u8)>>,
}

impl Ranking {
    pub(super) fn new(column: Column, is_falling: bool) -> Self {
        let (names, last_schedd) = (HashMap::from([(String::new(), 0)]), (String::new(), 0));
        let (entries, most_entries) = (Vec::new(), MOST_ENTRIES);
        Self { column, is_falling, names, last_schedd, entries, most_entries, spilled: None }
    }

    /// How much of each item it must be given.
    pub(super) fn needed(&self) -> Needed {
        match self.column {
            Column::Cost | Column::Carbon => Needed::Amounts,
            _ => Needed::Brief,
        }
    }

    fn number(&mut self, name: &str) -> u32 {
        self.names.get(name).copied().unwrap_or_else(|| {
            let next = self.names.len() as u32;
            *self.names.entry(name.to_owned()).or_insert(next)
        })
    }

    pub(super) fn add(&mut self, head: &Head<&str>, figures: &Figures) {
        let job = match (head.job, head.labels.schedd, head.labels.user) {
            (Some(id), Some(schedd), Some(user)) => {
                if self.last_schedd.0 != schedd {
                    let number = self.number(schedd);
                    self.last_schedd.0.replace_range(.., schedd);
                    self.last_schedd.1 = number;
                }
                let submitted = head.submitted.map_or(i64::MIN, Timestamp::micros);
                Job { schedd: self.last_schedd.1, id, submitted, user: self.number(user) }
            }
            _ => Job { schedd: UNKNOWN, id: JobId { cluster: 0, proc: 0 }, submitted: 0, user: 0 },
        };
        let term = self.column.term(head, figures);
        let flags = (u8::from(term.is_some()) * IS_KNOWN)
            | (u8::from(figures.has_waste) * HAS_WASTE)
            | (u8::from(figures.is_waste_known) * IS_WASTE_KNOWN);
        self.entries.push(Entry { job, value: term.unwrap_or(0), flags });
        if self.entries.len() == self.most_entries {
            let sorter = self.spilled.get_or_insert_default();
            self.entries.drain(..).for_each(|one| sorter.push(one.job, &(one.value, one.flags)));
        }
    }

    /// The jobs in these `rows`, and how many there are in all.
    pub(super) fn page(self, rows: Range<usize>) -> Result<(Vec<Key>, usize), SpillError> {
        let Self { column, is_falling, names, mut entries, spilled, .. } = self;
        let mut names = Vec::from_iter(names);
        names.sort_unstable();
        let mut places = vec![0; names.len()];
        names.iter().zip(0..).for_each(|((_, number), place)| places[*number as usize] = place);
        let names: Vec<String> = names.into_iter().map(|(name, _)| name).collect();
        // From here on, entries are in the page's order by their values and then their jobs.
        let settle = |entry: &mut Entry| {
            if entry.job.schedd != UNKNOWN {
                entry.job.schedd = places[entry.job.schedd as usize];
                entry.job.user = places[entry.job.user as usize];
            }
            let rank = column.rank(entry, &names);
            entry.value = rank.map_or(i128::MAX, |rank| if is_falling { -rank } else { rank });
        };
        let mut count = 0;
        if let Some(mut sorter) = spilled {
            entries.drain(..).for_each(|one| sorter.push(one.job, &(one.value, one.flags)));
            sorter.finish(|job, parts| {
                let mut entry = Entry { job, value: parts[0].0, flags: parts[0].1 };
                parts[1..].iter().for_each(|&(value, flags)| column.join(&mut entry, value, flags));
                settle(&mut entry);
                entries.push(entry);
                count += 1;
                if entries.len() / 2 > rows.end {
                    keep_first(&mut entries, rows.end);
                }
            })?;
        } else {
            entries.sort_unstable_by_key(|Entry { job, .. }| {
                (u64::from(job.id.cluster) << 32 | u64::from(job.id.proc), *job)
            });
            entries.dedup_by(|next, entry| {
                let is_same = next.job == entry.job;
                if is_same {
                    column.join(entry, next.value, next.flags);
                }
                is_same
            });
            entries.iter_mut().for_each(settle);
            count = entries.len();
        }
        keep_first(&mut entries, rows.end);
        if rows.start >= entries.len() {
            return Ok((Vec::new(), count));
        }
        entries.select_nth_unstable_by_key(rows.start, order);
        let page = &mut entries[rows.start..];
        page.sort_unstable_by_key(order);
        let key = |&Entry { job, .. }: &Entry| match job.schedd {
            UNKNOWN => Key::Unknown,
            schedd => Key::Job(JobKey {
                schedd: names[schedd as usize].clone(),
                id: job.id,
                submitted: (job.submitted > i64::MIN)
                    .then(|| Timestamp::from_micros(job.submitted)),
                user: names[job.user as usize].clone(),
            }),
        };
        Ok((page.iter().map(key).collect(), count))
    }
}

fn order(entry: &Entry) -> (i128, Job) {
    (entry.value, entry.job)
}

fn keep_first(entries: &mut Vec<Entry>, count: usize) {
    if entries.len() > count {
        entries.select_nth_unstable_by_key(count, order);
        entries.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use roost_core::accounts::Labels;

    use super::*;

    #[test]
    fn a_page_is_the_same_through_a_temporary_file() {
        let page = |most_entries, rows| {
            let mut ranking = Ranking { most_entries, ..Ranking::new(Column::Attempts, true) };
            for n in 0..500_u32 {
                let (user, schedd) = (Some(["bo", "al"][n as usize % 2]), Some("s"));
                let (group, project, group_user, outcome) = (None, None, None, Outcome::Held);
                let labels = Labels { user, group, schedd, outcome, project, group_user };
                let job = (n > 0).then_some(JobId { cluster: n % 45, proc: 0 });
                let head = Head { labels, node: "w", job, submitted: None, start: Timestamp::MIN };
                ranking.add(&head, &Figures { attempts: 1, ..Figures::default() });
            }
            ranking.page(rows).unwrap()
        };
        let (user, id) = ("al".to_owned(), JobId { cluster: 1, proc: 0 });
        let first = Key::Job(JobKey { schedd: "s".into(), id, submitted: None, user });
        assert_eq!(page(7, 1..2), (vec![first], 91));
        assert_eq!(page(7, 90..99), (vec![Key::Unknown], 91));
        for rows in [0..10, 40..60, 0..200, 95..99] {
            assert_eq!(page(7, rows.clone()), page(MOST_ENTRIES, rows));
        }
    }
}
