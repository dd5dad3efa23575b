//! Orders a workload, negotiates each agreement, runs the jobs and settles them.

use std::collections::{HashMap, VecDeque};
use std::str::FromStr;
use std::time::Duration;

use roost_core::agreements::sla::{
    Booking, Deal, Protocol, Resource, Wording, in_order, negotiate,
};
use roost_model::{Period, Timestamp};
use roost_terms::Cost;
use roost_terms::sla::{
    Confidence, Expression, HORIZON, Number, PriceList, RECORD_LENGTH, Run, SlaError, Timeliness,
};

use super::machine::{Booked, Departure, Machine};
use super::{Agreement, Fate, Outcome, Site};

/// The sites that are simulated, and the rules by which they accept work.
#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    pub sites: Vec<Site>,
    pub bandwidth: Option<Expression>,
    pub order: Order,
    pub protocol: Protocol,
    pub trust: Trust,
    /// The requests of each such time are ordered and decided as it begins. `None` is all at once.
    pub batch: Option<Duration>,
    /// For agreements that name no price.
    pub prices: PriceList,
    pub seed: u64,
}

/// How requests are queued: shuffled by the seed, or lowest value of a formula first.
#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    Random,
    Lowest(Expression),
}

/// What the scheduler books for a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Maximum,
    Estimate,
    /// The estimate, weighed by its user's record.
    Learnt,
}

/// Why a simulation stopped: a fault in one job's terms, or in the set-up.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SimulationError {
    #[error("job {}: {cause}", index + 1)]
    Job { index: usize, cause: SlaError },
    #[error(transparent)]
    Setup(#[from] SlaError),
}

impl FromStr for Order {
    type Err = SlaError;
    fn from_str(text: &str) -> Result<Self, SlaError> {
        if text.trim().eq_ignore_ascii_case("random") {
            Ok(Self::Random)
        } else {
            text.parse().map(Self::Lowest)
        }
    }
}

impl Setup {
    /// One resource, one offer each, and a core-hour at 1.
    pub fn new(cpus: u32, order: Order) -> Self {
        Self {
            sites: vec![Site::always_open(cpus)],
            bandwidth: None,
            order,
            protocol: Protocol { wording: Wording::Expressive, rounds: 1 },
            trust: Trust::Learnt,
            batch: None,
            prices: PriceList::new("1".parse().expect("1 is a price")),
            seed: 0,
        }
    }

    /// Runs the workload until every job has ended. The same seed gives the same outcome.
    pub fn simulate(&self, workload: &[Agreement]) -> Result<Outcome, SimulationError> {
        let arrivals = workload.iter().map(|it| Period::new(it.earliest(), it.earliest()));
        let span =
            arrivals.reduce(Period::hull).unwrap_or(Period::new(Timestamp::MIN, Timestamp::MIN));
        let open =
            self.sites.iter().map(|it| it.open(Period::new(span.since, span.until + HORIZON)));
        let resources = self.sites.iter().zip(open).map(|(site, free)| Resource {
            cpus: site.cpus,
            free,
            bandwidth: self.bandwidth.clone(),
        });
        let resources: Vec<Resource> = resources.collect();
        let capacity = resources.iter().map(|it| it.free.core_time(span)).sum();
        let mut world = World {
            setup: self,
            workload,
            machines: resources.iter().map(|it| Machine::new(it.free.clone())).collect(),
            resources,
            fates: Vec::new(),
            records: HashMap::new(),
        };
        world.fates = (0..workload.len()).map(|it| world.unheard(it)).collect::<Result<_, _>>()?;
        let decided_at = |&index: &usize| {
            let (time, batch) =
                (workload[index].earliest().seconds(), self.batch?.as_secs().max(1));
            Some(Timestamp::from_seconds(time - (time as u64 % batch) as i64))
        };
        let mut queue = self.ordered(workload, &world.resources[0])?;
        queue.sort_by_key(decided_at);
        for batch in queue.chunk_by(|a, b| decided_at(a) == decided_at(b)) {
            world.live_until(decided_at(&batch[0]).unwrap_or(Timestamp::MIN))?;
            batch.iter().try_for_each(|&index| world.decide(index).map_err(blame(index)))?;
        }
        world.live_until(Timestamp::from_micros(i64::MAX))?;
        Ok(Outcome { fates: world.fates, span, capacity })
    }

