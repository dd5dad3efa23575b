//! What `roost doctor` checks: the collector, its settings, its nodes and the pool.

mod command;
mod condor;
mod imports;
mod inherited;
mod nodes;

use std::fmt::Display;

use roost_program::Findings;
use roost_store::{Ledger, LedgerError};

pub use command::Doctor;

/// How many of a kind a finding names.
const NAMED: usize = 3;

pub(crate) fn examine(
    store: &Ledger,
    runs: bool,
    findings: &mut Findings,
) -> Result<(), LedgerError> {
    match runs {
        true => findings.ok("collector", "it is running"),
        false => findings.fault(
            "collector",
            "it is not running",
            "systemctl enable --now roost-collector; journalctl -u roost-collector says why",
        ),
    }
    examine_settings(store, findings)?;
    inherited::examine(store, findings)?;
    imports::examine(store, findings)?;
    let nodes = store.nodes()?;
    nodes::examine(store, &nodes, runs, findings)?;
    condor::examine(&nodes, findings);
    Ok(())
}

fn examine_settings(store: &Ledger, findings: &mut Findings) -> Result<(), LedgerError> {
    match store.pue_settings()?.is_empty() {
        true => findings.warn("pue", "none is set, so cooling is not billed", "roost pue set 1.4"),
        false => findings.ok("pue", "it is set"),
    }
    let pricing = store.pricing()?;
    let zone = pricing.zone.iana_name().unwrap_or_default();
    match pricing.currency.filter(|_| !pricing.tariff.settings().is_empty()) {
        Some(currency) => findings.ok("tariff", format_args!("in {currency}, by {zone} time")),
        None => findings.warn(
            "tariff",
            "none is set, so reports have no cost",
            "roost tariff set PRICE --currency CODE, and roost timezone set ZONE",
        ),
    }
    match some_of(store.groups_charged_whole()?) {
        None => {}
        Some(_) if store.enforces_groups()? => {
            findings.ok("accounting groups", "an admin has said that the schedds enforce them");
        }
        Some(groups) => findings.warn(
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
