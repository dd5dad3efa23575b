//! Gathers what a quote is made from: the pool's workers, and all that is promised or running.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use roost_core::accounts::Pricing;
use roost_core::agreements::policy::{Market, Settings};
use roost_core::agreements::sla::{Node, Reservation, Size, Slowing};
use roost_core::power::{Record, State};
use roost_model::power::Resources;
use roost_model::{NodeName, Period, Pue, Timestamp, Watts};
use roost_store::LedgerError;
use roost_store::agreements::{AgreementBook, Scope};
use roost_terms::agreement::{AgreementId, Submission, expected_end};
use roost_terms::sla::{Confidence, HORIZON};

/// For a sleeper that has not been timed.
const USUAL_WAKE_TIME: Duration = Duration::from_secs(60);

/// What `submission` has booked itself counts as free.
pub fn of(
    book: &AgreementBook<'_>,
    submission: &Submission,
    now: Timestamp,
) -> Result<Market, LedgerError> {
    let settings = book.policies()?;
    let nodes = workers(book, &settings, now)?;
    let (mut reservations, mut holds, mut booked) = (Vec::new(), Vec::new(), vec![submission.id]);
    for other in book.agreements(Scope::Watched)? {
        let is_live = other.id() != submission.id && other.submission.state.is_open();
        let booking = other.booking.iter().filter(|_| is_live);
        holds.extend(booking.clone().flat_map(|it| &it.holds).cloned());
        let held = booking.flat_map(|it| &it.reservations);
        let before = reservations.len();
        let only_on: Arc<[String]> = other.submission.terms.only_on().into();
        let confined =
            |held: &Reservation| Reservation { only_on: only_on.clone(), ..held.clone() };
        reservations.extend(held.filter(|held| held.period.until > now).map(confined));
        booked.extend((reservations.len() > before).then_some(other.id()));
    }
    reservations.extend(running(book, &booked, &nodes, now)?);
    let pricing = book.pricing_during(Period::new(now, Timestamp::MAX))?;
    Ok(Market {
        now,
        nodes: nodes.into_values().collect(),
        reservations,
        holds,
        slowing: slowing(book, &pricing, now)?,
        pricing,
        prices: book.prices()?,
        settings,
        confidence: Confidence::learn(book.estimates(&submission.user)?),
    })
}

/// The slowest efficient clock in the pool, and the limits ahead. A limit leaves at least the
/// share of the work that it leaves of the full draw, since switching nodes off would.
fn slowing(
    book: &AgreementBook<'_>,
    pricing: &Pricing,
    now: Timestamp,
) -> Result<Slowing, LedgerError> {
    let (curves, limits) = (book.clock_curves()?, book.limits(now)?);
    if curves.is_empty() && limits.is_empty() {
        return Ok(Slowing::default());
    }
    let (nodes, pues) = (book.nodes()?, book.pue_book()?);
    let efficient = nodes.iter().filter(|(_, it)| it.limit.is_none()).filter_map(|(node, it)| {
        Some(curves.get(&node.facts.as_ref()?.hardware)?.curve.speed(it.restriction.clock))
    });
    let mut periods = vec![(Period::ALL, efficient.fold(1.0, f64::min))];
    let full_draw = |group: Option<&_>| -> f64 {
        let is_in = |name| group.is_none_or(|group| pues.groups().of(name).contains(group));
        let members = nodes.iter().filter(|(node, _)| is_in(&node.name));
        members.filter_map(|(node, _)| Some(node.facts.as_ref()?.full_load.get())).sum()
    };
    let (ahead, all) = (Period::new(now, now + HORIZON), full_draw(None));
    for limit in limits.iter().filter(|limit| !limit.is_observed) {
        let speed = 1.0 - (full_draw(limit.group.as_ref()) - limit.ceiling.watts()) / all;
        periods.extend(limit.periods(ahead, pricing).into_iter().map(|period| (period, speed)));
    }
    Ok(Slowing::new(periods))
}

/// How long a node takes to be ready for a job, if it can be counted on at all.
fn readiness(record: &Record, is_connected: bool, settings: &Settings) -> Option<Duration> {
    match record.state {
        _ if record.maintenance => None,
        State::Asleep | State::Waking if record.is_offered_offline() => {
            let comes = settings.wakes || record.state == State::Waking;
            comes.then(|| record.wake_time.unwrap_or(USUAL_WAKE_TIME))
        }
        State::Draining => settings.wakes.then_some(Duration::ZERO),
        _ => is_connected.then_some(Duration::ZERO),
    }
}

/// Those with an agent, sleepers included, and the others that HTCondor lists.
pub(crate) fn workers(
    book: &AgreementBook<'_>,
    settings: &Settings,
    now: Timestamp,
) -> Result<BTreeMap<String, Node>, LedgerError> {
    let (mut listed, pues, nodes) = (book.machines()?, book.pue_book()?, book.nodes()?);
    let size = |all: Resources| Size { cpus: all.cores, memory_mb: all.memory_mib, gpus: all.gpus };
    let is_worker = |node: &roost_store::Node| node.facts.iter().any(|it| it.machine.is_some());
    let has_condor = !listed.is_empty() || nodes.iter().any(|(node, _)| is_worker(node));
    let mut workers = BTreeMap::new();
    for (node, record) in nodes.iter().filter(|(node, _)| is_worker(node) || !has_condor) {
        let Some(facts) = &node.facts else { continue };
        let all = facts.machine.as_ref().and_then(|machine| listed.remove(machine));
        // With its agent away it still runs jobs, as long as HTCondor lists it.
        let is_there = node.connected || all.is_some() && record.state == State::Unreachable;
        let Some(ready_in) = readiness(record, is_there, settings) else { continue };
        let worker = Node {
            name: facts.machine.clone().unwrap_or_else(|| node.name.to_string()),
            size: all.map_or(Size { cpus: facts.cores, memory_mb: u64::MAX, gpus: 0 }, size),
            ready_in,
            watts_per_core: Watts::new(facts.full_load.get() / f64::from(facts.cores)).ok(),
            pue: pues.of(&node.name).at(now),
        };
        workers.insert(node.name.to_string(), worker);
    }
    for (name, all) in listed {
        let (size, ready_in, pue) = (size(all), Duration::ZERO, Pue::ONE);
        let worker = Node { name: name.clone(), size, ready_in, watts_per_core: None, pue };
        workers.entry(name).or_insert(worker);
    }
    Ok(workers)
}

/// Room for the jobs that run with no booking, or beyond theirs.
fn running(
    book: &AgreementBook<'_>,
    booked: &[AgreementId],
    workers: &BTreeMap<String, Node>,
    now: Timestamp,
) -> Result<Vec<Reservation>, LedgerError> {
    let is_counted = |node: &NodeName| workers.contains_key(node.as_str());
    let mut counts = BTreeMap::<(Timestamp, u32), u32>::new();
    for (_, cores, start) in book.unbooked_attempts(booked)?.iter().filter(|it| is_counted(&it.0)) {
        *counts.entry((expected_end(*start, now), *cores)).or_default() += 1;
    }
    let reservation = |((end, cores), count): ((Timestamp, u32), u32)| Reservation {
        period: Period::new(now, end),
        size: Size::cpus(cores),
        count,
        only_on: Arc::default(),
    };
    Ok(counts.into_iter().map(reservation).collect())
}
