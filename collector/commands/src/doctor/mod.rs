//! What `roost doctor` checks: the collector, its settings, its nodes and the pool.

mod command;
mod condor;
mod imports;
mod inherited;
mod nodes;

use std::fmt::Display;

use roost_program::Checkup;
use roost_store::{Ledger, LedgerError};

pub use command::Doctor;

/// How many of a kind a finding names.
const NAMED: usize = 3;

pub(crate) fn examine(
    store: &Ledger,
    runs: bool,
    checkup: &mut Checkup,
) -> Result<(), LedgerError> {
    match runs {
        true => checkup.ok("collector", "it is running"),
        false => checkup.fault(
            "collector",
            "it is not running",
            "systemctl enable --now roost-collector; journalctl -u roost-collector says why",
        ),
    }
    examine_settings(store, checkup)?;
    inherited::examine(store, checkup)?;
    imports::examine(store, checkup)?;
    let nodes = store.nodes()?;
    nodes::examine(store, &nodes, runs, checkup)?;
    condor::examine(&nodes, checkup);
    Ok(())
}

fn examine_settings(store: &Ledger, checkup: &mut Checkup) -> Result<(), LedgerError> {
    match store.pue_settings()?.is_empty() {
        true => checkup.warn("pue", "none is set, so cooling is not billed", "roost pue set 1.4"),
        false => checkup.ok("pue", "it is set"),
    }
    let pricing = store.pricing()?;
    let zone = pricing.zone.iana_name().unwrap_or_default();
    match pricing.currency.filter(|_| !pricing.tariff.settings().is_empty()) {
        Some(currency) => checkup.ok("tariff", format_args!("in {currency}, by {zone} time")),
        None => checkup.warn(
            "tariff",
            "none is set, so reports have no cost",
            "roost tariff set PRICE --currency CODE, and roost timezone set ZONE",
        ),
    }
    match some_of(store.groups_charged_whole()?) {
        None => {}
        Some(_) if store.enforces_groups()? => {
            checkup.ok("accounting groups", "an admin has said that the schedds enforce them");
        }
        Some(groups) => checkup.warn(
            "accounting groups",
            format_args!("unless the schedds enforce them, any user can bill {groups}"),
            Ledger::ENFORCING_GROUPS,
        ),
    }
    Ok(())
}

fn some_of(names: impl IntoIterator<Item = impl Display>) -> Option<String> {
    crate::wording::shortlist(names, NAMED)
}
