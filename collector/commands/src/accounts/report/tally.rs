//! Makes a report from attempts, wherever they come from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use roost_core::accounts::{
    AttemptAccount, Audit, CostCentres, Filter, Grouping, Item, Key, NodeAudit, Pricing, Total,
    Totals,
};
use roost_model::{FacilityEnergy, Timestamp};
use roost_program::table::{Cell, Format};
use roost_store::Node;

use super::columns::{Columns, thrown_away, zero_of};
use super::query::Query;
use super::{keys, waste};
use crate::context::Report;
use crate::rows::{self, Row, row};

/// By job, then by number, then by start.
pub(super) type Order = (Key, Option<u64>, Timestamp);

pub(super) fn order(account: &AttemptAccount) -> Order {
    let key = account.job().map_or(Key::Unknown, Key::Job);
    (key, account.place.map(|place| place.number), account.attempt.start)
}

/// A whole node, with the total of its metered attempts.
pub(crate) type WholeNode<'a> = (&'a Node, NodeAudit, Total);

/// A report in the making. It takes attempts in any order, and keeps only its rows.
#[derive(Debug)]
pub struct Tally {
    query: Query,
    columns: Columns,
    rows: Rows,
    /// All that the nodes drew, for a report by date or by node group that shows it.
    pub(super) pool: Option<BTreeMap<Key, Audit>>,
}

#[derive(Debug)]
enum Rows {
    Attempts { rows: Vec<(Reverse<FacilityEnergy>, Order, Vec<Cell>)>, sum: Box<Audit> },
    Totals(Totals),
}

impl Tally {
    /// An empty report, which shows cost and carbon where `pricing` has rates.
    pub(crate) fn new(query: Query, pricing: &Pricing, centres: Option<CostCentres>) -> Self {
        let rows = match query.by.first() {
            Some(&first) => {
                let totals = Totals::new(first, query.period, pricing.zone.clone());
                let totals = totals.then_by(query.by.get(1).copied());
                let mut totals = centres.into_iter().fold(totals, Totals::with_centres);
                totals.narrow(&query.filter, &Filter::default());
                Rows::Totals(totals)
            }
            None => Rows::Attempts { rows: Vec::new(), sum: Box::default() },
        };
        Self { columns: Columns::new(pricing, Format::Csv), query, rows, pool: None }
    }

    /// Passes over an attempt that the query does not ask for.
    pub(crate) fn add(&mut self, account: &AttemptAccount) {
        match &mut self.rows {
            Rows::Totals(totals) => totals.add(account),
            Rows::Attempts { rows, sum } => {
                each_attempt_item(&self.query, account, |item| {
                    let row = rows::cells(attempt_row(self.columns, Some(&item)));
                    rows.push((Reverse(attempt_rank(&self.query, &item)), order(account), row));
                    **sum += item.total.audit;
                });
            }
        }
    }

    /// Its running totals, unless it lists attempts.
    pub(super) fn totals(&mut self) -> Option<&mut Totals> {
        match &mut self.rows {
            Rows::Totals(totals) => Some(totals),
            Rows::Attempts { .. } => None,
        }
    }

