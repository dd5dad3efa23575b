//! `roost status`: how the pool is now, and what needs attention.

use std::collections::BTreeMap;
use std::io::Write;

use roost_core::accounts::Audit;
use roost_core::power::State;
use roost_model::Timestamp;
use roost_program::table::{Format, Table, paragraph};
use roost_program::{Failure, Findings, clock};
use roost_store::{Ledger, LedgerError};
use roost_terms::{Calendar, NamedPeriod};

use crate::accounts::report::Columns;
use crate::power::Standing;
use crate::rows::{self, Row, row};
use crate::{Context, is_running};

/// Say how the pool is now, and what needs attention. `roost` alone does the same
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost status")]
pub struct Status {}

/// The nodes as they are now.
#[derive(Default)]
struct Nodes {
    states: BTreeMap<String, u64>,
    /// Before and after PUE, of the nodes whose draw is known.
    watts: Option<(f64, f64)>,
}

impl Status {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let (mut ledger, runs, now) =
            (context.open()?, is_running(&context.data_dir), clock::now());
        let (nodes, mut findings) = (Nodes::read(&ledger, runs, now)?, Findings::default());
        super::examine(&ledger, runs, &mut findings)?;
        findings.keep_only_problems();
        let snapshot = ledger.snapshot()?;
        let columns = Columns::new(snapshot.pricing(), Format::Csv);
        let mut periods = Vec::new();
        for name in ["today", "yesterday", "this-month"] {
            let period = name.parse::<NamedPeriod>()?.period(now, snapshot.time_zone());
            let days = snapshot.pool_by_date(Calendar::Day, period, now)?;
            let audit: Audit = days.into_iter().flatten().map(|(_, audit)| audit).sum();
            let own = row! {
                "period": name,
                "facility_kwh": audit.quality.map(|_| audit.facility.kwh()),
                "quality": audit.quality.map(|quality| quality.name()),
            };
            periods.push([own, columns.charges(&audit), nodes.row(&findings)].concat());
        }
        let periods = rows::table(&periods[0].clone(), periods);
        if !context.wants_page() {
            return context.rows(periods);
        }
        let periods = periods.brief("period facility_kwh cost co2e_kg quality");
        context.written(|out| page(&nodes, &periods, &findings, out))
    }
}

impl Nodes {
    fn read(ledger: &Ledger, runs: bool, now: Timestamp) -> Result<Self, LedgerError> {
        let (book, mut records, mut all) =
            (ledger.pue_book()?, ledger.power_records()?, Self::default());
        for node in ledger.nodes()? {
            let record = records.remove(&node.name).unwrap_or_default();
            let standing = Standing::of(&node, &record, runs, now);
            *all.states.entry(standing.state.to_string()).or_default() += 1;
            if let Some((watts, _)) = standing.present_draw(&node) {
                let (it, facility) = all.watts.get_or_insert_default();
                *it += watts;
                *facility += watts * book.of(&node.name).at(now).get();
            }
        }
        Ok(all)
    }

    fn count(&self) -> u64 {
        self.states.values().sum()
    }

    /// The same on every row.
    fn row(&self, findings: &Findings) -> Row {
        let of = |state: State| self.states.get(&state.to_string()).copied().unwrap_or(0);
        row! {
            "nodes": self.count(),
            "awake_nodes": of(State::Awake),
            "asleep_nodes": of(State::Asleep),
            "it_watts": self.watts.map(|(it, _)| it),
            "facility_watts": self.watts.map(|(_, facility)| facility),
            "findings": findings.len() as u64,
        }
    }
}

fn page(
    nodes: &Nodes,
    periods: &Table,
    findings: &Findings,
    out: &mut impl Write,
) -> std::io::Result<()> {
    let states: Vec<_> =
        nodes.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let mut now = match nodes.count() {
        0 => "No node is enrolled.".to_owned(),
        1 => format!("The pool has 1 node: {}.", states.join(", ")),
        count => format!("The pool has {count} nodes: {}.", states.join(", ")),
    };
    if let Some((it, facility)) = nodes.watts {
        let [it, facility] = [it, facility].map(roost_program::table::watts_for_people);
        now += &format!("\nIt draws {it}, or {facility} with its PUE.");
    }
    writeln!(out, "{}\n", paragraph(&now))?;
    periods.write(Format::Table, out)?;
    if findings.is_empty() {
        return writeln!(out, "\nNothing needs attention. `roost doctor` also checks HTCondor.");
    }
    writeln!(out, "\nThese need attention. `roost doctor` also checks HTCondor.\n")?;
    findings.table(Format::Table).write(Format::Table, out)
}
