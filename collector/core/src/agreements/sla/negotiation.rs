//! Offers and counter-offers between one user and several resources.

use std::borrow::Cow;
use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::sla::{Conditions, Cpus, Expression, Number, SlaError, Terms};

use super::resource::best;
use super::{Allocation, Booking, Resource};

/// Of the window, in per cent: how much later a deadline the user takes from a counter-offer.
pub const PATIENCE: u32 = 25;
/// How far above and below an offer's number of processors a resource looks for its counter-offer.
const NEARBY_CPUS: u32 = 64;

/// How a simulated user words its offers, and how many it makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Protocol {
    pub wording: Wording,
    /// Offers that the user may make. With one, no counter-offer is heard.
    pub rounds: u32,
}

/// How much of a user's terms the resources are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// The resources see the ranges and formulas.
    Expressive,
    /// The user picks a number of processors, and the resources see only constants.
    Traditional,
}

/// How a negotiation ended: how many offers it took, and the deal if there was one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Negotiated {
    pub offers: u32,
    pub deal: Option<Deal>,
}

/// The resource, the place on it and the deadline that a negotiation settled on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deal {
    /// An index of the resources.
    pub resource: usize,
    pub allocation: Allocation,
    /// Later than the terms' own, if the user took such a counter-offer.
    pub deadline: Timestamp,
}

/// Each offer goes to every resource, and the best acceptance is booked.
pub fn negotiate(
    resources: &mut [Resource],
    terms: &Terms,
    protocol: Protocol,
    booking: Booking,
) -> Result<Negotiated, SlaError> {
    let choices = terms.cpu_choices();
    let window = Period::new(terms.earliest.unwrap_or(Timestamp::MIN), terms.deadline);
    let last_deadline = terms.deadline + window.length() / 100 * PATIENCE;
    let (mut cpus, mut tried) = (terms.usual_cpus(), Vec::new());
    let mut extension = None;
    for offers in 1..=protocol.rounds {
        let mut offer = match protocol.wording {
            Wording::Expressive => Cow::Borrowed(terms),
            Wording::Traditional => Cow::Owned(fixed(terms, cpus, resources)?),
        };
        if let Some(deadline) = extension {
            offer.to_mut().deadline = deadline;
        }
        if let Some((resource, allocation)) = best_acceptance(resources, &offer, booking)? {
            resources[resource].book(&allocation);
            let deal = Deal { resource, allocation, deadline: offer.deadline };
            return Ok(Negotiated { offers, deal: Some(deal) });
        }
        if offers == protocol.rounds || extension.is_some() {
            return Ok(Negotiated { offers, deal: None });
        }
        tried.push(cpus);
        if protocol.wording == Wording::Traditional && choices.len() > tried.len() {
            let length = booking.length(offer.under(offer.at_rest(cpus)).lengths()?);
            let hints = resources.iter().flat_map(|it| other_widths(it, window, cpus, length));
            let open = hints.filter(|it| choices.contains(it) && !tried.contains(it));
            if let Some(other) = open.min_by_key(|other| other.abs_diff(cpus)) {
                cpus = other;
                continue;
            }
        }
        // What is left to counter with is the soonest that the offer could end as it is.
        offer.to_mut().deadline = last_deadline;
        let fits: Result<Vec<_>, _> = resources.iter().map(|it| it.fits(&offer, booking)).collect();
        extension = fits?.iter().flatten().map(|allocation| allocation.period.until).min();
        if extension.is_none() {
            return Ok(Negotiated { offers, deal: None });
        }
    }
    Ok(Negotiated { offers: 0, deal: None })
}

fn best_acceptance(
    resources: &[Resource],
    offer: &Terms,
    booking: Booking,
) -> Result<Option<(usize, Allocation)>, SlaError> {
    let mut all = Vec::new();
    for (index, resource) in resources.iter().enumerate() {
        all.extend(resource.offer(offer, booking)?.map(|allocation| (index, allocation)));
    }
    Ok(best(all, |(_, allocation)| allocation))
}

/// The numbers of processors on which the same area would fit. A resource that sees only constants
/// can but assume that the job's speed is in proportion to them.
fn other_widths(
    resource: &Resource,
    window: Period,
    cpus: u32,
    length: Duration,
) -> impl Iterator<Item = u32> {
    let nearby = cpus.saturating_sub(NEARBY_CPUS).max(1)..=cpus.saturating_add(NEARBY_CPUS);
    nearby.take_while(|&other| other <= resource.cpus).filter(move |&other| {
        let length = length.saturating_mul(cpus) / other;
        resource.free.earliest_fit(window, length, other.into()).is_some()
    })
}

/// The terms as constants. The user cannot know the bandwidth that the job will get, and so gives
/// the run time for the worst: a resource that is otherwise full.
fn fixed(terms: &Terms, cpus: u32, resources: &[Resource]) -> Result<Terms, SlaError> {
    // The job's own processors are not yet in the load when it starts.
    let worst = resources.iter().map(|resource| {
        let load = Number::from(resource.cpus.saturating_sub(cpus))
            .over(resource.cpus.into())
            .unwrap_or_default();
        resource.with_bandwidth(terms, Conditions { load, ..terms.at_rest(cpus) })
    });
    let worst = worst.collect::<Result<Vec<_>, _>>()?.into_iter().min_by_key(|it| it.bandwidth);
    let mut scope = terms.under(worst.unwrap_or(terms.at_rest(cpus)));
    let lengths = scope.lengths()?;
    Ok(Terms {
        earliest: terms.earliest,
        cpus: Cpus::any_of([cpus]),
        estimate: lengths.estimate().map(Expression::duration),
        maximum: lengths.maximum().map(Expression::duration),
        price: scope.value()?.map(Expression::number),
        ..Terms::by(terms.deadline)
    })
}
