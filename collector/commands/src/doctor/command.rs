//! `roost doctor`.

use roost_program::{Failure, Findings};

use crate::{Context, doctor, is_running};

/// Check the collector, its nodes and HTCondor's wiring, and give each fix. Exits 1 on a fault
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost doctor")]
pub struct Doctor {}

impl Doctor {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut findings = Findings::default();
        match context.open() {
            Ok(store) => doctor::examine(&store, is_running(&context.data_dir), &mut findings)?,
            Err(failure) => findings.fault(
                "ledger",
                failure,
                "run this as root where the collector has run, or give --data-dir or --url",
            ),
        }
        context.rows(findings.table(context.format))?;
        findings.verdict()
    }
}
