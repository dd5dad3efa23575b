//! Makes a report from attempts, wherever they come from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use roost_core::accounts::past::known;
use roost_core::accounts::{
    AttemptAccount, Audit, Grouping, Key, NodeAudit, Pricing, Total, Totals,
};
use roost_model::{FacilityEnergy, Timestamp};
use roost_program::table::{Cell, Format};
use roost_store::Node;
use roost_terms::{Amount, Calendar};

use super::columns::{Columns, abridged};
use super::query::{By, Query};
use crate::context::Report;
use crate::rows::{self, Row};

/// By job, then by number, then by start.
pub(super) type Order = (Key, Option<u64>, Timestamp);

pub(super) fn order(account: &AttemptAccount) -> Order {
    let key = account.job().map_or(Key::Unknown, Key::Job);
    (key, account.place.map(|place| place.number), account.attempt.start)
}

/// A report in the making. It takes attempts in any order, and keeps only its rows.
#[derive(Debug)]
pub struct Tally {
    query: Query,
    columns: Columns,
    rows: Rows,
    /// The whole pool's energy, for a report by date that shows it.
    pub(super) pool: Option<BTreeMap<Date, Audit>>,
}

#[derive(Debug)]
enum Rows {
    Attempts { rows: Vec<(Reverse<FacilityEnergy>, Order, Vec<Cell>)>, sum: Box<Audit> },
    Totals(Grouping, Totals),
}

impl Tally {
    /// An empty report, which shows cost and carbon where `pricing` has rates.
    pub(crate) fn new(query: Query, pricing: &Pricing) -> Self {
        let rows = match grouping(query.by) {
            Some(by) => Rows::Totals(by, Totals::new(by, query.period, pricing.zone.clone())),
            None => Rows::Attempts { rows: Vec::new(), sum: Box::default() },
        };
        Self { columns: Columns::new(pricing, query.format), query, rows, pool: None }
    }

    /// Passes over an attempt that the query does not ask for.
    pub(crate) fn add(&mut self, account: &AttemptAccount) {
        let Query { period, wasted, ref filter, .. } = self.query;
        match &mut self.rows {
            _ if !filter.admits(account) => {}
            Rows::Totals(_, totals) => totals.add(account),
            Rows::Attempts { rows, sum } => {
                let part = if wasted { account.wasted_part(period) } else { Some(period) };
                let Some((part, audit)) = part.zip(part.and_then(|part| account.audit(part)))
                else {
                    return;
                };
                let rank = if wasted { audit.facility } else { FacilityEnergy::ZERO };
                let row = self.columns.attempt(Some(account), part, &audit);
                rows.push((Reverse(rank), order(account), rows::cells(row)));
                **sum += audit;
            }
        }
    }

    /// Its running totals, unless it lists attempts.
    pub(super) fn totals(&mut self) -> Option<&mut Totals> {
        match &mut self.rows {
            Rows::Totals(_, totals) => Some(totals),
            Rows::Attempts { .. } => None,
        }
    }

    /// The dates by which it is to show the whole pool, if it is about all of the pool's jobs.
    pub(super) fn pool_calendar(&self) -> Option<Calendar> {
        let Query { by, wasted, ref filter, .. } = self.query;
        let Some(Grouping::Calendar(calendar)) = grouping(by) else { return None };
        (filter.admits_all() && !wasted).then_some(calendar)
    }

    /// The rows in order, and the warnings about their sum.
    pub(crate) fn finish(self) -> Report {
        self.finish_after(&[])
    }

    /// For the report by node: puts whole nodes before the rows of attempts that no agent saw.
    pub(super) fn finish_after(self, nodes: &[(&Node, NodeAudit)]) -> Report {
        let format = self.query.format;
        let mut report = self.with_every_column(nodes);
        if format == Format::Table {
            report.table = abridged(&report.table);
        }
        report
    }

