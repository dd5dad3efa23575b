//! The reports by job and by attempt, in a bounded amount of memory however long they are.

use std::sync::Arc;

use roost_condor::past::{Sorter, SpillError};
use roost_core::accounts::{Audit, Item, Key, Total};
use roost_model::{FacilityEnergy, JobId, Timestamp};
use roost_program::Failure;
use roost_program::table::Format;
use roost_store::accounts::{Needed, Snapshot};

use super::columns::Columns;
use super::query::Query;
use super::sieve::{Sieve, Visitor};
use super::tally::{attempt_rank, attempt_row, each_attempt_item, shown, total_row};
use super::waste;
use crate::{Context, Warning, rows};

/// A job's schedd and number. The attempts of no known job come last, by their starts.
type Place = Result<(Arc<str>, JobId), Timestamp>;

/// A report that has read the ledger, and has yet to be given.
pub(super) struct Listing<'a> {
    query: Query,
    columns: Columns,
    sieve: Sieve<'a>,
    items: Sorter<Place, Item>,
}

impl<'a> Listing<'a> {
    pub(super) fn read(
        snapshot: &Snapshot<'_>,
        query: Query,
        context: &'a Context,
    ) -> Result<Self, Failure> {
        let columns = Columns::new(snapshot.pricing(), Format::Csv);
        let (blank, needed) = match query.by.is_empty() {
            true => (attempt_row(columns, None), Needed::Facts),
            false => {
                let keys = [Key::Unknown, Key::Unknown];
                (total_row(&query, columns, keys, &Total::default(), None), Needed::Total)
            }
        };
        let sieve = Sieve::new(context, query.clone(), rows::table(&blank, []))?;
        let mut items = Sorter::default();
        let mut add = |mut item: Item| {
            item.facts.take_if(|_| needed != Needed::Facts);
            let job = item.head.labels.schedd.clone().zip(item.head.job);
            items.push(job.ok_or(item.head.start), &item);
        };
        if query.wasted && query.by.is_empty() {
            // Its rows are cut at their checkpoints, which stored items are not.
            snapshot.each_admitted(query.period, &query.filter, |account| {
                each_attempt_item(&query, &account, &mut add);
            })?;
        } else {
            snapshot.each_item((query.period, &query.filter, needed), |_| true, add)?;
        }
        Ok(Self { query, columns, sieve, items })
    }

    /// Gives the rows, and returns the warnings about their sum.
    pub(super) fn give(self) -> Result<Vec<Warning>, Failure> {
        let (Self { query, columns, sieve, items }, mut sum) = (self, Audit::default());
        sieve.give(|visit| match query.by.is_empty() {
            true => each_attempt(items, |item| {
                sum += item.total.audit;
                visit(attempt_rank(&query, item), attempt_row(columns, Some(item)));
            }),
            false => each_job(items, |key, total| {
                sum += give_job((&query, columns), key, total, visit);
            }),
        })?;
        Ok(columns.warnings(&sum))
    }
}

/// Gives the job's row if the report has one, and says what that adds to the report's sum.
fn give_job(
    (query, columns): (&Query, Columns),
    key: Key,
    total: &Total,
    visit: Visitor<'_>,
) -> Audit {
    if query.wasted && !waste::has_waste(total) {
        return Audit::default();
    }
    let rank = if query.wasted { waste::rank(total) } else { FacilityEnergy::ZERO };
    visit(rank, total_row(query, columns, [key, Key::Unknown], total, None));
    shown(query, total)
}

/// What tells apart the jobs of one place, in the order of their keys.
fn job(item: &Item) -> (Option<Timestamp>, Option<&str>) {
    (item.head.submitted, item.head.labels.user.as_deref())
}

fn each_job(
    items: Sorter<Place, Item>,
    mut visit: impl FnMut(Key, &Total),
) -> Result<(), SpillError> {
    let mut unknown = None::<Total>;
    items.finish(|_, mut items| {
        items.sort_by(|a, b| job(a).cmp(&job(b)));
        for items in items.chunk_by(|a, b| job(a) == job(b)) {
            let mut total = items[0].total_by_job();
            items[1..].iter().for_each(|item| total += item.total_by_job());
            match items[0].head().key() {
                Some(key) => visit(Key::Job(key), &total),
                None => *unknown.get_or_insert_default() += total,
            }
        }
    })?;
    unknown.inspect(|total| visit(Key::Unknown, total));
    Ok(())
}

/// Puts together the days of each attempt.
fn each_attempt(
    items: Sorter<Place, Item>,
    mut visit: impl FnMut(&Item),
) -> Result<(), SpillError> {
    fn attempt(item: &Item) -> impl Ord {
        let number = item.facts.as_ref().and_then(|facts| facts.number);
        (job(item), number, item.head.start, &item.head.node)
    }
    let mut alike = Vec::<Item>::new();
    items.finish(|_, mut items| {
        if let [item] = &items[..] {
            return visit(item);
        }
        items.sort_by(|a, b| (attempt(a), a.since).cmp(&(attempt(b), b.since)));
        for item in items {
            if alike.last().is_some_and(|last| attempt(last) != attempt(&item)) {
                alike.drain(..).for_each(|item| visit(&item));
            }
            if !alike.iter_mut().any(|earlier| earlier.absorb(&item)) {
                alike.push(item);
            }
        }
        alike.drain(..).for_each(|item| visit(&item));
    })
}
