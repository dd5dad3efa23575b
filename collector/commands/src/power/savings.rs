//! `roost savings`: what sleep and lower clocks saved, in energy, money and carbon.

use std::collections::BTreeMap;

use roost_core::accounts::{Audit, ClockSaving};
use roost_core::power::Saving;
use roost_model::Watts;
use roost_program::table::Cell;
use roost_program::{Failure, clock};
use roost_terms::{Amount, Rated, Unit};

use crate::accounts::report::Columns;
use crate::flags::PeriodFlags;
use crate::rows::{self, Row, row};
use crate::{Context, Warning};

const METHOD: &str = "saved = time asleep × (idle watts − asleep watts) × PUE, \
    against the same nodes left on and idle. The watts are those that each agent gave as it went \
    to sleep, and the time runs from its clearance to the start of its wake";
const CLOCK_METHOD: &str = "the clocks saved = time slowed × load × (speed × watts at the highest \
    clock − watts at the lower) × PUE, against the same work at the highest clock, by each \
    model's curve";

/// Show what sleep and lower clocks saved, against leaving every node on at its highest clock
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost savings --period last-month")]
pub struct Savings {
    #[command(flatten)]
    period: PeriodFlags,
}

impl Savings {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let snapshot = ledger.snapshot()?;
        let period = self.period.in_zone(snapshot.time_zone())?;
        let columns = Columns::new(snapshot.pricing(), context.format);
        let row = |name: &str, (Saving { idle, drawn, saved }, clocks): &(Saving, ClockSaving)| {
            let own = row! {
                "node": name,
                "asleep_seconds": saved.metered,
                "idle_watts": idle.mean_watts(saved.metered).map(Watts::get),
                "asleep_watts": drawn.mean_watts(saved.metered).map(Watts::get),
                "saved_it_joules": saved.it.joules(),
                "saved_facility_joules": saved.facility.joules(),
                "saved_facility_kwh": saved.facility.kwh(),
            };
            let clocks = of_clocks(clocks);
            [own, columns.charges(saved), Columns::uncovered(saved), clocks].concat()
        };
        let (mut nodes, mut total) =
            (BTreeMap::<_, (Saving, ClockSaving)>::new(), <(Saving, ClockSaving)>::default());
        for (node, saving) in snapshot.savings(period, clock::now())? {
            nodes.entry(&node.name).or_default().0 = saving;
            total.0 += saving;
        }
        for (node, saving) in snapshot.clock_savings(period)? {
            nodes.entry(&node.name).or_default().1 = saving;
            total.1 += saving;
        }
        let last = row("total", &total);
        let rows = nodes.iter().map(|(node, savings)| row(node.as_str(), savings));
        let delay = &total.1.delay;
        let brief = match delay.slowed.is_zero() && delay.paused.is_zero() {
            true => "node asleep_seconds saved_facility_kwh cost co2e_kg?",
            false => {
                "node asleep_seconds saved_facility_kwh cost co2e_kg? slowed_seconds? \
                 clock_saved_facility_kwh clock_cost?"
            }
        };
        context.rows(rows::table(&last, rows.chain([last.clone()])).brief(brief))?;
        context.note(METHOD);
        if !total.1.delay.slowed.is_zero() {
            context.note(CLOCK_METHOD);
        }
        context.warn(columns.warnings(&total.0.saved));
        context.warn(clock_warnings(&total.1, columns));
        Ok(())
    }
}

/// A figure below zero is what a limit's clocks cost.
fn of_clocks(ClockSaving { delay, saved, extra, unknown }: &ClockSaving) -> Row {
    let is_known = unknown.is_zero() || saved.quality.or(extra.quality).is_some();
    let net = |figure: fn(&Audit) -> f64| is_known.then(|| figure(saved) - figure(extra));
    row! {
        "slowed_seconds": delay.slowed,
        "paused_seconds": delay.paused,
        "lost_seconds": delay.lost,
        "clock_saved_it_joules": net(|it| it.it.joules()),
        "clock_saved_facility_joules": net(|it| it.facility.joules()),
        "clock_saved_facility_kwh": net(|it| it.facility.kwh()),
        "clock_cost": difference(saved.cost, extra.cost),
        "clock_co2e_kg": difference(saved.carbon, extra.carbon),
    }
}

fn difference<U: Unit>(saved: Rated<U>, extra: Rated<U>) -> Option<Cell> {
    saved.amount.or(extra.amount)?;
    let [saved, extra] =
        [saved, extra].map(|it| it.amount.unwrap_or_default().rounded(Amount::<U>::PLACES));
    Some(Cell::Decimal(Amount::<U>::from_billionths(saved - extra).to_string()))
}

fn clock_warnings(total: &ClockSaving, columns: Columns) -> impl Iterator<Item = Warning> {
    let all: Audit = [total.saved, total.extra].into_iter().sum();
    let uncovered = |is_used: bool, rate, kwh: f64| {
        (is_used && kwh > 0.0).then_some(Warning::ClocksWithoutRate(rate, kwh))
    };
    let warnings = [
        (!total.unknown.is_zero()).then_some(Warning::SlowedWithoutCurve(total.unknown)),
        uncovered(columns.currency.is_some(), "tariff", all.cost.uncovered.kwh()),
        uncovered(columns.has_carbon, "carbon intensity", all.carbon.uncovered.kwh()),
    ];
    warnings.into_iter().flatten()
}
