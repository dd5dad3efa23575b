//! Lays a request's jobs into the free capacity, each at its earliest fit from a given start.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{Period, Timestamp};
use roost_terms::sla::{Conditions, Confidence, HORIZON, Lengths, Number, SlaError};

use super::capacity::{self, with};
use super::outlook::Load;
use super::{Booked, Hold, Pool, Request, Reservation, Size, Slowing, Task, caps};
use crate::agreements::sla::Profile;
use crate::agreements::sla::workflow::parents_first;

/// Jobs of more different sizes than this are all planned at the largest, to bound the work.
const MOST_SIZES: usize = 16;

/// One way to run a request.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub cpus: Option<u32>,
    /// When the jobs were let into the plan.
    pub from: Timestamp,
    /// From the first job's start to the end of the last one's allowance.
    pub period: Period,
    pub conditions: Conditions,
    /// The terms' own.
    pub lengths: Lengths,
    pub tasks: Vec<Booked>,
    pub reservations: Vec<Reservation>,
    pub holds: Vec<Hold>,
    /// If each job runs as long as expected.
    pub loads: Vec<Load>,
    pub satisfaction: Number,
}

pub(super) struct Planner<'a> {
    pool: &'a Pool<'a>,
    request: &'a Request<'a>,
    order: Vec<usize>,
    places: BTreeMap<Size, Profile>,
    /// What is free of each of the request's caps.
    caps: Vec<Profile>,
    /// The size at which every job is planned, if there are too many.
    largest: Option<Size>,
    /// The least that any node has.
    memory_per_cpu: u64,
}

impl<'a> Planner<'a> {
    pub fn new(
        pool: &'a Pool<'a>,
        request: &'a Request<'a>,
        choices: &[Option<u32>],
    ) -> Result<Self, SlaError> {
        let tasks = request.tasks.iter();
        let order = parents_first(tasks.clone().map(|it| (&*it.name, &*it.parents)).collect())?;
        let sizes: BTreeSet<Size> = tasks.map(|task| task.size).collect();
        let hull = sizes.iter().copied().reduce(Size::hull);
        let largest = hull.filter(|_| sizes.len() > MOST_SIZES);
        let sizes = largest.map_or(sizes, |size| BTreeSet::from([size]));
        let sizes = choices.iter().flat_map(|&cpus| sizes.iter().map(move |&it| with(it, cpus)));
        let Pool { nodes, reservations, now, .. } = *pool;
        let places = capacity::places(nodes, reservations, request.only_on, &sizes.collect(), now);
        let per_cpu =
            nodes.iter().filter_map(|it| it.size.memory_mb.checked_div(it.size.cpus.into()));
        Ok(Self {
            pool,
            request,
            order,
            places,
            caps: request.limits.caps.iter().map(|cap| caps::free(cap, pool.holds, now)).collect(),
            largest,
            memory_per_cpu: per_cpu.min().unwrap_or(0),
        })
    }

    /// Roughly the steps that one plan takes.
    pub fn effort(&self) -> usize {
        let changes = self.places.values().map(Profile::changes).max().unwrap_or(0);
        // Under limits, each task is fitted over all the changes.
        let passes = if self.request.limits.is_empty() { 1 } else { self.order.len() };
        let changes = passes * (changes + self.caps.iter().map(Profile::changes).sum::<usize>());
        // Summing the load is a plain loop, and far cheaper than placing a job.
        self.order.len() + changes + (self.pool.reservations.len() + self.pool.nodes.len()) / 50
    }

