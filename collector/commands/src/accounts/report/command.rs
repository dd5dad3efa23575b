//! `roost report`.

use roost_model::Timestamp;
use roost_program::{Failure, clock};
use roost_store::LedgerError;
use roost_store::access::Role;
use roost_store::accounts::Snapshot;

use super::query::{By, Query, Selection};
use super::submissions;
use super::tally::Tally;
use crate::Context;
use crate::context::Report;

/// Add up energy, cost and carbon by job, user, node or date
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost report --by user --period last-month
  roost report --by node --wasted --outcome evicted --since 2026-11-01")]
pub struct ReportCommand {
    #[command(flatten)]
    selection: Selection,
}

impl ReportCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if self.selection.by == By::Node && matches!(context.caller.role, Role::Own(_)) {
            let cause = "a node's energy is that of everyone's jobs, and you may see only your \
                         own: the report by attempt names their nodes";
            return Err(Failure::Denied(cause.to_owned()));
        }
        context.report(|snapshot| {
            let query = self.selection.query(snapshot.time_zone(), context.format)?;
            report(snapshot, query, clock::now()).map_err(Failure::from)
        })
    }
}

/// `now` bounds the time for which a silent or sleeping node is counted.
fn report(snapshot: &Snapshot<'_>, query: Query, now: Timestamp) -> Result<Report, LedgerError> {
    let mut tally = Tally::new(query.clone(), snapshot.pricing());
    let Query { by, period, filter, wasted, .. } = query.clone();
    if by == By::Node && !wasted && !filter.is_about_attempts() {
        let nodes = snapshot.audits_of(&filter, period, now)?;
        snapshot.each_imported(period, |account| tally.add(&account))?;
        return Ok(tally.finish_after(&nodes));
    }
    match tally.totals() {
        Some(totals) => snapshot.add_up(totals, &filter)?,
        None => snapshot.each_admitted(period, &filter, |account| tally.add(&account))?,
    }
    if let Some(calendar) = tally.pool_calendar() {
        tally.pool = snapshot.pool_by_date(calendar, period, now)?;
    }
    let Report { table, warnings } = tally.finish();
    Ok(Report { table: submissions::with_agreements(snapshot, &query, table)?, warnings })
}