    fn ordered(
        &self,
        workload: &[Agreement],
        first: &Resource,
    ) -> Result<Vec<usize>, SimulationError> {
        let Order::Lowest(by) = &self.order else {
            let mut all: Vec<usize> = (0..workload.len()).collect();
            fastrand::Rng::with_seed(self.seed).shuffle(&mut all);
            return Ok(all);
        };
        let all = workload.iter().map(|agreement| &agreement.terms);
        in_order(all, by, first).map_err(|(index, cause)| blame(index)(cause))
    }
}

fn blame(index: usize) -> impl Fn(SlaError) -> SimulationError {
    move |cause| SimulationError::Job { index, cause }
}

struct World<'a> {
    setup: &'a Setup,
    workload: &'a [Agreement],
    resources: Vec<Resource>,
    machines: Vec<Machine>,
    fates: Vec<Fate>,
    /// Each user's last estimates, and how long those jobs ran.
    records: HashMap<&'a str, VecDeque<(Duration, Duration)>>,
}

impl World<'_> {
    fn unheard(&self, index: usize) -> Result<Fate, SimulationError> {
        let agreement = &self.workload[index];
        let conditions = self.resources[0].when_empty(&agreement.terms).map_err(blame(index))?;
        let run = agreement.run_under(conditions).map_err(blame(index))?;
        let area = run.as_micros() * u128::from(conditions.cpus);
        Ok(Fate {
            area,
            offers: 0,
            deal: None,
            ran: None,
            timeliness: None,
            income: Cost::default(),
        })
    }

    fn decide(&mut self, index: usize) -> Result<(), SlaError> {
        let agreement = &self.workload[index];
        let booking = match self.setup.trust {
            Trust::Maximum => Booking::Maximum,
            Trust::Learnt if agreement.is_uncertain() => {
                let record = self.records.get(&*agreement.user).into_iter().flatten();
                Booking::Estimate(Confidence::learn(record.copied()))
            }
            _ => Booking::Estimate(Confidence::FULL),
        };
        let outcome =
            negotiate(&mut self.resources, &agreement.terms, self.setup.protocol, booking)?;
        (self.fates[index].offers, self.fates[index].deal) = (outcome.offers, outcome.deal);
        if let Some(Deal { resource, allocation, deadline }) = outcome.deal {
            self.machines[resource].expect(Booked {
                job: index,
                cpus: allocation.conditions.cpus.into(),
                start: allocation.period.since,
                allowed: allocation.period.length(),
                earliest: agreement.earliest(),
                last_start: deadline - allocation.lengths.expected(),
                run: agreement.run_under(allocation.conditions)?,
                may_advance: !self.resources[resource].varies(&agreement.terms),
            });
        }
        Ok(())
    }

    fn live_until(&mut self, time: Timestamp) -> Result<(), SimulationError> {
        let pairs = self.machines.iter_mut().zip(&mut self.resources);
        let departures: Vec<Departure> =
            pairs.flat_map(|(it, plan)| it.run(time, &mut plan.free)).collect();
        departures
            .into_iter()
            .try_for_each(|(index, ran)| self.settle(index, ran).map_err(blame(index)))
    }

    fn settle(&mut self, index: usize, ran: Option<Period>) -> Result<(), SlaError> {
        let (agreement, fate) = (&self.workload[index], &mut self.fates[index]);
        let Deal { allocation, deadline, .. } = fate.deal.expect("only booked jobs end");
        let estimate = allocation.lengths.estimate().filter(|_| self.setup.trust != Trust::Maximum);
        let run = Run {
            cpus: allocation.conditions.cpus,
            estimate,
            allowed: allocation.period.length(),
            deadline,
            ran: ran.map_or(Duration::ZERO, Period::length),
            ended: ran.map_or(Timestamp::MAX, |period| period.until),
        };
        if let (Some(estimate), Some(_), true) = (estimate, ran, agreement.is_uncertain()) {
            let record = self.records.entry(&agreement.user).or_default();
            record.push_back((estimate, run.ran));
            record.drain(..record.len().saturating_sub(RECORD_LENGTH));
        }
        let settlement = self.setup.prices.settle(&run);
        let own = match settlement.verdict {
            Timeliness::Missed => (agreement.terms.under(allocation.conditions).penalty()?)
                .and_then(|penalty| Number::ZERO.minus(penalty)),
            _ => allocation.value.and_then(|value| value.times(allocation.satisfaction)),
        };
        fate.income = own.map_or(settlement.total(), Number::cost);
        (fate.ran, fate.timeliness) = (ran, Some(settlement.verdict));
        Ok(())
    }
}
