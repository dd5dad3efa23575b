//! A page of the report by job, in any order that the dashboard offers.
//!
//! The jobs are ranked by the brief pieces of their items. Only the page's are then added up in
//! full, and the total comes from the roll-ups.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use roost_core::accounts::{Filter, Grouping, Head, Key, Total, Totals};
use roost_program::Failure;
use roost_program::table::Format;
use roost_store::accounts::{Needed, Snapshot};

use super::columns::{Columns, presented};
use super::query::{By, Query, Selection};
use super::ranking::{Column, Ranking};
use super::tally::total_row;
use crate::context::Report;
use crate::{Context, rows};

/// Up to so many jobs are each looked up, and more are picked from among all the items.
const FEW_JOBS: usize = 200;

pub(super) struct JobsPage<'a> {
    context: &'a Context,
    rows: Range<usize>,
    kept_cells: usize,
    ranking: Ranking,
}

impl<'a> JobsPage<'a> {
    /// `None` unless it is such a page that was asked for.
    pub(super) fn asked(selection: &Selection, context: &'a Context) -> Option<Self> {
        let page = context.page.as_ref()?;
        let ranking = match page.sort.as_deref() {
            Some(sort) => {
                let falling = sort.strip_prefix('-');
                Ranking::new(Column::named(falling.unwrap_or(sort))?, falling.is_some())
            }
            None => Ranking::new(Column::None, false),
        };
        (selection.by == [By::Job] && !selection.wasted && page.search.is_none()).then(|| Self {
            context,
            rows: page.rows.clone(),
            kept_cells: page.kept_cells,
            ranking,
        })
    }

    /// `None` if the whole report is short enough to be kept for its later pages.
    pub(super) fn read(
        mut self,
        snapshot: &Snapshot<'_>,
        query: &Query,
    ) -> Result<Option<Report>, Failure> {
        let (Query { period, filter, .. }, columns) =
            (query, Columns::new(snapshot.pricing(), Format::Csv));
        let row =
            |key: Key, total: &Total| total_row(query, columns, [key, Key::Unknown], total, None);
        let asked = (*period, filter, self.ranking.needed());
        snapshot.each_brief(asked, |head, figures| self.ranking.add(head, figures))?;
        let (page, count) = self.ranking.page(self.rows).map_err(Failure::failed)?;
        let blank = row(Key::Unknown, &Total::default());
        let chosen = Some(self.context.view.columns.len()).filter(|&chosen| chosen > 0);
        if count * chosen.unwrap_or(blank.len()) <= self.kept_cells {
            return Ok(None);
        }

        let mut by_outcome = Totals::new(Grouping::Outcome, *period, snapshot.time_zone().clone());
        snapshot.add_up(&mut by_outcome, filter)?;
        let mut sum = Total::default();
        by_outcome.into_rows().for_each(|(_, total)| sum += total);
        let summed = presented(rows::table(&blank, [row(Key::Unknown, &sum)]), query);

        let totals = totals_of(snapshot, query, &page)?;
        let page = page.iter().filter_map(|key| Some(row(key.clone(), totals.get(key)?)));
        let table = presented(rows::table(&blank, page), query);
        let table = table.with_total(summed.total().unwrap_or_default()).out_of(count);
        self.context.note_page_of(count);
        Ok(Some(Report { table, warnings: columns.warnings(&sum.audit) }))
    }
}

/// The totals of these jobs, and of any others that have their numbers.
fn totals_of(
    snapshot: &Snapshot<'_>,
    Query { period, filter, .. }: &Query,
    jobs: &[Key],
) -> Result<BTreeMap<Key, Total>, Failure> {
    let id = |key: &Key| if let Key::Job(job) = key { Some(job.id) } else { None };
    let (ids, mut filter): (HashSet<_>, Filter) = (jobs.iter().map(id).collect(), filter.clone());
    if ids.len() <= FEW_JOBS && !ids.contains(&None) {
        filter.jobs = ids.iter().copied().flatten().collect();
    }
    let mut totals = BTreeMap::<Key, Total>::new();
    if !ids.is_empty() {
        let is_wanted = |head: &Head<&str>| ids.contains(&head.job);
        snapshot.each_item((*period, &filter, Needed::Total), is_wanted, |item| {
            let key = item.head().key().map_or(Key::Unknown, Key::Job);
            *totals.entry(key).or_default() += item.total_by_job();
        })?;
    }
    Ok(totals)
}
