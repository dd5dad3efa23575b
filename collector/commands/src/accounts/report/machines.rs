//! The reports that tell which machines to switch off, or to replace.

use std::cmp::Reverse;

use roost_core::accounts::{Audit, Filter, NodeAudit};
use roost_model::{NodeFacts, Period, Pue, Timestamp};
use roost_program::table::{Cell, Format};
use roost_store::LedgerError;
use roost_store::accounts::Snapshot;

use super::Report;
use super::columns::{self, Columns, energy};
use crate::sheet::{self, row};

/// The energy that nodes drew, awake, for cores that no job had reserved. The most first.
pub fn idle(
    ledger: &Snapshot<'_>,
    period: Period,
    filter: &Filter,
    format: Format,
    now: Timestamp,
) -> Result<Report, LedgerError> {
    let columns = Columns::new(ledger.pricing(), format);
    let mut nodes = ledger.node_audits(period, now)?;
    nodes.retain(|(node, _)| filter.admits_node(&node.name));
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
    let sum: Audit = nodes.iter().map(|(_, whole)| whole.idle.lasting(whole.audit.seconds)).sum();
    let table = sheet::table(&row("", &NodeAudit::default()), rows);
    Ok(Report { table, warnings: columns.warnings(&sum) })
}

/// Nodes by the work that they do for a watt at full load, the best first. Equals share a rank.
pub fn efficiency(
    ledger: &Snapshot<'_>,
    filter: &Filter,
    format: Format,
    now: Timestamp,
) -> Report {
    let columns = Columns::new(ledger.pricing(), format);
    let mut nodes = Vec::new();
    for node in ledger.nodes().iter().filter(|node| filter.admits_node(&node.name)) {
        let factors = ledger.pricing().at(&ledger.pue_book().of(&node.name), now);
        let ratio = node.facts.as_ref().and_then(|f| f.kflops_per_facility_watt(factors.pue));
        nodes.push((node, factors, ratio));
    }
    nodes.sort_by(|a, b| b.2.unwrap_or(-1.0).total_cmp(&a.2.unwrap_or(-1.0)));
    let row = |name: &str, facts: Option<&NodeFacts>, pue: Pue, ratio: Option<f64>| {
        let better = nodes.partition_point(|other| other.2 > ratio) as u64;
        row! {
            "rank": ratio.map(|_| better + 1),
            "node": name,
            "kflops_per_facility_watt": ratio,
            "kflops": facts.and_then(|facts| facts.kflops).map(|(kflops, _)| kflops),
            "cores": facts.map(|facts| u64::from(facts.cores)),
            "full_load_watts": facts.map(|facts| facts.full_load.get()),
            "pue": pue.get(),
        }
    };
    let hour = std::time::Duration::from_secs(3600);
    let rest = |facts: Option<&NodeFacts>, an_hour: Audit| {
        let hardware = row! { "hardware": facts.map(|facts| Cell::text(&facts.hardware)) };
        [columns::quality(&an_hour), columns.hourly(&an_hour), hardware].concat()
    };
    let rows = nodes.iter().map(|&(node, factors, ratio)| {
        let facts = node.facts.as_ref();
        let an_hour = facts
            .zip(node.quality)
            .map(|(facts, quality)| Audit::term(factors, facts.full_load * hour, hour, quality));
        let own = row(node.name.as_str(), facts, factors.pue, ratio);
        [own, rest(facts, an_hour.unwrap_or_default())].concat()
    });
    let blank = [row("", None, Pue::ONE, None), rest(None, Audit::default())].concat();
    let unranked = nodes.iter().filter(|(.., ratio)| ratio.is_none()).count();
    let warning = format!("no rank for {unranked} of the nodes: their kflops or watts are unknown");
    let warnings = (unranked > 0).then_some(warning).into_iter().collect();
    Report { table: sheet::table(&blank, rows), warnings }
}
