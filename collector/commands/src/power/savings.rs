//! What sleeping saved, in energy, money and carbon.

use roost_core::power::Saving;
use roost_model::{Period, Timestamp, Watts};
use roost_program::table::Format;
use roost_store::LedgerError;
use roost_store::accounts::Snapshot;

use crate::accounts::report::{Columns, Report};
use crate::sheet::{self, row};

pub const SAVINGS_METHOD: &str = "saved = time asleep × (idle watts − asleep watts) × PUE, \
    against the same nodes left on and idle. The watts are those that each agent gave as it went \
    to sleep, and the time runs from its clearance to the start of its wake";

/// One row for each node that slept, and then their total.
pub fn savings(
    ledger: &Snapshot<'_>,
    period: Period,
    format: Format,
    now: Timestamp,
) -> Result<Report, LedgerError> {
    let columns = Columns::new(ledger.pricing(), format);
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
    let (nodes, mut total) = (ledger.savings(period, now)?, Saving::default());
    nodes.iter().for_each(|&(_, saving)| total += saving);
    let last = row("total", &total);
    let rows = nodes.iter().map(|(node, saving)| row(node.name.as_str(), saving));
    let table = sheet::table(&last, rows.chain([last.clone()]));
    Ok(Report { table, warnings: columns.warnings(&total.saved) })
}
