//! Settings from an older ledger that keep their meaning, and may not be what the admin meant.

use roost_core::accounts::Schedule;
use roost_program::Findings;
use roost_store::{Ledger, LedgerError};
use roost_terms::Unit;

use super::some_of;

pub(super) fn examine(store: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    let pricing = store.pricing()?;
    examine_series(&pricing.tariff, "tariff", findings);
    examine_series(&pricing.carbon, "carbon", findings);
    let members = store.group_members()?;
    let misread =
        members.iter().filter(|one| one.is_current() && one.member.range_read_as_glob().is_some());
    if let Some(some) = some_of(misread.map(|one| format!("{} in {}", one.member, one.group))) {
        findings.warn(
            "groups",
            format_args!("these look like ranges, and are read as globs: {some}"),
            "roost group add GROUP 'RANGE', then roost group remove GROUP 'glob:RANGE'",
        );
    }
    Ok(())
}

fn examine_series<U: Unit>(schedule: &Schedule<U>, command: &'static str, findings: &mut Findings) {
    if let Some(some) = some_of(schedule.lapses()) {
        findings.warn(
            command,
            format_args!("a series ended the flat {}, and none holds from {some}", U::NAME),
            format_args!("load its file again, or roost {command} set with --from that time"),
        );
    }
}
