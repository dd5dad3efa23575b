//! The flags that price a replay, and that give it a limit or a slowdown.

use std::sync::Arc;

use jiff::tz::TimeZone;
use roost_commands::accounts::RateFlags;
use roost_core::power::{Ceiling, Limit, LimitId, Slowdown, WeeklyHours};
use roost_model::{InvalidValue, Pue, Timestamp};
use roost_program::table::watts_for_people;
use roost_program::{Failure, note};
use roost_sim::trace::power::{Machines, Scenario};
use roost_terms::{Intensity, Price, When};

use crate::context::Context;
use crate::simulate::clocks::share;

#[derive(Debug, clap::Args)]
pub struct WhatIf {
    /// Run each node at its efficient clock within this slowdown. It needs --curves
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true)]
    max_slowdown: Option<Slowdown>,
    /// A limit on the pool's draw, such as 90kW, or 60% of its full draw
    #[arg(long, value_name = "WATTS", allow_negative_numbers = true, value_parser = level)]
    limit: Option<Level>,
    /// The limit holds only in these hours, such as 'mon-fri 13:00-18:00'
    #[arg(long, requires = "limit")]
    hours: Option<WeeklyHours>,
    /// The limit holds only while a kWh costs more than this
    #[arg(long, value_name = "PRICE", allow_negative_numbers = true, requires = "limit")]
    above_price: Option<Price>,
    /// The limit holds only while a kWh emits more than this
    #[arg(long, value_name = "GRAMS", requires = "limit")]
    above_carbon: Option<Intensity>,
    /// Move the trace's time zero to this date, to meet the tariff and carbon of another time
    #[arg(long, value_name = "T")]
    start: Option<When>,
    /// The facility's draw over the machines', for money and carbon [default: 1]
    #[arg(long, value_name = "P")]
    pue: Option<Pue>,
    #[command(flatten)]
    rates: RateFlags,
}

#[derive(Debug, Clone, Copy)]
enum Level {
    Watts(Ceiling),
    Percent(f64),
}

fn level(text: &str) -> Result<Level, InvalidValue> {
    match text.trim().ends_with('%') {
        true => share(text).map(Level::Percent),
        false => text.parse().map(Level::Watts),
    }
}

impl WhatIf {
    pub fn start(&self, zone: &TimeZone) -> Result<Option<Timestamp>, Failure> {
        Ok(self.start.map(|when| when.in_zone(zone)).transpose()?)
    }

    /// `configured` is the slowdown in the collector's file.
    pub fn scenario(
        &self,
        machines: &Machines,
        configured: Option<Slowdown>,
        zone: TimeZone,
        context: &Context,
    ) -> Result<Scenario, Failure> {
        let pricing = Arc::new(self.rates.pricing(&context.local(), zone)?);
        let curved = machines.kinds.iter().filter(|kind| kind.curve.is_some());
        let curved: u64 = curved.map(|kind| u64::from(kind.nodes)).sum();
        let fault = match () {
            () if self.max_slowdown.is_some() && curved == 0 => {
                Some("--max-slowdown needs a measured curve for some node: give --curves")
            }
            () if self.above_price.is_some() && pricing.tariff.settings().is_empty() => {
                Some("--above-price needs --price or --tariff")
            }
            () if self.above_carbon.is_some() && pricing.carbon.settings().is_empty() => {
                Some("--above-carbon needs --carbon or --carbon-series")
            }
            () => None,
        };
        fault.map_or(Ok(()), |fault| Err(Failure::bad_input(fault)))?;
        let limit = self.limit.map(|level| self.limit(level, machines)).transpose()?;
        let max_slowdown = self.max_slowdown.or(configured);
        if curved < machines.nodes() && (limit.is_some() || max_slowdown.is_some()) {
            note(format_args!(
                "warning: {} of {} nodes have no curve, so a lower clock is taken to save them no \
                 energy; give --curves",
                machines.nodes() - curved,
                machines.nodes()
            ));
        }
        Ok(Scenario { pricing, pue: self.pue, limit, max_slowdown })
    }

    fn limit(&self, level: Level, machines: &Machines) -> Result<Limit, Failure> {
        let ceiling = match level {
            Level::Watts(ceiling) => ceiling,
            Level::Percent(percent) => {
                Ceiling::new(machines.watts(|it| it.full) * percent / 100.0)?
            }
        };
        let asleep = machines.watts(|kind| kind.asleep);
        if ceiling.watts() < asleep {
            return Err(Failure::bad_input(format!(
                "a limit of {ceiling} is below the {} that the pool draws asleep; give more \
                 watts, or a share such as 60%",
                watts_for_people(asleep)
            )));
        }
        let Self { hours, above_price, above_carbon, .. } = *self;
        Ok(Limit { hours, above_price, above_carbon, ..Limit::new(LimitId(1), ceiling) })
    }
}
