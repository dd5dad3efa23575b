//! `roost changes`.

use roost_program::Failure;
use roost_program::table::Table;

use crate::Context;
use crate::flags::PeriodFlags;

/// Show the log of changes to whatever decides a bill
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost changes --period last-month")]
pub struct Changes {
    /// Show those that a restore took out of the log
    #[arg(long)]
    undone: bool,
    #[command(flatten)]
    period: PeriodFlags,
}

impl Changes {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut table = Table::new(["time", "by", "change", "reason"]);
        let ledger = context.open()?;
        let changes = if self.undone { ledger.undone_changes() } else { ledger.changes() };
        let period = self.period.in_zone(&ledger.time_zone()?)?;
        for change in changes?.into_iter().filter(|change| period.contains(change.by.at)) {
            let (by, what, reason) = (change.by, change.what, change.reason);
            table.push([by.at.into(), by.name.into(), what.into(), reason.into()]);
        }
        context.rows(table)
    }
}
