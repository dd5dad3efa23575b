//! The pool's nodes as they are now.

use roost_core::silence_limit;
use roost_model::{KflopsSource, Quality, Timestamp};
use roost_program::table::{Cell, Table};
use roost_store::{Node, Store, StoreError};

/// With no collector running, no node can be reached, whatever the ledger last heard.
pub fn nodes(store: &Store, collector_runs: bool, now: Timestamp) -> Result<Table, StoreError> {
    let book = store.pue_book()?;
    let mut table = Table::new([
        "node",
        "state",
        "watts",
        "kflops",
        "pue",
        "quality",
        "last_seen",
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
    for node in store.nodes()? {
        let facts = node.facts.as_ref();
        let kflops = facts.and_then(|facts| facts.kflops);
        let macs = facts.iter().flat_map(|facts| &facts.interfaces).map(|interface| interface.mac);
        let pue = book.of(&node.name).at(now);
        let awake = collector_runs && is_reporting(&node, now);
        table.push([
            node.name.as_str().into(),
            if awake { "awake" } else { "unreachable" }.into(),
            node.watts.into(),
            kflops.map(|(kflops, _)| kflops).into(),
            pue.get().into(),
            node.quality.map(Quality::name).into(),
            node.last_seen.into(),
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

fn is_reporting(node: &Node, now: Timestamp) -> bool {
    let limit = silence_limit(node.interval());
    node.connected && node.last_seen.is_some_and(|seen| now.since(seen) <= limit)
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
