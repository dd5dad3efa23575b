//! `roost simulate clocks`: the setting that the pool's policy would choose for each machine.

use std::path::PathBuf;

use roost_core::power::Slowdown;
use roost_model::InvalidValue;
use roost_model::power::ClockPoint;
use roost_program::table::{Cell, Table};
use roost_program::{Failure, note};
use roost_sim::clocks::{self, Curves, Model};

use crate::context::Context;

/// Show the clock that each machine would run at, for least energy or under a limit
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost simulate clocks curves.csv --max-slowdown 10
  roost simulate clocks curves.csv --limit 60")]
pub struct Clocks {
    /// A table with a row for each machine and clock: machine, ghz, watts and hs23
    curves: PathBuf,
    /// How much slower than at its highest clock a machine may run [default: 100]
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true, conflicts_with = "limit")]
    max_slowdown: Option<Slowdown>,
    /// Keep the most work within this share of what one of each draws at its highest clock
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true, value_parser = share)]
    limit: Option<f64>,
}

pub(super) fn share(text: &str) -> Result<f64, InvalidValue> {
    let fix = "give a percentage above 0 and up to 100, such as 60";
    let percent = text.trim().strip_suffix('%').unwrap_or(text).trim().parse().ok();
    (percent.filter(|&percent| percent > 0.0 && percent <= 100.0))
        .ok_or_else(|| InvalidValue::new("a limit", text, fix))
}

impl Clocks {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let Curves { models, notes } = clocks::read(&self.curves)?;
        notes.iter().for_each(note);
        let curves: Vec<_> = models.iter().map(|model| &model.curve).collect();
        let within = self.max_slowdown.map_or(Slowdown::new(100.0), Ok)?;
        let chosen = match self.limit {
            Some(percent) => clocks::limited(&curves, percent),
            None => curves.iter().map(|curve| Some(within.efficient(curve.points()))).collect(),
        };
        context.view.of(table(&models, &chosen))?.print(context.format)
    }
}

/// Watts and work.
type Load = (f64, f64);

fn table(models: &[Model], chosen: &[Option<ClockPoint>]) -> Table {
    let mut table = Table::new([
        "machine",
        "ghz",
        "energy_change_percent",
        "speed_change_percent",
        "watts",
        "power_change_percent",
    ]);
    let row = |name: &str, ghz: Option<f64>, (watts, work): Load, highest: Load| {
        let change = |ratio: f64| Cell::from(100.0 * (ratio - 1.0));
        let (power, speed) = (watts / highest.0, work / highest.1);
        // A machine that is off does no work, so it has no energy for the same work.
        let energy = (work > 0.0).then(|| change(power / speed));
        [name.into(), ghz.into(), energy.into(), change(speed), watts.into(), change(power)]
    };
    let load = |point: ClockPoint| (point.watts.get(), point.work);
    let mut totals = [(0.0, 0.0); 2];
    for (Model { machine, curve, .. }, point) in models.iter().zip(chosen) {
        let loads = [point.map_or((0.0, 0.0), load), load(curve.highest())];
        let ghz = point.map_or(0.0, |point| point.clock.ghz());
        table.push(row(machine, Some(ghz), loads[0], loads[1]));
        totals.iter_mut().zip(loads).for_each(|(sum, it)| *sum = (sum.0 + it.0, sum.1 + it.1));
    }
    table.with_total(row("total", None, totals[0], totals[1]))
}
