//! The commands that show what the ledger holds.

use roost_core::{Period, When};
use roost_model::{JobId, Timestamp};
use roost_program::table::{self, Table};
use roost_program::{Failure, clock};
use roost_server::report::{self, By, JobReport};
use roost_server::{is_running, ledger_failure};

use crate::context::{Context, warn};

/// Add up energy by job, user, node or date
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost report --by user --since 2026-11-01 --until 2026-12-01")]
pub struct Report {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// The period's start: RFC 3339, or a date or date and time in the site's time zone
    #[arg(long, value_name = "TIME")]
    since: Option<When>,
    /// The period's end, which is not part of it
    #[arg(long, value_name = "TIME")]
    until: Option<When>,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut store = context.open()?;
        let zone = store.time_zone().map_err(ledger_failure)?;
        let since = self.since.map_or(Ok(Timestamp::MIN), |since| since.in_zone(&zone))?;
        let until = self.until.map_or(Ok(Timestamp::MAX), |until| until.in_zone(&zone))?;
        if since > until {
            return Err(Failure::bad_input(format!("--since {since} is after --until {until}")));
        }
        let period = Period::new(since, until);
        let report = (store.snapshot())
            .and_then(|ledger| report::report(&ledger, self.by, period, clock::now()))
            .map_err(ledger_failure)?;
        report.table.print(context.format)?;
        warn(report.warnings);
        Ok(())
    }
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

/// Show the log of changes to PUEs, groups and the split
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
