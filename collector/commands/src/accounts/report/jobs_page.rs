//! An early page of the jobs by their energy, which is what the dashboard asks for.
//!
//! Every attempt is read for its energy alone. Only the page's jobs are then added up in full, and
//! the total comes from the roll-ups.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use roost_condor::past::Sorter;
use roost_core::accounts::{Filter, Grouping, Key, Total, Totals};
use roost_model::FacilityEnergy;
use roost_program::Failure;
use roost_program::table::{Cell, Format, SortKey};
use roost_store::accounts::Snapshot;

use super::columns::{Columns, presented};
use super::place::StoredJob;
use super::query::{By, Query, Selection};
use super::sieve::EARLY_ROWS;
use super::tally::total_row;
use crate::context::Report;
use crate::{Context, rows};

/// Each of the page's jobs takes queries of its own.
const MOST_ROWS: usize = 200;

pub(super) struct JobsPage<'a> {
    context: &'a Context,
    rows: Range<usize>,
}

impl<'a> JobsPage<'a> {
    /// `None` unless it is such a page that was asked for.
    pub(super) fn asked(selection: &Selection, context: &'a Context) -> Option<Self> {
        let page = context.page.as_ref()?;
        let is_by_energy = selection.by == [By::Job]
            && !selection.wasted
            && page.sort.as_deref() == Some("-facility_joules")
            && page.search.is_none();
        let is_early = page.rows.end <= EARLY_ROWS && page.rows.len() <= MOST_ROWS;
        (is_by_energy && is_early && page.kept_cells == 0)
            .then(|| Self { context, rows: page.rows.clone() })
    }

    pub(super) fn read(self, snapshot: &Snapshot<'_>, query: &Query) -> Result<Report, Failure> {
        let empty = |by| Totals::new(by, query.period, snapshot.time_zone().clone());
        let (mut totals, mut by_outcome) = (empty(Grouping::Job), empty(Grouping::Outcome));
        totals.narrow(&query.filter, &Filter::default());
        let (page, count) = self.rank(snapshot, query, &mut totals)?;
        let jobs = page.iter().filter_map(|key| match key {
            Key::Job(job) => Some(job.id),
            _ => None,
        });
        let filter = Filter { jobs: jobs.collect(), ..query.filter.clone() };
        if !filter.jobs.is_empty() {
            snapshot.each_admitted(query.period, &filter, |account| {
                if account.job().is_some() {
                    totals.add(&account);
                }
            })?;
        }
        snapshot.add_up(&mut by_outcome, &query.filter)?;
        let mut sum = Total::default();
        by_outcome.into_rows().for_each(|(_, total)| sum += total);

        let columns = Columns::new(snapshot.pricing(), Format::Csv);
        let row =
            |key: Key, total: &Total| total_row(query, columns, [key, Key::Unknown], total, None);
        let all = row(Key::Unknown, &sum);
        let summed = presented(rows::table(&all, (count > 0).then(|| all.clone())), query);
        let totals: BTreeMap<Key, Total> = totals.into_rows().collect();
        let page = page.iter().filter_map(|key| Some(row(key.clone(), totals.get(key)?)));
        let table = presented(rows::table(&all, page), query);
        let table = table.with_total(summed.total().unwrap_or_default()).out_of(count);
        self.context.note_page_of(count);
        Ok(Report { table, warnings: columns.warnings(&sum.audit) })
    }

    /// The page's jobs, and how many there are in all. It adds the attempts of no known job to
    /// `unknown`, since no filter could find them again.
    fn rank(
        &self,
        snapshot: &Snapshot<'_>,
        Query { period, filter, .. }: &Query,
        unknown: &mut Totals,
    ) -> Result<(Vec<Key>, usize), Failure> {
        let mut picojoules = Sorter::<StoredJob, Option<u128>>::default();
        snapshot.each_admitted(*period, filter, |account| {
            if !filter.admits(&account) {
                return;
            }
            for window in filter.windows(&account.node, *period) {
                if let Some(audit) = account.audit(window) {
                    let job = StoredJob::of(account.job().map_or(Key::Unknown, Key::Job));
                    picojoules.push(job, &audit.quality.map(|_| audit.facility.picojoules()));
                }
            }
            if account.job().is_none() {
                unknown.add(&account);
            }
        })?;
        let (mut first, mut count) = (BinaryHeap::<(SortKey, StoredJob)>::new(), 0_usize);
        let add = |job: StoredJob, parts: Vec<Option<u128>>| {
            let sum = parts.into_iter().flatten().reduce(|sum, part| sum + part);
            let joules = sum.map(|sum| FacilityEnergy::from_picojoules(sum).joules());
            let rank = (Cell::from(joules).sort_key(true), job);
            count += 1;
            if first.len() < self.rows.end {
                first.push(rank);
            } else if let Some(mut last) = first.peek_mut().filter(|last| rank < **last) {
                *last = rank;
            }
        };
        picojoules.finish(add).map_err(Failure::failed)?;
        let page = first.into_sorted_vec().into_iter().skip(self.rows.start);
        Ok((page.map(|(_, job)| job.key()).collect(), count))
    }
}
