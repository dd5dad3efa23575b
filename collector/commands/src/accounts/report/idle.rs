//! `roost idle`: the energy that nodes drew, awake, for cores that no job had reserved.

use std::cmp::Reverse;

use roost_core::accounts::{Audit, NodeAudit};
use roost_program::table::Format;
use roost_program::{Failure, clock};
use roost_store::accounts::Snapshot;

use super::columns::{self, Columns, energy};
use crate::Context;
use crate::context::Report;
use crate::flags::{NodeAndGroupFlags, PeriodFlags};
use crate::rows::{self, row};

const BRIEF: &str = "node idle_facility_kwh idle_percent idle_watts cost co2e_kg? quality";
const SUMMED: &str = "idle_joules idle_facility_kwh cost co2e_kg sleep_facility_kwh";

/// Show what each node drew for cores that no job had reserved, the most first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost idle --period last-month --node 'lab-*'")]
pub struct Idle {
    #[command(flatten)]
    period: PeriodFlags,
    #[command(flatten)]
    nodes: NodeAndGroupFlags,
}

impl Idle {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let period = |ledger: &roost_store::Ledger| self.period.in_zone(&ledger.time_zone()?);
        context.report_during(period, |snapshot| self.report(snapshot, context.format))
    }

    fn report(&self, snapshot: &Snapshot<'_>, format: Format) -> Result<Report, Failure> {
        let period = self.period.in_zone(snapshot.time_zone())?;
        let filter = self.nodes.filter(snapshot.pue_book().groups())?;
        let columns = Columns::new(snapshot.pricing(), format);
        let mut nodes = snapshot.audits_of(&filter, period, clock::now())?;
        nodes.sort_by_key(|(_, whole)| Reverse(whole.idle.facility));
        let row = |name: &str, NodeAudit { audit, idle, sleep, .. }: &NodeAudit| {
            let own = row! {
                "node": name,
                "seconds": audit.seconds,
                "unknown_seconds": audit.unknown,
                "idle_joules": energy(idle, idle.it.joules()),
                "idle_watts": idle.watts().map(f64::from),
                "idle_facility_kwh": energy(idle, idle.facility.kwh()),
                "idle_percent": columns::percent(idle.facility, audit.facility),
            };
            let asleep = row! { "sleep_facility_kwh": energy(sleep, sleep.facility.kwh()) };
            [own, columns::quality(idle), columns.charges(idle), asleep, Columns::uncovered(idle)]
                .concat()
        };
        let rows = nodes.iter().map(|(node, whole)| row(node.name.as_str(), whole));
        let sum: Audit =
            nodes.iter().map(|(_, whole)| whole.idle.lasting(whole.audit.seconds)).sum();
        let table = rows::table(&row("", &NodeAudit::default()), rows);
        Ok(Report { table: table.brief(BRIEF).summing(SUMMED), warnings: columns.warnings(&sum) })
    }
}
