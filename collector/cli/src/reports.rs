//! The commands that show what the ledger holds.

use roost_model::JobId;
use roost_program::table::{self, Table};
use roost_program::{Failure, clock};
use roost_server::report::{self, JobReport};
use roost_server::{is_running, ledger_failure};
use roost_store::Snapshot;

use crate::context::{Context, warn};
use crate::selection::{NodeFlags, PeriodFlags, Selection};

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
        show(context, |ledger| {
            let query = self.selection.query(ledger.time_zone(), context.format)?;
            report::report(ledger, query, clock::now()).map_err(ledger_failure)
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
                .map_err(ledger_failure)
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
    let report = make(&context.open()?.snapshot().map_err(ledger_failure)?)?;
    report.table.print(context.format)?;
    warn(report.warnings);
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
        let ledger = store.snapshot().map_err(ledger_failure)?;
        let job = JobReport::find(&ledger, self.id, self.schedd.as_deref())?;
        let mut page = Vec::new();
        job.write(context.format, &mut page).map_err(Failure::failed)?;
        table::print_text(&String::from_utf8_lossy(&page))?;
        warn(job.warnings());
        Ok(())
    }
}

/// List the enrolled nodes, with their state and latest draw
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost nodes --format json")]
pub struct Nodes {}

impl Nodes {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let (store, collector_runs) = (context.open()?, is_running(context.ledger_dir()));
        let nodes = report::nodes(&store, collector_runs, clock::now()).map_err(ledger_failure)?;
        nodes.print(context.format)?;
        warn((!collector_runs).then_some("no collector is running on this ledger"));
        Ok(())
    }
}

/// Show the log of changes to whatever decides a bill
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost changes --format csv")]
pub struct Changes {}

impl Changes {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut table = Table::new(["time", "by", "change"]);
        for change in context.open()?.changes().map_err(ledger_failure)? {
            table.push([change.by.at.into(), change.by.name.into(), change.what.into()]);
        }
        table.print(context.format)
    }
}
