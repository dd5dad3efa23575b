//! The commands that show why nodes slept and woke, and what that saved.

use crate::{is_running, ledger_failure, power, report};
use roost_program::{Failure, clock};

use super::nodes::Targets;
use crate::operations::Context;
use crate::operations::selection::PeriodFlags;

/// Say why nodes are in the state that they are in
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost why w1")]
pub struct Why {
    #[command(flatten)]
    targets: Targets,
}

impl Why {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let (store, runs) = (context.open()?, is_running(&context.data_dir));
        let table = power::why(&store, &self.targets.find(&store)?, runs, clock::now());
        context.rows(table.map_err(ledger_failure)?)
    }
}

/// Show each sleep, wake and refusal, with who asked and why
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost history w1 --period today")]
pub struct History {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    period: PeriodFlags,
}

impl History {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let store = context.open()?;
        let period = self.period.in_zone(&store.time_zone().map_err(ledger_failure)?)?;
        let table = power::history(&store, &self.targets.find(&store)?, period);
        context.rows(table.map_err(ledger_failure)?)
    }
}

/// Show what sleeping saved, against leaving every node on
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost savings --period last-month")]
pub struct Savings {
    #[command(flatten)]
    period: PeriodFlags,
}

impl Savings {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut store = context.open()?;
        let ledger = store.snapshot().map_err(ledger_failure)?;
        let period = self.period.in_zone(ledger.time_zone())?;
        let savings = report::savings(&ledger, period, context.format, clock::now());
        let savings = savings.map_err(ledger_failure)?;
        context.rows(savings.table)?;
        context.note(report::SAVINGS_METHOD);
        context.warn(savings.warnings);
        Ok(())
    }
}
