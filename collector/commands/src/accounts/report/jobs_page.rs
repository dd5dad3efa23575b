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
use super::query::Query;
use super::ranking::{Column, Ranking};
use super::tally::total_row;
use crate::context::Report;
use crate::{Context, PageWanted, rows};

/// Up to so many jobs are each looked up, and more are picked from among all the items.
const FEW_JOBS: usize = 200;

pub(super) struct JobsPage<'a> {
    context: &'a Context,
    rows: Range<usize>,
    kept_cells: usize,
    ranking: Ranking,
}

impl<'a> JobsPage<'a> {
    /// `None` unless it is such a page that was asked for, over the API or with `--limit`.
    pub(super) fn asked(
        snapshot: &Snapshot<'_>,
        query: &Query,
        context: &'a Context,
    ) -> Result<Option<Self>, Failure> {
        if query.by != [Grouping::Job] || query.wasted {
            return Ok(None);
        }
        let view = &context.view;
        // Its total is exact, and so may differ in the last places from the sum of all rows.
        let shows_last_places =
            context.format == Format::Table && (view.wide || !view.columns.is_empty());
        let is_whole = |all: &PageWanted| all.rows.start == 0 && all.search.is_none();
        let (rows, kept_cells, column, is_falling) = match (&context.page, view.limit) {
            (Some(PageWanted { rows, sort, search: None, kept_cells }), _) => {
                let falling = sort.as_deref().and_then(|sort| sort.strip_prefix('-'));
                (rows.clone(), *kept_cells, falling.or(sort.as_deref()), Some(falling.is_some()))
            }
            (None, Some(limit)) if !shows_last_places && context.download.iter().all(is_whole) => {
                let (columns, keys) =
                    (Columns::new(snapshot.pricing(), Format::Csv), [Key::Unknown, Key::Unknown]);
                let blank = total_row(query, columns, keys, &Total::default(), None);
                let at = view.sorted_column(&presented(rows::table(&blank, []), query))?;
                (0..limit as usize, 0, at.map(|at| blank[at].0), None)
            }
            _ => return Ok(None),
        };
        Ok(column.map_or(Some(Column::None), Column::named).map(|column| {
            let ranking = Ranking::new(column, is_falling.unwrap_or(!column.is_text()));
            Self { context, rows, kept_cells, ranking }
        }))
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