    fn with_every_column(self, nodes: &[(&Node, NodeAudit)]) -> Report {
        let Self { query, columns, rows, pool } = self;
        let (grouping, totals) = match rows {
            Rows::Totals(grouping, totals) => (grouping, totals),
            Rows::Attempts { mut rows, sum } => {
                rows.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
                let mut table = rows::table(&columns.attempt(None, query.period, &sum), []);
                rows.into_iter().for_each(|(.., row)| table.push(row));
                return Report { table, warnings: columns.warnings(&sum) };
            }
        };
        let mut totals: BTreeMap<_, _> = totals.into_rows().collect();
        for (&date, whole) in pool.iter().flatten().filter(|(_, whole)| whole.quality.is_some()) {
            totals.entry(Key::Date(date)).or_insert_with(|| no_jobs(whole));
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        if query.wasted {
            totals.retain(|(_, total)| total.wasteful > 0);
            if !matches!(grouping, Grouping::Calendar(_)) {
                totals.sort_by_key(|(_, total)| Reverse(total.wasted.facility));
            }
        }
        let shown = |total: &Total| if query.wasted { total.wasted } else { total.audit };
        let row = |key: Key, total: &Total| {
            let whole = pool.as_ref().map(|pool| {
                let whole = if let Key::Date(date) = &key { pool.get(date) } else { None };
                columns.pool(&whole.copied().unwrap_or_default())
            });
            let (mut leading, trailing) = key_columns(grouping, key);
            let figures = match (query.wasted, grouping) {
                (true, _) => columns.waste(total),
                (_, Grouping::Node) => {
                    return columns.node(leading.remove(0).1, &total.audit, None);
                }
                _ => columns.total(total),
            };
            let knowledge = Columns::knowledge(&shown(total));
            [leading, figures, trailing, knowledge, whole.unwrap_or_default()].concat()
        };
        let whole_nodes = nodes.iter().map(|(node, whole)| {
            columns.node(node.name.as_str().into(), &whole.audit, Some(whole))
        });
        let audits = totals.iter().map(|(_, total)| shown(total));
        let sum = audits.chain(nodes.iter().map(|(_, whole)| whole.audit)).sum();
        let rows = whole_nodes.chain(totals.into_iter().map(|(key, total)| row(key, &total)));
        let table = rows::table(&row(Key::Unknown, &Total::default()), rows);
        Report { table, warnings: columns.warnings(&sum) }
    }
}

/// The total of a date on which the pool drew `whole` and ran no job: zero, rather than unknown.
fn no_jobs(whole: &Audit) -> Total {
    let mut total = Total::default();
    total.audit.quality = whole.quality;
    total.audit.cost.amount = whole.cost.amount.map(|_| Amount::default());
    total.audit.carbon.amount = whole.carbon.amount.map(|_| Amount::default());
    total
}

fn grouping(by: By) -> Option<Grouping> {
    Some(match by {
        By::Attempt => return None,
        By::Job => Grouping::Job,
        By::Submission => Grouping::Submission,
        By::User => Grouping::User,
        By::Group => Grouping::Group,
        By::Node => Grouping::Node,
        By::Schedd => Grouping::Schedd,
        By::Outcome => Grouping::Outcome,
        By::Day => Grouping::Calendar(Calendar::Day),
        By::Month => Grouping::Calendar(Calendar::Month),
        By::Year => Grouping::Calendar(Calendar::Year),
    })
}

/// The columns that name a row, and those that tell apart rows with one name.
fn key_columns(grouping: Grouping, key: Key) -> (Row, Row) {
    let (leading, trailing): (&[_], &[_]) = match grouping {
        Grouping::Job => (&["schedd", "job"], &["user", "submitted"]),
        Grouping::Submission => (&["schedd", "submission"], &["user"]),
        Grouping::User => (&["user"], &[]),
        Grouping::Group => (&["group"], &[]),
        Grouping::Node => (&["node"], &[]),
        Grouping::Schedd => (&["schedd"], &[]),
        Grouping::Outcome => (&["outcome"], &[]),
        Grouping::Calendar(Calendar::Day) => (&["day"], &[]),
        Grouping::Calendar(Calendar::Month) => (&["month"], &[]),
        Grouping::Calendar(Calendar::Year) => (&["year"], &[]),
    };
    let cells = match key {
        Key::Job(job) => {
            let (schedd, user) = (known(&job.schedd), known(&job.user));
            vec![schedd.into(), Cell::text(job.id), user.into(), job.submitted.into()]
        }
        Key::Submission { schedd, cluster, user } => {
            vec![known(&schedd).into(), Cell::text(cluster), known(&user).into()]
        }
        Key::Name(name) => vec![name.into()],
        Key::Date(date) => vec![Cell::text(date.strftime(match grouping {
            Grouping::Calendar(Calendar::Year) => "%Y",
            Grouping::Calendar(Calendar::Month) => "%Y-%m",
            _ => "%Y-%m-%d",
        }))],
        Key::Unknown => Vec::new(),
    };
    let mut cells = cells.into_iter();
    let mut fill = |names: &[&'static str]| -> Row {
        names.iter().map(|&name| (name, cells.next().unwrap_or(Cell::Unknown))).collect()
    };
    (fill(leading), fill(trailing))
}