    /// The rows in order, and the warnings about their sum. `nodes` are for the report by node,
    /// and come before the rows of attempts that no agent saw.
    pub(crate) fn finish(self, nodes: &[WholeNode<'_>]) -> Report {
        let Self { query, columns, rows, pool } = self;
        let mut totals = match rows {
            Rows::Totals(totals) => totals.into_table(),
            Rows::Attempts { mut rows, sum } => {
                rows.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
                let blank = attempt_row(columns, None);
                let mut table = rows::table(&blank, []);
                rows.into_iter().for_each(|(.., row)| table.push(row));
                return Report { table, warnings: columns.warnings(&sum) };
            }
        };
        for (key, whole) in pool.iter().flatten().filter(|(_, whole)| whole.quality.is_some()) {
            let no_jobs = || Total { audit: zero_of(whole), ..Total::default() };
            totals.entry([key.clone(), Key::Unknown]).or_insert_with(no_jobs);
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        if query.wasted {
            totals.retain(|(_, total)| waste::has_waste(total));
            if !matches!(query.by[0], Grouping::Calendar(_)) {
                totals.sort_by_cached_key(|(_, total)| Reverse(waste::rank(total)));
            }
        }
        let row = |keys: [Key; 2], total: &Total| {
            let whole = pool.as_ref().map(|pool| pool.get(&keys[0]).copied().unwrap_or_default());
            total_row(&query, columns, keys, total, whole.as_ref())
        };
        let whole_nodes = nodes.iter().map(|(node, whole, attempts)| {
            let own = columns.node(node.name.as_str().into(), &whole.audit, Some(whole));
            [own, waste::resources(&Total { audit: whole.audit, ..*attempts })].concat()
        });
        let audits = totals.iter().map(|(_, total)| shown(&query, total));
        let sum = audits.chain(nodes.iter().map(|(_, whole, _)| whole.audit)).sum();
        let rows = whole_nodes.chain(totals.into_iter().map(|(keys, total)| row(keys, &total)));
        let table = rows::table(&row([Key::Unknown, Key::Unknown], &Total::default()), rows);
        Report { table, warnings: columns.warnings(&sum) }
    }
}

/// The part of a total that the report is about.
pub(super) fn shown(query: &Query, total: &Total) -> Audit {
    if query.wasted { thrown_away(total) } else { total.audit }
}

/// `whole` is all that the row's nodes drew.
pub(super) fn total_row(
    query: &Query,
    columns: Columns,
    keys: [Key; 2],
    total: &Total,
    whole: Option<&Audit>,
) -> Row {
    let whole = whole.map(|whole| columns.pool(whole)).unwrap_or_default();
    let [mut leading, trailing] = keys::columns(&query.by, keys);
    let resources = waste::resources(total);
    let (figures, causes) = match (query.wasted, &query.by[..]) {
        (true, _) => (columns.waste(total), columns.causes(total)),
        (_, [Grouping::Node]) => {
            let node = columns.node(leading.remove(0).1, &total.audit, None);
            return rows::joined([node, resources]);
        }
        _ => (columns.total(total), Row::new()),
    };
    let (knowledge, mut job) = (Columns::knowledge(&shown(query, total)), Row::new());
    if query.by.contains(&Grouping::Job) {
        if !query.by.contains(&Grouping::Outcome) {
            job.push(("outcome", total.latest.map(|(_, outcome)| outcome.name()).into()));
        }
        job.push(("is_clipped", Cell::Flag(total.is_clipped)));
    }
    rows::joined([leading, figures, trailing, knowledge, whole, resources, causes, job])
}

/// Visits an attempt's rows in the report by attempt.
pub(super) fn each_attempt_item(
    Query { period, wasted, filter, .. }: &Query,
    account: &AttemptAccount,
    mut visit: impl FnMut(Item),
) {
    if !filter.admits(account) {
        return;
    }
    let is_whole = !*wasted || account.has_failed() == Some(true);
    for window in filter.windows(&account.node, *period) {
        let part = if is_whole { Some(window) } else { account.wasted_part(window) };
        part.and_then(|part| Item::of(account, part)).into_iter().for_each(&mut visit);
    }
}

/// The waste that puts an attempt's row before others.
pub(super) fn attempt_rank(query: &Query, item: &Item) -> FacilityEnergy {
    if query.wasted { item.total.audit.facility } else { FacilityEnergy::ZERO }
}

/// With no item, the row serves for its names.
pub(super) fn attempt_row(columns: Columns, item: Option<&Item>) -> Row {
    let clipped = row! { "is_clipped": Cell::Flag(item.is_some_and(|item| item.is_clipped)) };
    rows::joined([columns.attempt(item), waste::details(item), clipped])
}
