//! Takes a report's rows one by one, and gives those that were asked for without holding the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use roost_condor::past::{Sorter, SpillError};
use roost_model::FacilityEnergy;
use roost_program::Failure;
use roost_program::table::{Cell, Format, SortKey, Table, has_words};

use super::columns::presented;
use super::query::Query;
use crate::rows::{self, Row};
use crate::{Context, PageWanted};

/// Up to this row a page is found in memory. For a later one, all rows are sorted in a file.
const EARLY_ROWS: usize = 20_000;
/// So many rows wait to be added to the total.
const SUMMED_AT_ONCE: usize = 512;

/// By a column, then by wasted picojoules, then as they came.
type Rank = (SortKey, Reverse<u128>, usize);

/// Takes each row in order of job, with the waste that puts it before others.
pub(super) type Visitor<'a> = &'a mut dyn FnMut(FacilityEnergy, Row);

pub(super) struct Sieve<'a> {
    context: &'a Context,
    query: Query,
    page: PageWanted,
    /// With every column, and with the chosen ones.
    blank: Table,
    narrow: Table,
    chosen: Vec<usize>,
    /// The column, and whether it falls. On the command line, all do but those of text.
    sort: Option<(usize, Option<bool>)>,
    count: usize,
    /// Those of the rows so far that come before the page's end.
    first: BinaryHeap<Rank>,
    /// Rows that are printed are sorted as their text, and all others as their cells.
    records: Sorter<Rank, String>,
    cells: Sorter<Rank, Vec<Cell>>,
    /// The total of the earlier rows, and then those that it has yet to count.
    summed: Table,
    text: String,
}

/// Whether the rows are printed or downloaded as CSV or JSON, which have no total.
fn is_streamed(context: &Context) -> bool {
    (context.remote.is_none() || context.download.is_some()) && context.format != Format::Table
}

impl<'a> Sieve<'a> {
    /// Whether the answer can be given without holding all of its rows.
    pub(super) fn serves(context: &Context) -> bool {
        is_streamed(context) || context.page.is_some() || context.view.limit.is_some()
    }

    /// `blank` has the columns, and no rows.
    pub(super) fn new(context: &'a Context, query: Query, blank: Table) -> Result<Self, Failure> {
        let (view, shown) = (&context.view, presented(blank.clone(), &query));
        let limit = view.limit.map_or(usize::MAX, |limit| limit as usize);
        let page = context.page.as_ref().or(context.download.as_ref()).cloned();
        let mut page = page.unwrap_or(PageWanted { rows: 0..limit, ..PageWanted::default() });
        page.rows.end = page.rows.end.min(limit);
        let sort = match &page.sort {
            Some(sort) => (blank.position(sort.strip_prefix('-').unwrap_or(sort)))
                .map(|at| (at, Some(sort.starts_with('-')))),
            None => view.sorted_column(&shown)?.map(|at| (at, None)),
        };
        let chosen = view.chosen_columns(&shown)?;
        let narrow = Table::new(chosen.iter().map(|&at| blank.columns()[at]).collect::<Vec<_>>());
        Ok(Self {
            summed: blank.clone(),
            context,
            query,
            page,
            blank,
            narrow,
            chosen,
            sort,
            count: 0,
            first: BinaryHeap::new(),
            records: Sorter::default(),
            cells: Sorter::default(),
            text: String::new(),
        })
    }

    fn is_found(&self, row: &Row) -> bool {
        let chosen = self.chosen.iter().map(|&at| &row[at].1);
        self.page.search.as_deref().is_none_or(|words| has_words(chosen, words))
    }

    fn add(&mut self, waste: FacilityEnergy, row: Row) {
        if !self.is_found(&row) {
            return;
        }
        let row = rows::cells(row);
        self.count += 1;
        let key = self.sort.map(|(at, is_falling)| {
            row[at].sort_key(is_falling.unwrap_or(!matches!(row[at], Cell::Text(_))))
        });
        let rank = (key.unwrap_or_default(), Reverse(waste.picojoules()), self.count);
        let is_wanted = self.may_be_on_page(&rank) || self.is_kept_whole();
        if is_streamed(self.context) {
            if is_wanted {
                let chosen = self.chosen.iter().map(|&at| &row[at]);
                self.narrow.record(self.context.format, chosen, &mut self.text);
                self.records.push(rank, &self.text);
            }
            return;
        }
        if is_wanted {
            self.cells.push(rank, &row);
        }
        self.summed.push(row);
        if self.summed.rows().len() == SUMMED_AT_ONCE {
            let total = self.take_total();
            self.summed.push(total);
        }
    }

    fn is_kept_whole(&self) -> bool {
        self.count * self.chosen.len() <= self.page.kept_cells
    }

    fn may_be_on_page(&mut self, rank: &Rank) -> bool {
        let end = self.page.rows.end;
        if end > EARLY_ROWS {
            return true;
        }
        if self.first.len() == end {
            if self.first.peek().is_none_or(|last| rank >= last) {
                return false;
            }
            self.first.pop();
        }
        self.first.push(rank.clone());
        true
    }

    fn take_total(&mut self) -> Vec<Cell> {
        let rows = std::mem::replace(&mut self.summed, self.blank.clone());
        presented(rows, &self.query).total().unwrap_or_default().to_vec()
    }

    /// Gives those that were asked for among the rows that `each` visits.
    pub(super) fn give(
        mut self,
        each: impl FnOnce(Visitor<'_>) -> Result<(), SpillError>,
    ) -> Result<(), Failure> {
        let context = self.context;
        let sort = self.page.sort.as_deref().map(|sort| sort.strip_prefix('-').unwrap_or(sort));
        if sort.is_some_and(|name| self.narrow.position(name).is_none()) {
            // The server refuses it, and names the columns.
            return context.rows(self.blank);
        }
        if is_streamed(context) && self.sort.is_none() && !self.query.wasted {
            let (mut text, mut places) = (String::new(), 0_usize..);
            return context.records(&self.narrow, |give| {
                let mut visit = |_, row: Row| {
                    let is_wanted = |at| self.page.rows.contains(&at);
                    if self.is_found(&row) && places.next().is_some_and(is_wanted) {
                        let chosen = self.chosen.iter().map(|&at| &row[at].1);
                        self.narrow.record(context.format, chosen, &mut text);
                        give(&text);
                    }
                };
                each(&mut visit).map_err(io::Error::other)
            });
        }
        each(&mut |waste, row| self.add(waste, row)).map_err(Failure::failed)?;
        let (total, is_whole) = (self.take_total(), self.is_kept_whole());
        let (wanted, mut places) = (self.page.rows, 0_usize..);
        let mut is_next_wanted =
            || is_whole || places.next().is_some_and(|at| wanted.contains(&at));
        if is_streamed(context) {
            let records = self.records;
            return context.records(&self.narrow, |give| {
                let each = |_, equals: Vec<String>| {
                    equals.iter().filter(|_| is_next_wanted()).for_each(|record| give(record));
                };
                records.finish(each).map_err(io::Error::other)
            });
        }
        let mut table = presented(self.blank, &self.query).with_total(total);
        let each = |_, equals: Vec<Vec<Cell>>| {
            equals.into_iter().filter(|_| is_next_wanted()).for_each(|row| table.push(row));
        };
        self.cells.finish(each).map_err(Failure::failed)?;
        if !is_whole {
            context.note_page_of(self.count);
        }
        context.rows(table.out_of(self.count))
    }
}
