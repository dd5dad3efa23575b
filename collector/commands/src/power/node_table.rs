//! The pool's nodes as they are now.

use roost_core::accounts::Filter;
use roost_model::{KflopsSource, Quality, Timestamp, Watts};
use roost_program::table::{Cell, Table};
use roost_store::{Ledger, LedgerError};

use crate::power::Standing;

/// With no collector running, no node can be reached, whatever the ledger last heard.
pub fn nodes(
    store: &Ledger,
    filter: &Filter,
    collector_runs: bool,
    now: Timestamp,
) -> Result<Table, LedgerError> {
    let (book, mut records) = (store.pue_book()?, store.power_records()?);
    let mut table = Table::new([
        "node",
        "state",
        "watts",
        "kflops",
        "pue",
        "quality",
        "last_seen",
        "reason",
        "since",
        "hold",
        "sleeps_24h",
        "wake_seconds",
        "cores",
        "groups",
        "macs",
        "skew_seconds",
        "kflops_source",
        "kflops_per_facility_watt",
        "machine",
        "hardware",
        "agent_version",
    ]);
    for node in store.nodes()?.into_iter().filter(|node| filter.admits_node(&node.name)) {
        let facts = node.facts.as_ref();
        let kflops = facts.and_then(|facts| facts.kflops);
        let macs = facts.iter().flat_map(|facts| &facts.interfaces).map(|interface| interface.mac);
        let pue = book.of(&node.name).at(now);
        let record = records.remove(&node.name).unwrap_or_default();
        let Standing { state, since, reason, asleep_watts } =
            Standing::of(&node, &record, collector_runs, now);
        table.push([
            node.name.as_str().into(),
            Cell::text(state),
            asleep_watts.map(Watts::get).or(node.watts).into(),
            kflops.map(|(kflops, _)| kflops).into(),
            pue.get().into(),
            asleep_watts.map(|_| Quality::Modelled).or(node.quality).map(Quality::name).into(),
            node.last_seen.into(),
            reason.into(),
            since.into(),
            Standing::hold(&record),
            u64::from(record.sleeps_in_day(now)).into(),
            record.wake_time.into(),
            facts.map(|facts| u64::from(facts.cores)).into(),
            list(book.groups().of(&node.name)),
            list(macs),
            node.skew_micros.map(|micros| micros as f64 / 1e6).into(),
            kflops.map(|(_, source)| source_name(source)).into(),
            facts.and_then(|facts| facts.kflops_per_facility_watt(pue)).into(),
            facts.and_then(|facts| facts.machine.as_deref()).into(),
            facts.map(|facts| facts.hardware.as_str()).into(),
            facts.map(|facts| facts.agent_version.as_str()).into(),
        ]);
    }
    Ok(table)
}

fn source_name(source: KflopsSource) -> &'static str {
    match source {
        KflopsSource::Condor => "condor",
        KflopsSource::Benchmark => "benchmark",
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> Cell {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    (!items.is_empty()).then(|| items.join(",")).into()
}
