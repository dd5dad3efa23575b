//! What the simulated site's admin would have set, and what its planner would remember.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::{Assignment, Payer, Plan, Scope};
use roost_core::power::{Effects, Event, Means, Record, Sleep, State, Trigger};
use roost_model::{Period, Pue, Timestamp};
use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::accounts::{Author, NewRate};
use roost_terms::{Month, Week};

use super::machine::{Machine, Status};
use super::models::{self, MODELS};
use super::pool::daylight;

const HOUR: Duration = Duration::from_secs(3600);
/// How far ahead the carbon intensities reach.
const FUTURE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Each accounting group's cost centre. One group has none, and so is billed as unassigned.
const COST_CENTRES: [(&str, &str); 4] = [
    ("physics", "Physical sciences"),
    ("chemistry", "Physical sciences"),
    ("biology", "Life sciences"),
    ("earth", "Earth sciences"),
];

pub fn author() -> Author {
    Author { name: "demo".to_owned(), at: clock::now() }
}

pub fn last_month(zone: &TimeZone) -> Month {
    Month::of(Month::of(clock::now(), zone).period(zone).since - HOUR, zone)
}

/// Sets the groups and their PUEs, cost centres, a tariff and carbon. Gives the site's zone.
pub fn configure(ledger: &mut Ledger) -> Result<TimeZone, Failure> {
    let by = author();
    let here = TimeZone::system();
    let zone = here.iana_name().and_then(|name| ledger.set_time_zone(name, &by).ok());
    let zone = zone.unwrap_or(TimeZone::UTC);
    for model in &MODELS {
        let (group, members) = (model.group.parse()?, format!("sim-{}-*", model.group).parse()?);
        ledger.add_to_group(&group, &[members], None, &by)?;
        let (scope, pue) = (Scope::Group(group), Pue::new(model.pue)?);
        ledger.set_pue(&scope, pue, Some(Timestamp::MIN), &by)?;
    }
    let mut centres = Vec::new();
    for (group, centre) in COST_CENTRES {
        let (group, payers) = (Some(group.to_owned()), centre.parse::<Payer>()?.into());
        centres.push(Assignment { user: None, group, first_day: None, last_day: None, payers });
    }
    ledger.set_enforces_groups(true, &by)?;
    ledger.set_cost_centres(&centres, true, &by)?;
    let source = || Some("simulated".to_owned());
    let plan = Plan::Weekly(Week::new("0.17".parse()?, vec!["07:00-19:00=0.29".parse()?])?);
    let tariff = NewRate { plan, from: None, source: source() };
    ledger.set_tariff(tariff, Some("EUR".parse()?), &by)?;

    let mut hours = Vec::new();
    let mut hour = last_month(&zone).period(&zone).since;
    while hour < by.at + FUTURE {
        let grams = format!("{:.0}", 320.0 - 150.0 * daylight(hour, &zone));
        hours.push((Period::new(hour, hour + HOUR), grams.parse()?));
        hour = hour + HOUR;
    }
    let carbon =
        NewRate { plan: Plan::Series(hours.into_iter().collect()), from: None, source: source() };
    ledger.set_intensity(carbon, &by)?;
    Ok(zone)
}

/// The machines' past sleeps and present states, as a planner that had seen them would keep them.
pub fn memory(machines: &[Machine], now: Timestamp) -> Effects {
    let mut effects = Effects::default();
    for (index, machine) in machines.iter().enumerate() {
        let mut record = Record::default();
        record.wake_on_lan = Some(models::wake_on_lan(index));
        record.quarantine = (machine.status == Status::Stuck).then_some(now + HOUR * 24);
        let mut enter = |state, at, trigger: Trigger, sleep: Option<Sleep>| {
            let (by, what) = (trigger.author().to_owned(), trigger.to_string());
            effects.events.push(Event { at, node: machine.name.clone(), state, by, what });
            (record.state, record.since, record.trigger) = (state, at, trigger);
            record.sleep = sleep.or(record.sleep);
            effects.records.push((machine.name.clone(), record.clone()));
        };
        let (asleep_watts, idle_watts) = (machine.model.asleep, machine.model.idle);
        let sleep = |since, until| Some(Sleep { since, until, asleep_watts, idle_watts });
        for &Period { since, until } in &machine.sleeps {
            enter(State::Asleep, since, Trigger::Idle, None);
            let woken = Trigger::WokenBy(Means::Packet);
            enter(State::Awake, until, woken, sleep(since, Some(until)));
        }
        let since = machine.since;
        match machine.status {
            Status::Up => {}
            Status::Asleep => enter(State::Asleep, since, Trigger::Idle, sleep(since, None)),
            Status::Down => enter(State::Unreachable, since, Trigger::Disconnected, None),
            Status::Stuck => {
                enter(State::Asleep, since, Trigger::Idle, sleep(since, None));
                let failed = since.max(now - HOUR / 2);
                enter(State::WakeFailed, failed, Trigger::NoReturn(vec![Means::Packet]), None);
            }
        }
    }
    effects.events.sort_by_key(|event| event.at);
    effects
}
