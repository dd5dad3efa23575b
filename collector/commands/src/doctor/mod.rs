//! `roost doctor`, which checks the collector, its settings, its nodes and the pool.

mod condor;
mod feeds;
mod imports;
mod limits;
mod mail;
mod nodes;
mod settings;
mod status;

use roost_program::{Failure, Findings};
use roost_store::{Ledger, LedgerError};

pub(crate) use self::status::Status;
use crate::{Context, is_running};

/// Check the collector, its nodes and HTCondor's wiring, and give each fix. Exits 1 on a fault
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost doctor")]
pub struct Doctor {}

impl Doctor {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut findings = Findings::default();
        match context.open() {
            Ok(ledger) => {
                examine(&ledger, is_running(&context.data_dir), &mut findings)?;
                condor::examine(&ledger.nodes()?, &mut findings);
            }
            Err(failure) => findings.fault(
                "ledger",
                failure,
                "run this as root where the collector has run, or give --data-dir or --url",
            ),
        }
        context.rows(findings.table(context.format))?;
        findings.fail_on_fault()
    }
}

/// All that the ledger itself can tell.
fn examine(ledger: &Ledger, runs: bool, findings: &mut Findings) -> Result<(), LedgerError> {
    match runs {
        true => findings.ok("collector", "it is running"),
        false => findings.fault(
            "collector",
            "it is not running",
            "systemctl enable --now roost-collector; journalctl -u roost-collector says why",
        ),
    }
    settings::examine(ledger, findings)?;
    feeds::examine(ledger, findings)?;
    imports::examine(ledger, findings)?;
    mail::examine(ledger, findings)?;
    let nodes = ledger.nodes()?;
    nodes::examine(ledger, &nodes, runs, findings)?;
    limits::examine(ledger, &nodes, runs, findings)?;
    Ok(())
}
