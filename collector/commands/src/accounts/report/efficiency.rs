//! `roost efficiency`: which nodes to use first, and which to replace.

use roost_core::accounts::{Audit, Filter};
use roost_model::{NodeFacts, Pue, Timestamp};
use roost_program::table::{Cell, Format};
use roost_program::{Failure, clock};
use roost_store::accounts::Snapshot;

use super::columns::{self, Columns};
use crate::context::Report;
use crate::flags::{NodeAndGroupFlags, PeriodFlags};
use crate::rows::{self, row};
use crate::{Context, Warning};

/// Rank the nodes by work per facility watt at full load, in HS23 if all have it and else in kflops
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost efficiency --format csv
  roost efficiency --retire --node-group teaching --period last-year")]
pub struct Efficiency {
    #[command(flatten)]
    nodes: NodeAndGroupFlags,
    /// Show what each node group's work would have cost on the pool's best node
    #[arg(long)]
    retire: bool,
    #[command(flatten)]
    period: PeriodFlags,
}

impl Efficiency {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        context.report(|snapshot| {
            let filter = self.nodes.filter(snapshot.pue_book().groups())?;
            let period = self.period.in_zone(snapshot.time_zone())?;
            if self.retire {
                return super::retire::report(snapshot, (period, &filter), clock::now());
            }
            if period != roost_model::Period::ALL {
                return Err(Failure::bad_input(
                    "the ranking is of the present: a period needs --retire",
                ));
            }
            Ok(efficiency(snapshot, &filter, context.format, clock::now()))
        })
    }
}

/// Nodes by the work that they do for a watt at full load, the best first. Equals share a rank.
fn efficiency(snapshot: &Snapshot<'_>, filter: &Filter, format: Format, now: Timestamp) -> Report {
    let speeds = snapshot.speeds();
    let columns = Columns::new(snapshot.pricing(), format);
    let mut nodes = Vec::new();
    for node in snapshot.nodes().iter().filter(|node| filter.admits_node_at(&node.name, now)) {
        let factors = snapshot.pricing().at(&snapshot.pue_book().of(&node.name), now);
        let ratio = node.facts.as_ref().and_then(|f| speeds.work_per_facility_watt(f, factors.pue));
        nodes.push((node, factors, ratio));
    }
    nodes.sort_by(|a, b| b.2.unwrap_or(-1.0).total_cmp(&a.2.unwrap_or(-1.0)));
    let row = |name: &str, facts: Option<&NodeFacts>, pue: Pue, ratio: Option<f64>| {
        let better = nodes.partition_point(|other| other.2 > ratio) as u64;
        row! {
            "rank": ratio.map(|_| better + 1),
            "node": name,
            "kflops_per_facility_watt": facts.and_then(|facts| facts.kflops_per_facility_watt(pue)),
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
    let scores = |facts: Option<&NodeFacts>, hs23: Option<f64>, pue: Pue| {
        let known = facts.zip(hs23);
        row! {
            "hs23": known.map(|(facts, hs23)| hs23 * f64::from(facts.cores)),
            "hs23_per_facility_watt": known.and_then(|(facts, hs23)| facts.per_facility_watt(hs23, pue)),
        }
    };
    let rows = nodes.iter().map(|&(node, factors, ratio)| {
        let facts = node.facts.as_ref();
        let an_hour = facts
            .zip(node.quality)
            .map(|(facts, quality)| Audit::term(factors, facts.full_load * hour, hour, quality));
        let own = row(node.name.as_str(), facts, factors.pue, ratio);
        [own, rest(facts, an_hour.unwrap_or_default()), scores(facts, node.hs23, factors.pue)]
            .concat()
    });
    let blank =
        [row("", None, Pue::ONE, None), rest(None, Audit::default()), scores(None, None, Pue::ONE)]
            .concat();
    let unranked = nodes.iter().filter(|(.., ratio)| ratio.is_none()).count();
    let mut warnings = Vec::from_iter((unranked > 0).then_some(Warning::Unranked(unranked)));
    warnings.extend((speeds.lacking() > 0).then_some(Warning::Unscored(speeds.lacking())));
    let brief = match speeds.is_by_hs23() {
        true => "rank node hs23_per_facility_watt full_load_watts quality cost_per_hour hs23?",
        false => "rank node kflops_per_facility_watt full_load_watts quality cost_per_hour cores?",
    };
    Report { table: rows::table(&blank, rows).brief(brief), warnings }
}
