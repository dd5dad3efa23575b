//! `roost efficiency --retire`: what each node group's work would have cost on the best node.

use roost_core::accounts::{Audit, Comparison, Filter, Key, NodeAudit, Retirement};
use roost_model::{Period, Pue, Timestamp};
use roost_program::Failure;
use roost_program::table::{Cell, Format};
use roost_store::Node;
use roost_store::accounts::Snapshot;
use roost_terms::Cost;

use super::columns::{self, Columns, energy};
use crate::context::Report;
use crate::rows::{self, Row, row};

const BRIEF: &str = "node_group facility_kwh cost best_cost saved_cost saved_percent idle_cost \
                     best_node? idle_facility_kwh? uncompared_facility_kwh?";
const SUMMED: &str = "core_hours facility_kwh cost co2e_kg best_facility_kwh best_cost best_co2e_kg \
                      saved_facility_kwh saved_cost idle_facility_kwh idle_cost \
                      uncompared_facility_kwh";

/// A row for each node group that `filter` admits. The best node is the whole pool's, as of `now`.
pub(super) fn report(
    snapshot: &Snapshot<'_>,
    (period, filter): (Period, &Filter),
    now: Timestamp,
) -> Result<Report, Failure> {
    let (speeds, book) = (snapshot.speeds(), snapshot.pue_book());
    let work = |node: &Node, pue| speeds.work_per_facility_watt(node.facts.as_ref()?, pue);
    let in_service = snapshot.nodes().iter().rev().filter(|node| node.retired.is_none());
    let ranked =
        in_service.filter_map(|node| Some((node, work(node, book.of(&node.name).at(now))?)));
    let best = ranked.max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((best, its_work)) = best.and_then(|(node, _)| Some((node, work(node, Pue::ONE)?)))
    else {
        return Err(Failure::failed(
            "no node's speed and full-load watts are known, so none is the best: see `roost efficiency`",
        ));
    };
    let ratios = snapshot
        .nodes()
        .iter()
        .filter_map(|node| Some((&node.name, work(node, Pue::ONE)? / its_work)));
    let mut retirement = Retirement::new((period, filter), book.of(&best.name), ratios.collect());
    snapshot.each_admitted(period, filter, |account| retirement.add(account))?;
    let mut groups = retirement.finish();
    let nodes = snapshot.audits_by_node_group(filter, period, now)?.unwrap_or_default();
    for key in nodes.keys() {
        groups.entry(key.clone()).or_default();
    }
    let columns = Columns::new(snapshot.pricing(), Format::Csv);
    let row = |key: &Key, work: &Comparison| {
        let names = row! {
            "node_group": if let Key::Name(name) = key { Some(name.as_str()) } else { None },
            "best_node": best.name.as_str(),
            "best_hardware": best.facts.as_ref().map(|facts| facts.hardware.as_str()),
        };
        [names, figures(columns, work, &nodes.get(key).copied().unwrap_or_default())].concat()
    };
    let rows = groups.iter().map(|(key, work)| row(key, work));
    let table = rows::table(&row(&Key::Unknown, &Comparison::default()), rows);
    let sum: Audit = groups.values().map(|work| work.own).sum();
    Ok(Report { table: table.brief(BRIEF).summing(SUMMED), warnings: columns.warnings(&sum) })
}

fn figures(columns: Columns, work: &Comparison, nodes: &NodeAudit) -> Row {
    // Nodes that were metered and ran no such work drew nothing for it.
    let [own, best, uncompared] = [work.own, work.best, work.uncompared].map(|audit| {
        if audit == Audit::default() { columns::zero_of(&nodes.audit) } else { audit }
    });
    let idle: Audit = [nodes.idle, nodes.other, nodes.sleep].into_iter().sum();
    let saved_kwh = energy(&own, own.facility.kwh() - best.facility.kwh());
    let is_priced = own.cost.uncovered.kwh() + best.cost.uncovered.kwh() == 0.0;
    let saved = own.cost.amount.zip(best.cost.amount).filter(|_| is_priced).map(|(own, best)| {
        Cost::from_billionths(own.rounded(Cost::PLACES) - best.rounded(Cost::PLACES))
    });
    let kwh = |audit: &Audit| energy(audit, audit.facility.kwh());
    let figures = row! {
        "core_hours": work.resources.cores.hours(),
        "facility_kwh": kwh(&own),
        "cost": columns.amount(own.cost.amount),
        "co2e_kg": columns.amount(own.carbon.amount),
        "best_facility_kwh": kwh(&best),
        "best_cost": columns.amount(best.cost.amount),
        "best_co2e_kg": columns.amount(best.carbon.amount),
        "saved_facility_kwh": saved_kwh,
        "saved_cost": columns.amount(saved),
        "saved_percent": saved_kwh.map(|saved| 100.0 * saved / own.facility.kwh()),
        "idle_facility_kwh": kwh(&idle),
        "idle_cost": columns.amount(idle.cost.amount),
        "uncompared_facility_kwh": kwh(&uncompared),
        "currency": columns.currency.map(Cell::text),
    };
    [figures, columns::quality(&own)].concat()
}
