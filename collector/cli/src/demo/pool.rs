//! The simulated pool's work: what its users submit, and where it runs.

use std::collections::VecDeque;
use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use jiff::tz::TimeZone;
use roost_model::{InvalidValue, JobId, QUARTER_HOUR, Timestamp};

use super::machine::{Machine, Status};
use super::models::{self, DESKTOP};
use super::users::USERS;
use super::users::Work;

const HOUR: Duration = Duration::from_secs(3600);
const EVICTED_PART: f64 = 0.14;

pub struct Pool {
    pub machines: Vec<Machine>,
    /// Work that joins the head of the queue at a set time.
    pub planned: Vec<(Timestamp, Work)>,
    queue: VecDeque<Work>,
    zone: TimeZone,
    random: Rng,
    /// The last number that each schedd gave.
    clusters: [u32; 2],
    now: Timestamp,
}

/// From 0 at the bottom of the night to 1 in mid-afternoon.
pub fn daylight(time: Timestamp, zone: &TimeZone) -> f64 {
    let clock = zone.to_datetime(time.into());
    let hours = f64::from(clock.hour()) + f64::from(clock.minute()) / 60.0;
    0.5 + 0.5 * ((hours - 14.0) / 24.0 * TAU).cos()
}

impl Pool {
    pub fn new(nodes: usize, zone: TimeZone, now: Timestamp) -> Result<Self, InvalidValue> {
        let fleet = models::fleet(nodes).into_iter();
        let machines = fleet.map(|(model, name)| Ok(Machine::new(name.parse()?, model, now)));
        let (machines, random) = (machines.collect::<Result<_, _>>()?, Rng::with_seed(7445));
        let (planned, queue) = Default::default();
        Ok(Self { machines, planned, queue, zone, random, clusters: [1000; 2], now })
    }

    /// Lives through the past, in which the pool itself decides who sleeps.
    pub fn live_until(&mut self, end: Timestamp) {
        while self.now < end {
            let now = self.now;
            let is_day = daylight(now, &self.zone) > 0.6;
            let sound = self.machines.len() - self.faulty();
            let desktops =
                self.machines[..sound].iter_mut().filter(|machine| machine.model == DESKTOP);
            for (place, desktop) in
                desktops.enumerate().filter(|(_, desktop)| desktop.used_cores() == 0)
            {
                desktop.has_person = place == 0 || (is_day && place % 3 == 0);
                if desktop.has_person && desktop.status == Status::Asleep {
                    desktop.resume(now);
                }
            }
            self.break_down(end);
            for index in self.wanted_sleepers() {
                self.machines[index].resume(now);
            }
            for machine in self.machines.iter_mut().filter(|machine| machine.since < now) {
                let is_needed = !self.queue.is_empty() && machine.model != DESKTOP;
                if machine.status == Status::Up && !is_needed && machine.hindrances().is_empty() {
                    machine.leave(Status::Asleep);
                }
            }
            self.advance((now.quarter_hour() + QUARTER_HOUR).min(end));
        }
    }

    /// To give the admin something to find, the last two desktops, which no job reaches, fail.
    fn faulty(&self) -> usize {
        if self.machines.len() >= 10 { 2 } else { 0 }
    }

    fn break_down(&mut self, end: Timestamp) {
        let (now, sound) = (self.now, self.machines.len() - self.faulty());
        if let [stuck, down] = &mut self.machines[sound..]
            && end.since(now) <= HOUR * 2
            && down.status != Status::Down
        {
            down.resume(now);
            down.advance(now + Duration::from_secs(60));
            down.leave(Status::Down);
            stuck.leave(Status::Stuck);
        }
    }

    /// Starts what fits, and meters every machine that is up until `until`.
    pub fn advance(&mut self, until: Timestamp) {
        self.submit();
        let mut open: Vec<&mut Machine> = (self.machines.iter_mut())
            .filter(|machine| machine.status == Status::Up && machine.closed_until <= self.now)
            .filter(|machine| machine.used_cores() < machine.model.cores)
            .collect();
        for work in std::mem::take(&mut self.queue) {
            let Some(place) = open.iter().position(|one| one.has_room_for(&work.job)) else {
                self.queue.push_back(work);
                continue;
            };
            let start = self.now + until.since(self.now).mul_f64(self.random.f64() / 8.0);
            let evicted = (work.is_preemptible && self.random.f64() < EVICTED_PART)
                .then(|| work.length.mul_f64(0.1 + 0.7 * self.random.f64()));
            open[place].start(work, start, evicted);
            if open[place].used_cores() == open[place].model.cores {
                open.remove(place);
            }
        }
        self.queue.extend(self.machines.iter_mut().flat_map(|machine| machine.advance(until)));
        self.now = until;
    }

    /// The sleepers that the waiting jobs need, the most efficient first.
    pub fn wanted_sleepers(&self) -> Vec<usize> {
        let mut cores: u32 = self.queue.iter().map(|work| work.job.cores).sum();
        let sleepers = self.machines.iter().enumerate().filter(|(_, m)| m.status == Status::Asleep);
        let wanted = sleepers.take_while(|(_, machine)| {
            let waiting = cores;
            cores = cores.saturating_sub(machine.model.cores);
            waiting > 0 && machine.model != DESKTOP
        });
        wanted.map(|(index, _)| index).collect()
    }

    /// Tops the work up to what the hour of the day asks for.
    fn submit(&mut self) {
        let now = self.now;
        for (_, work) in self.planned.extract_if(.., |(at, _)| *at <= now) {
            self.queue.push_front(work);
        }
        let all: u32 = self.machines.iter().map(|machine| machine.model.cores).sum();
        let busy_day = 0.5 + 0.08 * (self.now.seconds() as f64 / 40_000.0).sin();
        let wanted = f64::from(all) * (0.2 + busy_day * daylight(self.now, &self.zone));
        let waiting = self.queue.iter().map(|work| work.job.cores);
        let mut cores: u32 = self.machines.iter().map(Machine::used_cores).chain(waiting).sum();
        let users: Vec<_> =
            USERS.iter().flat_map(|user| std::iter::repeat_n(user, user.weight)).collect();
        while f64::from(cores) < wanted {
            let user = users[self.random.usize(..users.len())];
            self.clusters[user.schedd] += 1;
            for proc in 0..self.random.u32(1..=3) {
                let id = JobId { cluster: self.clusters[user.schedd], proc };
                let length = Duration::from_secs(self.random.u64(2400..16_000));
                self.queue.push_back(user.work(id, now, length, self.random.f64()));
                cores += user.cores;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use roost_model::Entry;

    use super::*;

    #[test]
    fn at_every_hour_the_pool_has_sound_records_and_something_of_each_kind_to_show() {
        for hour in 0..24 {
            let end = Timestamp::from_seconds(1_798_156_800 + hour * 3600 + 77);
            let mut pool = Pool::new(40, TimeZone::UTC, (end - HOUR * 12).quarter_hour()).unwrap();
            pool.live_until(end);
            let count = |status| pool.machines.iter().filter(|m| m.status == status).count();
            assert!(count(Status::Asleep) >= 3 && count(Status::Up) >= 3, "at {hour}");
            assert_eq!((count(Status::Down), count(Status::Stuck)), (1, 1), "at {hour}");
            let records = pool.machines.iter().flat_map(|machine| &machine.spool);
            assert_eq!(records.map(|record| &record.entry).try_for_each(Entry::check), Ok(()));
        }
    }
}
