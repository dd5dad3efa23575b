//! Settings from an older ledger that keep their meaning, and may not be what the admin meant.

use roost_core::accounts::Schedule;
use roost_program::Checkup;
use roost_store::{Ledger, LedgerError};
use roost_terms::Unit;

use super::some_of;

pub(super) fn examine(store: &Ledger, checkup: &mut Checkup) -> Result<(), LedgerError> {
    let pricing = store.pricing()?;
    examine_series(&pricing.tariff, "tariff", checkup);
    examine_series(&pricing.carbon, "carbon", checkup);
    let members = store.group_members()?;
    let misread =
        members.iter().filter(|one| one.is_current() && one.member.range_read_as_glob().is_some());
    if let Some(some) = some_of(misread.map(|one| format!("{} in {}", one.member, one.group))) {
        checkup.warn(
            "groups",
            format_args!("these look like ranges, and are read as globs: {some}"),
            "roost group add GROUP 'RANGE', then roost group remove GROUP 'glob:RANGE'",
        );
    }
    Ok(())
}

fn examine_series<U: Unit>(schedule: &Schedule<U>, command: &'static str, checkup: &mut Checkup) {
    if let Some(some) = some_of(schedule.lapses()) {
        checkup.warn(
            command,
            format_args!("a series ended the flat {}, and none holds from {some}", U::NAME),
            format_args!("load its file again, or roost {command} set with --from that time"),
        );
    }
}
