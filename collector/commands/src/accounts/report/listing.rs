//! The reports by job and by attempt, in a bounded amount of memory however long they are.

use std::cmp::Reverse;

use roost_condor::past::Sorter;
use roost_core::accounts::{Audit, Filter, Grouping, Key, Total, Totals};
use roost_model::{Outcome, Timestamp};
use roost_program::Failure;
use roost_program::table::Format;
use roost_store::accounts::Snapshot;

use super::columns::Columns;
use super::place::StoredJob;
use super::query::Query;
use super::sieve::Sieve;
use super::tally::{attempt_row, each_attempt_row, order, shown, total_row};
use super::waste;
use crate::{Context, Warning, rows};

/// So many attempts are added up by job in memory, before their totals go to be sorted.
const ATTEMPTS_AT_ONCE: usize = 256;

/// The total of some of a job's attempts, with the fields that a stored total leaves out.
type Part = (Total, Option<(Timestamp, Outcome)>, bool);

/// A report that has read the ledger, and has yet to be given.
pub(super) struct Listing<'a> {
    query: Query,
    columns: Columns,
    sieve: Sieve<'a>,
    /// Attempts are read by node, so a job's come apart.
    jobs: Sorter<StoredJob, Part>,
    sum: Audit,
}

impl<'a> Listing<'a> {
    pub(super) fn read(
        snapshot: &Snapshot<'_>,
        query: Query,
        context: &'a Context,
    ) -> Result<Self, Failure> {
        let (columns, none) = (Columns::new(snapshot.pricing(), Format::Csv), Total::default());
        let blank = match query.by.is_empty() {
            true => attempt_row(columns, None, query.period, &none),
            false => total_row(&query, columns, [Key::Unknown, Key::Unknown], &none, None),
        };
        let mut sieve = Sieve::new(context, query.clone(), rows::table(&blank, []))?;
        let (mut jobs, mut sum) = (Sorter::default(), Audit::default());
        if query.by.is_empty() {
            snapshot.each_admitted(query.period, &query.filter, |account| {
                sum += each_attempt_row(&query, columns, &account, |rank, row| {
                    let (job, number, start) = order(&account);
                    let place = (Reverse(rank.picojoules()), StoredJob::of(job), number, start);
                    sieve.add(place, rows::cells(row));
                });
            })?;
        } else {
            jobs = parts_of_jobs(snapshot, &query)?;
        }
        Ok(Self { query, columns, sieve, jobs, sum })
    }

    /// Gives the rows, and returns the warnings about their sum.
    pub(super) fn give(self) -> Result<Vec<Warning>, Failure> {
        let Self { query, columns, mut sieve, jobs, mut sum } = self;
        let mut number = 0_u64;
        let add = |job: StoredJob, parts: Vec<Part>| {
            let mut total = Total::default();
            for (part, latest, is_clipped) in parts {
                total += Total { latest, is_clipped, ..part };
            }
            if query.wasted && !waste::has_waste(&total) {
                return;
            }
            sum += shown(&query, &total);
            // They come in order, so a number stands for the job.
            number += 1;
            let rank = if query.wasted { waste::rank(&total).picojoules() } else { 0 };
            let place = (Reverse(rank), StoredJob::Unknown, Some(number), Timestamp::MIN);
            let row = total_row(&query, columns, [job.key(), Key::Unknown], &total, None);
            sieve.add(place, rows::cells(row));
        };
        jobs.finish(add).map_err(Failure::failed)?;
        sieve.give()?;
        Ok(columns.warnings(&sum))
    }
}

fn parts_of_jobs(
    snapshot: &Snapshot<'_>,
    query: &Query,
) -> Result<Sorter<StoredJob, Part>, Failure> {
    let mut empty = Totals::new(Grouping::Job, query.period, snapshot.time_zone().clone());
    empty.narrow(&query.filter, &Filter::default());
    let (mut jobs, mut totals, mut count) = (Sorter::default(), empty.clone(), 0);
    let mut store = |totals: Totals| {
        for (key, total) in totals.into_rows() {
            jobs.push(StoredJob::of(key), &(total, total.latest, total.is_clipped));
        }
    };
    snapshot.each_admitted(query.period, &query.filter, |account| {
        totals.add(&account);
        count += 1;
        if count == ATTEMPTS_AT_ONCE {
            count = 0;
            store(std::mem::replace(&mut totals, empty.clone()));
        }
    })?;
    store(totals);
    Ok(jobs)
}
