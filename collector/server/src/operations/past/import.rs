//! Brings past work into a collector's ledger.

use std::collections::BTreeMap;

use crate::ledger_failure;
use jiff::tz::TimeZone;
use roost_program::Failure;
use roost_program::table::Table;

use super::files::Files;
use super::shortfalls::Shortfalls;
use crate::operations::Context;

/// Put past jobs from HTCondor's logs into the ledger, never over what agents measured
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost import /var/spool/condor/epoch_history* --machines machines.csv")]
pub struct Import {
    #[command(flatten)]
    files: Files,
    /// Take these files' attempts out again, as before importing them with other watts
    #[arg(long, conflicts_with_all = ["machines", "watts", "pue"])]
    remove: bool,
}

impl Import {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let zone = self.files.timezone.clone().unwrap_or_else(TimeZone::system);
        let mut attempts = Vec::new();
        self.files.each_attempt(context, &zone, |one| attempts.push(one))?;
        let (source, by) = (self.files.describe(context), context.author());
        if self.remove {
            let removed = context.open()?.withdraw(&attempts, &source, &by);
            let mut table = Table::new(["removed"]);
            table.push([removed.map_err(ledger_failure)?.into()]);
            return context.rows(table);
        }
        attempts.iter_mut().for_each(|one| one.is_imported = true);
        let tally = context.open_or_create()?.import(&attempts, &source, &by);
        let tally = tally.map_err(ledger_failure)?;
        let mut table = Table::new(["added", "detailed", "unchanged", "metered"]);
        table.push([tally.added, tally.detailed, tally.unchanged, tally.metered].map(Into::into));
        context.rows(table)?;
        if tally.added + tally.detailed > 0 || attempts.is_empty() {
            let (mut nodes, mut shortfalls) = (BTreeMap::<_, Vec<_>>::new(), Shortfalls::default());
            attempts.iter().for_each(|one| nodes.entry(one.node_name()).or_default().push(one));
            nodes.iter().for_each(|(node, attempts)| shortfalls.add(node, attempts));
            context.warn(shortfalls.warnings());
        }
        context.warn((tally.misdated > 0).then(|| {
            format!(
                "attempts are dated a time zone or whole years from the ledger's record of them \
                 ({} here); check --timezone and --year. For a log to replace the dates of an \
                 earlier import, run `roost import --remove` first",
                tally.misdated
            )
        }));
        context.warn((tally.declared_otherwise > 0).then(|| {
            format!(
                "attempts keep the watts, cores and PUE of an earlier import ({} here); to \
                 replace those, run `roost import --remove` first",
                tally.declared_otherwise
            )
        }));
        Ok(())
    }
}
