//! The commands that show why nodes slept and woke, and what that saved.

use roost_program::{Failure, clock};

use super::nodes::Targets;
use crate::accounts::PeriodFlags;
use crate::{Context, is_running};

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
        let table = super::why(&store, &self.targets.find(&store)?, runs, clock::now());
        context.rows(table?)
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
        let period = self.period.in_zone(&store.time_zone()?)?;
        let table = super::history(&store, &self.targets.find(&store)?, period);
        context.rows(table?)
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
        let ledger = store.snapshot()?;
        let period = self.period.in_zone(ledger.time_zone())?;
        let savings = super::savings(&ledger, period, context.format, clock::now());
        let savings = savings?;
        context.rows(savings.table)?;
        context.note(super::SAVINGS_METHOD);
        context.warn(savings.warnings);
        Ok(())
    }
}
