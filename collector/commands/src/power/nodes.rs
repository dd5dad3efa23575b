//! `roost nodes`: the pool's nodes as they are now.

use std::collections::BTreeSet;

use roost_core::power::{Hold, State};
use roost_model::{KflopsSource, Quality, Watts};
use roost_program::table::Cell;
use roost_program::{Failure, clock};

use super::standing::Standing;
use crate::flags::NodeFlags;
use crate::rows::table_of;
use crate::{Context, Warning, is_running, one_of};

/// List the enrolled nodes, with their state and latest draw
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost nodes --state unreachable,wake-failed")]
pub struct Nodes {
    #[command(flatten)]
    nodes: NodeFlags,
    /// Only the nodes in one of these states
    #[arg(long, value_delimiter = ',', value_parser = one_of(State::ALL, State::name))]
    state: Vec<State>,
}

impl Nodes {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (ledger, collector_runs) = (context.open()?, is_running(&context.data_dir));
        let (filter, now) = (self.nodes.filter(), clock::now());
        let (book, mut records) = (ledger.pue_book()?, ledger.power_records()?);
        let controls = ledger.controls()?;
        let nodes = ledger.nodes()?.into_iter().filter(|node| filter.admits_node(&node.name));
        let nodes = nodes.filter_map(|node| {
            let record = records.remove(&node.name).unwrap_or_default();
            let standing = Standing::of(&node, &record, collector_runs, now);
            (self.state.is_empty() || self.state.contains(&standing.state))
                .then_some((node, record, standing))
        });
        let revoked = ledger.enrolled_nodes()?.into_iter().filter(|member| member.is_revoked);
        let revoked: BTreeSet<_> = revoked.map(|member| member.name).collect();
        let table = table_of! {
            for (node, record, standing) in nodes;
            let facts = node.facts.as_ref();
            let kflops = facts.and_then(|facts| facts.kflops);
            let macs = facts.iter().flat_map(|facts| &facts.interfaces).map(|card| card.mac);
            let pue = book.of(&node.name).at(now);
            let draw = standing.present_draw(&node);
            let held = standing.restriction(controls.get(&node.name)).filter(|it| !it.is_none());
            let Standing { state, since, reason, asleep_watts } = standing;
            "node": node.name.as_str(),
            "state": Cell::text(state),
            "watts": asleep_watts.map(Watts::get).or(node.watts),
            "kflops": kflops.map(|(kflops, _)| kflops),
            "pue": pue.get(),
            "quality": asleep_watts.map(|_| Quality::Modelled).or(node.quality).map(Quality::name),
            "last_seen": node.last_seen,
            "reason": reason,
            "since": since,
            "hold": Standing::hold(&record),
            "sleeps_24h": u64::from(record.sleeps_in_day(now)),
            "wake_seconds": record.wake_time,
            "cores": facts.map(|facts| u64::from(facts.cores)),
            "groups": list(book.groups().of(&node.name)),
            "macs": list(macs),
            "skew_seconds": node.skew_micros.map(|micros| micros as f64 / 1e6),
            "kflops_source": kflops.map(|(_, source)| source_name(source)),
            "kflops_per_facility_watt": facts.and_then(|facts| facts.kflops_per_facility_watt(pue)),
            "machine": facts.and_then(|facts| facts.machine.as_deref()),
            "hardware": facts.map(|facts| facts.hardware.as_str()),
            "agent_version": facts.map(|facts| facts.agent_version.as_str()),
            "hs23_per_core": node.hs23,
            "restriction": held.map(Cell::text),
            "clock_ghz": held.and_then(|it| it.clock).map(|clock| clock.ghz()),
            "limit": record.limit.map(|id| id.0),
            "present_watts": draw.map(|(watts, _)| watts),
            "hold_until": record.drains_until().or(record.hold.map(Hold::until)).filter(|_| !record.maintenance),
            "enrolment": if revoked.contains(&node.name) { "revoked" } else { "enrolled" },
        };
        let table = table.brief("node state present_watts quality? hold restriction reason");
        context.rows(table.summing("present_watts cores"))?;
        context.warn((!collector_runs).then_some(Warning::NoCollector));
        Ok(())
    }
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