    /// `None` if the jobs cannot all end within [`HORIZON`].
    pub fn plan(
        &self,
        cpus: Option<u32>,
        from: Timestamp,
        confidence: Confidence,
    ) -> Result<Option<Plan>, SlaError> {
        let Request { terms, tasks, limits, .. } = *self.request;
        let planned = |task: &Task| with(self.largest.unwrap_or(task.size), cpus);
        let sizes: BTreeSet<Size> = tasks.iter().map(planned).collect();
        let mut places: BTreeMap<_, _> =
            sizes.into_iter().map(|size| (size, self.places[&size].clone())).collect();
        let conditions = Conditions {
            now: self.pool.now,
            start: from,
            cpus: with(tasks[0].size, cpus).cpus,
            load: self.pool.load_at(from),
            bandwidth: None,
        };
        let lengths_of = |task: &Task| {
            let cpus = with(task.size, cpus).cpus;
            let shared = terms.under(Conditions { cpus, ..conditions }).lengths()?;
            let maximum = task.maximum.or(shared.maximum());
            // The workflow's estimate cannot contradict one node's own maximum.
            let capped = shared.estimate().map(|it| it.min(maximum.unwrap_or(it)));
            Lengths::new(task.estimate.or(capped), maximum)
        };
        let lengths: Vec<Lengths> = tasks.iter().map(lengths_of).collect::<Result<_, _>>()?;
        let (mut reservations, mut loads, mut holds) = (Vec::new(), Vec::new(), Vec::new());
        let mut caps = self.caps.clone();
        let mut spans = vec![Period::new(from, from); tasks.len()];
        for &index in &self.order {
            let (task, allowed) = (&tasks[index], confidence.allow(lengths[index]));
            let (size, (runs, slots)) = (with(task.size, cpus), limits.runs(index, task.count));
            let takes: Vec<u64> =
                limits.caps.iter().map(|cap| cap.taken_by(index, slots, size.cpus)).collect();
            let (mut left, slots) = (u64::from(runs), u64::from(slots));
            // How many runs fit, where that is not simply the number of free places.
            let mut limited = (slots > 1 || takes.iter().any(|&taken| taken > 0)).then(|| {
                let needs = caps.iter().zip(takes.iter().copied());
                Profile::fitting(&Vec::from_iter(needs.chain([(&places[&planned(task)], slots)])))
            });
            let mut start = task.parents.iter().fold(from, |start, &it| start.max(spans[it].until));
            let (ready, mut span) = (start, None);
            while left > 0 {
                let window = Period::new(start, self.pool.now + HORIZON);
                let free = limited.as_ref().unwrap_or(&places[&planned(task)]);
                let found = slowed_wave(free, window, allowed, left, self.pool.slowing);
                let Some((period, at_once, rounds)) = found else {
                    return Ok(None);
                };
                if let Some(limited) = &mut limited {
                    limited.take(period, at_once);
                }
                let taken = limits.caps.iter().zip(&mut caps).zip(&takes);
                for ((cap, free), each) in taken.filter(|(_, each)| **each > 0) {
                    free.take(period, each * at_once);
                    holds.push(Hold { cap: cap.name.clone(), period, amount: each * at_once });
                }
                let count = at_once * slots;
                for (&other, profile) in &mut places {
                    profile
                        .take(period, planned(task).displaces(count, other, self.memory_per_cpu));
                }
                let expected = lengths[index].expected() * rounds;
                let busy = Period::new(period.since, period.since + expected);
                loads.push((busy, count * u64::from(size.cpus)));
                reservations.push(Reservation {
                    period,
                    size,
                    count: count as u32,
                    only_on: [].into(),
                });
                (start, span) = (period.since, Some(period.hull(span.unwrap_or(period))));
                left -= at_once * u64::from(rounds);
            }
            spans[index] = span.unwrap_or(Period::new(ready, ready));
        }
        let Some(period) = reservations.iter().map(|it| it.period).reduce(Period::hull) else {
            return Ok(None);
        };
        let shared = terms.under(conditions).lengths()?;
        // Soft terms are about when the last job ends.
        let end = loads.iter().fold(from, |end, (busy, _)| end.max(busy.until));
        let start = (end - shared.expected()).max(period.since);
        let conditions = Conditions { start, load: self.pool.load_at(start), ..conditions };
        let booked = tasks.iter().zip(lengths).zip(spans).map(|((task, lengths), period)| Booked {
            period,
            cpus: with(task.size, cpus).cpus,
            lengths,
            allowed: confidence.allow(lengths),
        });
        Ok(Some(Plan {
            cpus,
            from,
            period,
            conditions,
            lengths: shared,
            tasks: booked.collect(),
            reservations,
            holds,
            loads,
            satisfaction: terms.under(conditions).satisfaction()?,
        }))
    }
}

/// A [`wave`] that is long enough for jobs of `work` each, at the speed of its own time.
fn slowed_wave(
    places: &Profile,
    window: Period,
    work: Duration,
    left: u64,
    slowing: &Slowing,
) -> Option<(Period, u64, u32)> {
    let mut length = slowing.stretch(window.since, work);
    loop {
        let (period, count, rounds) = wave(places, window, length, left)?;
        let needed = slowing.stretch(period.since, work * rounds) / rounds;
        if needed <= length + Duration::from_millis(1) {
            return Some((period, count, rounds));
        }
        // Growing by at least a twentieth bounds the tries.
        length = needed.max(length + length / 20);
    }
}

/// The next of `left` jobs: their period, how many run at once, and how many times over.
fn wave(
    places: &Profile,
    window: Period,
    length: Duration,
    left: u64,
) -> Option<(Period, u64, u32)> {
    let start = places.earliest_fit(window, length, 1)?;
    let count = places.least_free(Period::new(start, start + length)).min(left);
    // While nothing changes, rounds follow each other. Taking them together bounds the work.
    let steady = places.next_change(start).unwrap_or(window.until).min(window.until).since(start);
    let rounds = (steady.as_micros() / length.as_micros()).clamp(1, (left / count).into()) as u32;
    Some((Period::new(start, start + length * rounds), count, rounds))
}
