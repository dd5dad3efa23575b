//! The audit of past work, from HTCondor's files alone.

use std::sync::Arc;

use crate::report::Tally;
use jiff::tz::TimeZone;
use roost_core::NodePue;
use roost_core::past::{Site, shared_time};
use roost_program::Failure;

use super::files::{self, Files};
use crate::operations::Context;
use crate::operations::rates::RateFlags;
use crate::operations::selection::Selection;

/// Add up the energy of past jobs from HTCondor's logs, with nothing installed
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost audit job.log --watts 250 --pue 1.4
  roost audit /var/spool/condor/epoch_history* --machines machines.csv --by user
  condor_history -long | roost audit - --machines machines.csv --period last-month")]
pub struct Audit {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    rates: RateFlags,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let zone = self.files.timezone.clone().unwrap_or_else(TimeZone::system);
        let query = self.selection.query(&zone, context.format)?;
        let pricing = Arc::new(self.rates.pricing(context, zone.clone())?);
        let attempts = self.files.attempts(context, &zone)?;
        let mut nodes = files::by_node(&attempts);
        let mut tally = Tally::new(query.clone(), &pricing);
        for (node, attempts) in &mut nodes {
            let (node, shared) = (node.clone(), shared_time(attempts.iter().copied()));
            let site = Site { node, pue: NodePue::default(), pricing: pricing.clone(), shared };
            // The warnings are about the attempts in the report, and no others.
            attempts.retain(|one| {
                let account = one.account(&site);
                tally.add(&account);
                one.touches(query.period) && query.filter.admits(&account)
            });
        }
        let report = tally.finish();
        context.rows(report.table)?;
        context.warn(files::shortfalls(&nodes));
        context.warn(report.warnings);
        Ok(())
    }
}
