//! The reports' columns, for every program that shows them.

mod columns;
mod job;
mod machines;
mod statement;
mod submissions;
mod tally;
mod terms;

use roost_core::accounts::Filter;
use roost_model::{Period, Timestamp};
use roost_program::table::{Format, Table};
use roost_store::LedgerError;
use roost_store::accounts::Snapshot;

pub(crate) use columns::Columns;
pub use job::JobReport;
pub use machines::{efficiency, idle};
pub use statement::{Part, StatementReport};
pub use tally::Tally;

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
    Schedd,
    Outcome,
    /// Like months and years, in the site's time zone
    Day,
    Month,
    Year,
}

/// What a report is to show.
#[derive(Debug, Clone)]
pub struct Query {
    pub by: By,
    pub period: Period,
    pub filter: Filter,
    /// Only the energy whose work was thrown away, the most first.
    pub wasted: bool,
    /// A table shows fewer decimals of cost and carbon.
    pub format: Format,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub table: Table,
    /// What a reader should know before billing from it.
    pub warnings: Vec<String>,
}

/// `now` bounds the time for which a silent or sleeping node is counted.
pub fn report(ledger: &Snapshot<'_>, query: Query, now: Timestamp) -> Result<Report, LedgerError> {
    let mut tally = Tally::new(query.clone(), ledger.pricing());
    let Query { by, period, filter, wasted, .. } = query.clone();
    if by == By::Node && !wasted && !filter.is_about_attempts() {
        let nodes = ledger.audits_of(&filter, period, now)?;
        ledger.each_imported(period, |account| tally.add(&account))?;
        return Ok(tally.finish_after(&nodes));
    }
    match tally.totals() {
        Some(totals) => ledger.add_up(totals, &filter)?,
        None => ledger.each_admitted(period, &filter, |account| tally.add(&account))?,
    }
    if let Some(calendar) = tally.pool_calendar() {
        tally.pool = ledger.pool_by_date(calendar, period, now)?;
    }
    let Report { table, warnings } = tally.finish();
    Ok(Report { table: submissions::with_agreements(ledger, &query, table)?, warnings })
}
