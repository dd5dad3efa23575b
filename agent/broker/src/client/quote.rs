//! `roost quote`, and what the pool's answer to a deadline is in words.

use std::ffi::OsString;
use std::process::ExitCode;

use jiff::tz::TimeZone;
use roost_model::{Energy, Timestamp};
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, note};
use roost_terms::agreement::{Offer, Plan};
use roost_terms::sla::in_full;
use roost_terms::{Carbon, Cost, Currency};

use super::call::{Call, unexpected};
use super::line::Line;
use super::terms::{Wishes, site_zone};
use super::work::Work;
use crate::protocol::{Reply, Request};

/// Grams.
const CARBON_PLACES: u32 = 3;

/// Ask when a submission would run, and what it would use and cost. It reserves nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost quote job.sub --estimate 6h
  roost quote job.sub --deadline 'fri 17:00' --estimate 6h")]
pub struct Quote {
    #[command(flatten)]
    wishes: Wishes,
    /// A submit file or a DAG, and any of condor_submit's arguments
    #[arg(value_name = "FILE", required = true)]
    words: Vec<OsString>,
}

impl Quote {
    /// Prints what the pool would agree to, and queues nothing.
    pub fn run(self, format: Format) -> Result<ExitCode, Failure> {
        let has_deadline = self.wishes.has_deadline();
        let wishes = if has_deadline { self.wishes } else { self.wishes.without_slack()? };
        let (zone, mut work) = (site_zone(), Work::new(Line::read(self.words)));
        let application = wishes.application(&mut work, &zone, true)?;
        let asked = application.deadline.as_ref().map_or(Timestamp::MAX, |it| it.finish_by);
        let (is_accepted, deadline, mut plan) =
            match Call::open(&Request::Submit(Box::new(application)), true)?.reply()? {
                Reply::Agreed(agreed) => {
                    let unplanned = || {
                        Failure::failed(
                            "the broker cannot reach Roost's collector, which makes the quotes",
                        )
                    };
                    let plan = agreed.agreement.terms.plan.ok_or_else(unplanned)?;
                    (true, asked, plan)
                }
                Reply::Refused { counter: Some(offer), .. } => {
                    if has_deadline {
                        note(counter_offer(asked, &offer, &zone));
                    }
                    (false, offer.finish_by, offer.plan)
                }
                Reply::Refused { why, counter: None } => return Err(Failure::Denied(why)),
                Reply::Elsewhere => {
                    return Err(Failure::bad_input("ask for a quote on the host that it is for"));
                }
                other => return Err(unexpected(&other)),
            };
        if !has_deadline {
            // An agreement's own price is for its deadline.
            plan.price = None;
        } else if is_accepted {
            note(format_args!("the deadline is {}", in_full(asked, &zone)));
        }
        table(is_accepted || !has_deadline, has_deadline.then_some(deadline), &plan)
            .print(format)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn table(is_accepted: bool, deadline: Option<Timestamp>, plan: &Plan) -> Table {
    let (expected, unshifted) = (plan.expected, plan.unshifted);
    let saved = |now: Option<i128>, then: Option<i128>| Some(now? - then?);
    let exact = |billionths: Option<i128>| {
        billionths.map_or(Cell::Unknown, |it| Cell::Decimal(Cost::from_billionths(it).to_string()))
    };
    let cores = plan.windows.iter().map(|window| window.cores).max();
    let (columns, row): (Vec<_>, Vec<_>) = [
        ("accepted", Cell::Flag(is_accepted)),
        ("start", plan.start().into()),
        ("finish", plan.finish().into()),
        ("deadline", deadline.into()),
        ("cores", cores.map_or(Cell::Unknown, |cores| Cell::Count(cores.into()))),
        ("facility_kwh", kwh(plan).map_or(Cell::Unknown, Cell::Number)),
        ("cost", exact(expected.cost)),
        ("carbon_kg", exact(expected.carbon)),
        ("cost_saved", exact(saved(unshifted.cost, expected.cost))),
        ("carbon_kg_saved", exact(saved(unshifted.carbon, expected.carbon))),
        ("price", exact(plan.price)),
        ("currency", plan.currency.as_ref().map_or(Cell::Unknown, Cell::text)),
    ]
    .into_iter()
    .unzip();
    let mut table = Table::new(columns);
    table.push(row);
    table
}

fn kwh(plan: &Plan) -> Option<f64> {
    plan.expected.facility_joules.map(|joules| Energy::from_joules(joules).kwh())
}

pub fn counter_offer(asked: Timestamp, offer: &Offer, zone: &TimeZone) -> String {
    let [asked, offered] = [asked, offer.finish_by].map(|time| in_full(time, zone));
    format!(
        "the pool cannot promise to finish by {asked}. Its counter-offer is a deadline of {offered}"
    )
}

/// When it starts, and what is known of its energy, cost, carbon and price.
pub fn describe(plan: &Plan, zone: &TimeZone) -> String {
    let currency = plan.currency.as_ref().and_then(|code| code.parse::<Currency>().ok());
    let money = |billionths: Option<i128>| {
        let (cost, currency) = (Cost::from_billionths(billionths?), currency?);
        Some(format!("{} {currency}", currency.show(currency.round(cost))))
    };
    let carbon =
        plan.expected.carbon.map(|it| Carbon::from_billionths(it).to_places(CARBON_PLACES));
    let parts = [
        plan.start().map(|start| format!("starts {}", in_full(start, zone))),
        kwh(plan).map(|kwh| format!("about {} kWh", Cell::Number(kwh).for_people())),
        money(plan.expected.cost).map(|cost| format!("energy cost {cost}")),
        carbon.map(|kg| format!("{kg} kg CO₂e")),
        money(plan.price).map(|price| format!("price {price}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
