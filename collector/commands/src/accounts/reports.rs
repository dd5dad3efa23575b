//! The commands that show what the ledger holds.

use roost_model::JobId;
use roost_program::table::{Format, Table};
use roost_program::{Failure, clock};
use roost_store::access::Role;
use roost_store::accounts::Snapshot;

use super::report::{self, By, JobReport};
use super::selection::{NodeFlags, PeriodFlags, Selection};
use crate::{Context, is_running};

/// Add up energy, cost and carbon by job, user, node or date
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost report --by user --period last-month
  roost report --by node --wasted --outcome evicted --since 2026-11-01")]
pub struct Report {
    #[command(flatten)]
    selection: Selection,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        if self.selection.by == By::Node && matches!(context.caller.role, Role::Own(_)) {
            let cause = "a node's energy is that of everyone's jobs, and you may see only your \
                         own: the report by attempt names their nodes";
            return Err(Failure::Denied(cause.to_owned()));
        }
        show(context, |ledger| {
            let query = self.selection.query(ledger.time_zone(), context.format)?;
            report::report(ledger, query, clock::now()).map_err(Failure::from)
        })
    }
}

/// Show what each node drew for cores that no job had reserved, the most first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost idle --period last-month --node 'lab-*'")]
pub struct Idle {
    #[command(flatten)]
    period: PeriodFlags,
    #[command(flatten)]
    nodes: NodeFlags,
}

impl Idle {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        show(context, |ledger| {
            let period = self.period.in_zone(ledger.time_zone())?;
            report::idle(ledger, period, &self.nodes.filter(), context.format, clock::now())
                .map_err(Failure::from)
        })
    }
}

/// Rank the nodes by kflops per facility watt at full load
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost efficiency --format csv")]
pub struct Efficiency {
    #[command(flatten)]
    nodes: NodeFlags,
}

impl Efficiency {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        show(context, |ledger| {
            Ok(report::efficiency(ledger, &self.nodes.filter(), context.format, clock::now()))
        })
    }
}

fn show(
    context: &Context,
    make: impl FnOnce(&Snapshot<'_>) -> Result<report::Report, Failure>,
) -> Result<(), Failure> {
    let report = make(&context.open()?.snapshot()?)?;
    context.rows(report.table)?;
    context.warn(report.warnings);
    Ok(())
}

/// Show one job's events, and its audit term by term
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost job 1234.0 --schedd submit.example.org")]
pub struct Job {
    /// The job's number
    #[arg(value_name = "CLUSTER.PROC")]
    id: JobId,
    /// Needed only if several schedds have a job of that number
    #[arg(long, value_name = "NAME")]
    schedd: Option<String>,
}

impl Job {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut store = context.open()?;
        let ledger = store.snapshot()?;
        let job = JobReport::find(&ledger, self.id, self.schedd.as_deref())?;
        if context.format == Format::Table {
            let mut page = Vec::new();
            job.write(Format::Table, &mut page).map_err(Failure::failed)?;
            context.text(String::from_utf8_lossy(&page).into_owned())?;
        } else {
            context.rows(job.by_term())?;
        }
        context.warn(job.warnings());
        Ok(())
    }
}

/// List the enrolled nodes, with their state and latest draw
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost nodes --format json")]
pub struct Nodes {
    #[command(flatten)]
    nodes: NodeFlags,
}

impl Nodes {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let (store, collector_runs) = (context.open()?, is_running(&context.data_dir));
        let nodes =
            crate::power::nodes(&store, &self.nodes.filter(), collector_runs, clock::now())?;
        context.rows(nodes)?;
        context.warn((!collector_runs).then_some("no collector is running on this ledger"));
        Ok(())
    }
}

/// Show the log of changes to whatever decides a bill
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost changes --format csv")]
pub struct Changes {
    /// Show those that a restore took out of the log
    #[arg(long)]
    undone: bool,
}

impl Changes {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut table = Table::new(["time", "by", "change", "reason"]);
        let store = context.open()?;
        let changes = if self.undone { store.undone_changes() } else { store.changes() };
        for change in changes? {
            let (by, what, reason) = (change.by, change.what, change.reason);
            table.push([by.at.into(), by.name.into(), what.into(), reason.into()]);
        }
        context.rows(table)
    }
}
