//! Runs the booked jobs on one resource, where a job that overruns holds up those behind it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Bound;
use std::time::Duration;

use roost_core::agreements::sla::Profile;
use roost_model::{Period, Timestamp};

/// Of the jobs that wait, so many are offered the room that an early end leaves.
const MOST_ADVANCED: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Booked {
    pub job: usize,
    pub cpus: u64,
    pub start: Timestamp,
    pub allowed: Duration,
    pub earliest: Timestamp,
    /// After this even its estimate would miss the deadline, so it is dropped.
    pub last_start: Timestamp,
    pub run: Duration,
    /// False where the terms were worked out for this one start.
    pub may_advance: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End(Booked),
    Ready(Booked),
    Look,
}

#[derive(Debug)]
pub(super) struct Machine {
    open: Profile,
    busy: u64,
    events: BinaryHeap<Reverse<(Timestamp, Event)>>,
    /// By booked start.
    ready: BTreeMap<(Timestamp, usize), Booked>,
    /// Until a job leaves room, every other is at its earliest fit already.
    has_gaps: bool,
}

/// A job, and when it ran unless it was dropped.
pub(super) type Departure = (usize, Option<Period>);

impl Booked {
    fn period(&self) -> Period {
        Period::new(self.start, self.start + self.allowed)
    }
}

impl Machine {
    pub fn new(open: Profile) -> Self {
        Self { open, busy: 0, events: BinaryHeap::new(), ready: BTreeMap::new(), has_gaps: false }
    }

    pub fn expect(&mut self, booked: Booked) {
        self.events.push(Reverse((booked.earliest, Event::Ready(booked))));
        if booked.start > booked.earliest {
            self.events.push(Reverse((booked.start, Event::Look)));
        }
    }

    /// Lives through all before `until`. What jobs leave unused goes back to the `plan`.
    pub fn run(&mut self, until: Timestamp, plan: &mut Profile) -> Vec<Departure> {
        let mut departures = Vec::new();
        while self.next_event().is_some_and(|time| time < until)
            && let Some(Reverse((now, event))) = self.events.pop()
        {
            match event {
                Event::End(booked) => {
                    self.busy -= booked.cpus;
                    self.release(&booked, now, plan);
                    departures.push((booked.job, Some(Period::new(now - booked.run, now))));
                }
                Event::Ready(booked) => _ = self.ready.insert((booked.start, booked.job), booked),
                Event::Look => {}
            }
            if self.next_event() != Some(now) {
                self.dispatch(now, plan, &mut departures);
            }
        }
        departures
    }

    fn next_event(&self) -> Option<Timestamp> {
        self.events.peek().map(|Reverse((time, _))| *time)
    }

    fn release(&mut self, booked: &Booked, now: Timestamp, plan: &mut Profile) {
        if let Some(unused) = booked.period().overlap(Period::new(now, Timestamp::MAX)) {
            plan.give_back(unused, booked.cpus);
            self.has_gaps = true;
        }
    }

    fn dispatch(&mut self, now: Timestamp, plan: &mut Profile, departures: &mut Vec<Departure>) {
        let (mut after, mut is_behind, mut offered) = (Bound::Unbounded, false, 0);
        while let Some((&key, &booked)) = self.ready.range((after, Bound::Unbounded)).next() {
            after = Bound::Excluded(key);
            let stay = Period::new(now, now + booked.allowed);
            let has_room = self.busy + booked.cpus <= self.open.least_free(stay);
            if booked.start > now {
                offered += 1;
                if is_behind || !self.has_gaps || offered > MOST_ADVANCED {
                    break;
                }
                if has_room && booked.may_advance && moves(plan, &booked, stay) {
                    self.start(key, Booked { start: now, ..booked }, now);
                }
            } else if now > booked.last_start {
                self.ready.remove(&key);
                self.release(&booked, now, plan);
                departures.push((booked.job, None));
            } else if has_room {
                self.start(key, booked, now);
            } else {
                is_behind = true;
            }
        }
        // With nothing running, no end will come to look again.
        if is_behind && self.busy == 0 {
            let opening = self.open.next_change(now);
            self.events.extend(opening.map(|time| Reverse((time, Event::Look))));
        }
    }

    fn start(&mut self, key: (Timestamp, usize), booked: Booked, now: Timestamp) {
        self.ready.remove(&key);
        self.busy += booked.cpus;
        self.events.push(Reverse((now + booked.run, Event::End(booked))));
    }
}

/// Moves a booking to `stay`, if that takes nothing from another.
fn moves(plan: &mut Profile, booked: &Booked, stay: Period) -> bool {
    let fits =
        plan.least_free(Period::new(stay.since, stay.until.min(booked.start))) >= booked.cpus;
    if fits {
        plan.give_back(booked.period(), booked.cpus);
        plan.take(stay, booked.cpus);
    }
    fits
}
