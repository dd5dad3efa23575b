//! Checks the settings that decide a bill.

use roost_core::accounts::Schedule;
use roost_program::Findings;
use roost_store::{Ledger, LedgerError};
use roost_terms::Unit;

use crate::text::a_few;

pub(super) fn examine(ledger: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    match ledger.pue_settings()?.is_empty() {
        true => findings.warn("pue", "none is set, so cooling is not billed", "roost pue set 1.4"),
        false => findings.ok("pue", "it is set"),
    }
    let pricing = ledger.pricing()?;
    let zone = pricing.zone.iana_name().unwrap_or_default();
    match pricing.currency.filter(|_| !pricing.tariff.settings().is_empty()) {
        Some(currency) => findings.ok("tariff", format_args!("in {currency}, by {zone} time")),
        None => findings.warn(
            "tariff",
            "none is set, so reports have no cost",
            "roost tariff set PRICE --currency CODE, and roost timezone set ZONE",
        ),
    }
    match a_few(ledger.groups_charged_whole()?) {
        None => {}
        Some(_) if ledger.enforces_groups()? => {
            findings.ok("accounting groups", "an admin has said that the schedds enforce them");
        }
        Some(groups) => findings.warn(
            "accounting groups",
            format_args!("unless the schedds enforce them, any user can bill {groups}"),
            Ledger::ENFORCING_GROUPS,
        ),
    }
    // These come from an older ledger and keep their meaning, which the admin may not expect.
    examine_series(&pricing.tariff, "tariff", findings);
    examine_series(&pricing.carbon, "carbon", findings);
    let members = ledger.group_members()?;
    let misread =
        members.iter().filter(|one| one.is_current() && one.member.range_read_as_glob().is_some());
    if let Some(some) = a_few(misread.map(|one| format!("{} in {}", one.member, one.group))) {
        findings.warn(
            "groups",
            format_args!("these look like ranges, and are read as globs: {some}"),
            "roost group add GROUP 'RANGE', then roost group remove GROUP 'glob:RANGE'",
        );
    }
    Ok(())
}

fn examine_series<U: Unit>(schedule: &Schedule<U>, command: &'static str, findings: &mut Findings) {
    if let Some(some) = a_few(schedule.lapses()) {
        findings.warn(
            command,
            format_args!("a series ended the flat {}, and none holds from {some}", U::NAME),
            format_args!("load its file again, or roost {command} set with --from that time"),
        );
    }
}
