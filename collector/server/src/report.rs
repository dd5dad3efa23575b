//! The reports' columns, for every program that shows them.

mod columns;
mod job;
mod nodes;

use roost_core::{AttemptAccount, Audit, Calendar, Grouping, Key, Period, Totals};
use roost_model::{Energy, Timestamp};
use roost_program::duration;
use roost_program::table::{Cell, Table};
use roost_store::{Snapshot, StoreError};

pub use job::JobReport;
pub use nodes::nodes;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Attempt,
    #[default]
    Job,
    /// The jobs of one cluster
    Submission,
    User,
    /// The accounting group
    Group,
    Node,
    /// In the site's time zone
    Day,
    Month,
    Year,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub table: Table,
    /// What a reader should know before billing from it.
    pub warnings: Vec<String>,
}

/// `now` bounds the time for which a silent node is counted as unknown.
pub fn report(
    ledger: &Snapshot<'_>,
    by: By,
    period: Period,
    now: Timestamp,
) -> Result<Report, StoreError> {
    let grouping = match by {
        By::Attempt => return by_attempt(ledger, period),
        By::Node => return by_node(ledger, period, now),
        By::Job => Grouping::Job,
        By::Submission => Grouping::Submission,
        By::User => Grouping::User,
        By::Group => Grouping::Group,
        By::Day => Grouping::Calendar(Calendar::Day),
        By::Month => Grouping::Calendar(Calendar::Month),
        By::Year => Grouping::Calendar(Calendar::Year),
    };
    let mut totals = Totals::new(grouping, period, ledger.time_zone().clone());
    ledger.each_attempt(period, |account| totals.add(&account))?;
    let (leading, trailing) = key_columns(grouping);
    let mut table = Table::new([leading, &columns::TOTAL, trailing, &columns::KNOWLEDGE].concat());
    let mut sum = Audit::default();
    for (key, total) in totals.into_rows() {
        let mut cells = key_cells(grouping, key);
        cells.resize(leading.len() + trailing.len(), Cell::Unknown);
        let (leading, trailing) = cells.split_at(leading.len());
        let knowledge = columns::knowledge(&total.audit);
        table.push([leading, &columns::total(&total), trailing, &knowledge].concat());
        sum += total.audit;
    }
    Ok(Report { table, warnings: warnings(&sum) })
}

/// The columns that name a row, and those that tell apart rows with one name.
fn key_columns(grouping: Grouping) -> (&'static [&'static str], &'static [&'static str]) {
    match grouping {
        Grouping::Job => (&["schedd", "job"], &["user", "submitted"]),
        Grouping::Submission => (&["schedd", "submission"], &["user"]),
        Grouping::User => (&["user"], &[]),
        Grouping::Group => (&["group"], &[]),
        Grouping::Calendar(Calendar::Day) => (&["day"], &[]),
        Grouping::Calendar(Calendar::Month) => (&["month"], &[]),
        Grouping::Calendar(Calendar::Year) => (&["year"], &[]),
    }
}

fn key_cells(grouping: Grouping, key: Key) -> Vec<Cell> {
    match key {
        Key::Job(job) => {
            vec![job.schedd.into(), Cell::text(job.id), job.user.into(), job.submitted.into()]
        }
        Key::Submission { schedd, cluster, user } => {
            vec![schedd.into(), Cell::text(cluster), user.into()]
        }
        Key::Name(name) => vec![name.into()],
        Key::Date(date) => vec![Cell::text(date.strftime(match grouping {
            Grouping::Calendar(Calendar::Year) => "%Y",
            Grouping::Calendar(Calendar::Month) => "%Y-%m",
            _ => "%Y-%m-%d",
        }))],
        Key::Unknown => Vec::new(),
    }
}

fn by_attempt(ledger: &Snapshot<'_>, period: Period) -> Result<Report, StoreError> {
    let (mut rows, mut sum) = (Vec::new(), Audit::default());
    ledger.each_attempt(period, |account| {
        let Some(audit) = account.audit(period) else { return };
        rows.push((order(&account), columns::attempt(&account, period, &audit)));
        sum += audit;
    })?;
    rows.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut table = Table::new(columns::attempt_names());
    rows.into_iter().for_each(|(_, row)| table.push(row));
    Ok(Report { table, warnings: warnings(&sum) })
}

fn order(account: &AttemptAccount) -> (Key, Option<u64>, Timestamp) {
    let key = account.job().map_or(Key::Unknown, Key::Job);
    (key, account.place.map(|place| place.number), account.attempt.start)
}

fn by_node(ledger: &Snapshot<'_>, period: Period, now: Timestamp) -> Result<Report, StoreError> {
    let (mut table, mut sum) = (Table::new(columns::node_names()), Audit::default());
    for (node, audit) in ledger.node_audits(period, now)? {
        table.push(columns::node(&node.name, &audit));
        sum += audit.audit;
    }
    Ok(Report { table, warnings: warnings(&sum) })
}

fn warnings(sum: &Audit) -> Vec<String> {
    let mut warnings = Vec::new();
    if sum.double_charged > Energy::ZERO {
        warnings.push(format!(
            "the whole-node split charges energy twice here: {} J of IT energy is charged to \
             attempts that ran beside others (double_charged_joules)",
            Cell::from(sum.double_charged.joules()).for_people()
        ));
    }
    if sum.unknown.as_secs() > 0 {
        let unknown = duration::show(std::time::Duration::from_secs(sum.unknown.as_secs()));
        warnings.push(format!(
            "{unknown} went unmetered, and its energy is not in these figures (unknown_seconds)"
        ));
    }
    warnings
}
