//! Replaces a table of cost centres from one day on, and keeps what it said of the days before.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;

use super::{Assignment, Shares, Subject};

/// From the first date up to the second. [`Date::MIN`] and [`Date::MAX`] are open ends.
type Stretch<'a> = (Date, Date, &'a Shares);

impl Assignment {
    /// A table that charges as `old` before `day`, and as `new` from it. The rows of a user or
    /// group on whose past the two agree are `new`'s own.
    pub fn spliced(old: &[Self], new: &[Self], day: Date) -> Vec<Self> {
        let mut subjects = BTreeMap::<Subject, [Vec<&Self>; 2]>::new();
        for (side, table) in [old, new].into_iter().enumerate() {
            table.iter().for_each(|row| subjects.entry(row.subject()).or_default()[side].push(row));
        }
        let (mut dated, mut differing) = (Vec::new(), BTreeSet::new());
        for (subject, [old, new]) in &subjects {
            let mut kept = stretches(old, Date::MIN, day);
            if kept == stretches(new, Date::MIN, day) {
                continue;
            }
            stretches(new, day, Date::MAX).into_iter().for_each(|next| extend(&mut kept, next));
            let named = new.iter().chain(old).next().expect("a row gave the subject");
            dated.extend(kept.into_iter().map(|(first, until, payers)| Self {
                first_day: Some(first).filter(|&first| first != Date::MIN),
                last_day: until.yesterday().ok().filter(|_| until != Date::MAX),
                payers: payers.clone(),
                ..Self::clone(named)
            }));
            differing.insert(subject);
        }
        new.iter().filter(|row| !differing.contains(&row.subject())).cloned().chain(dated).collect()
    }

    fn days(&self) -> (Date, Date) {
        let until = self.last_day.and_then(|last| last.tomorrow().ok());
        (self.first_day.unwrap_or(Date::MIN), until.unwrap_or(Date::MAX))
    }
}

/// Who pays by one subject's `rows` from `since` up to `until`, in order and with no overlap.
fn stretches<'a>(rows: &[&'a Assignment], since: Date, until: Date) -> Vec<Stretch<'a>> {
    let edges = rows.iter().flat_map(|row| <[Date; 2]>::from(row.days()));
    let edges = Vec::from_iter(BTreeSet::from_iter(edges.map(|edge| edge.clamp(since, until))));
    let mut all = Vec::new();
    for pair in edges.windows(2) {
        let holding = rows.iter().filter(|row| (row.days().0..row.days().1).contains(&pair[0]));
        if let Some(&row) = holding.max_by_key(|row| row.first_day) {
            extend(&mut all, (pair[0], pair[1], &row.payers));
        }
    }
    all
}

fn extend<'a>(all: &mut Vec<Stretch<'a>>, next: Stretch<'a>) {
    match all.last_mut() {
        Some(last) if (last.1, last.2) == (next.0, next.2) => last.1 = next.1,
        _ => all.push(next),
    }
}
