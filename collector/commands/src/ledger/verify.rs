//! `roost verify`.

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::Rejected;

use crate::{Context, Warning};

/// Recheck the ledger's file, conservation, sums and closed statements. Exits 0 if it is sound
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost --data-dir /var/lib/roost verify")]
pub struct Verify {}

impl Verify {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (checks, rejected) = (context.open()?.snapshot())
            .and_then(|snapshot| Ok((snapshot.verify()?, snapshot.rejected()?)))?;
        let mut table = Table::new(["check", "checked", "failed"]);
        for check in &checks {
            table.push([check.name.into(), check.checked.into(), check.failed.into()]);
        }
        context.rows(table)?;
        checks.iter().flat_map(|check| &check.faults).for_each(|note| context.note(note));
        context.warn(rejected.iter().map(|Rejected { node, reason, records, last_at }| {
            Warning::RecordsRejected(*records, node.to_string(), *last_at, reason.to_string())
        }));
        match checks.iter().all(|check| check.failed == 0) {
            true => Ok(()),
            false => Err(Failure::failed("the ledger is not sound")),
        }
    }
}
