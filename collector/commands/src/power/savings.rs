//! `roost savings`: what sleeping saved, in energy, money and carbon.

use roost_core::power::Saving;
use roost_model::Watts;
use roost_program::{Failure, clock};

use crate::Context;
use crate::accounts::report::Columns;
use crate::flags::PeriodFlags;
use crate::rows::{self, row};

const METHOD: &str = "saved = time asleep × (idle watts − asleep watts) × PUE, \
    against the same nodes left on and idle. The watts are those that each agent gave as it went \
    to sleep, and the time runs from its clearance to the start of its wake";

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
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let snapshot = ledger.snapshot()?;
        let period = self.period.in_zone(snapshot.time_zone())?;
        let columns = Columns::new(snapshot.pricing(), context.format);
        let row = |name: &str, Saving { idle, drawn, saved }: &Saving| {
            let own = row! {
                "node": name,
                "asleep_seconds": saved.metered,
                "idle_watts": idle.mean_watts(saved.metered).map(Watts::get),
                "asleep_watts": drawn.mean_watts(saved.metered).map(Watts::get),
                "saved_it_joules": saved.it.joules(),
                "saved_facility_joules": saved.facility.joules(),
                "saved_facility_kwh": saved.facility.kwh(),
            };
            [own, columns.charges(saved), Columns::uncovered(saved)].concat()
        };
        let (nodes, mut total) = (snapshot.savings(period, clock::now())?, Saving::default());
        nodes.iter().for_each(|&(_, saving)| total += saving);
        let last = row("total", &total);
        let rows = nodes.iter().map(|(node, saving)| row(node.name.as_str(), saving));
        context.rows(rows::table(&last, rows.chain([last.clone()])))?;
        context.note(METHOD);
        context.warn(columns.warnings(&total.saved));
        Ok(())
    }
}
