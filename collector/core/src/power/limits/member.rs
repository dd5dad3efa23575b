//! What one node under a limit could do, and what each of those would draw.

use std::time::Duration;

use roost_model::power::{ClockCurve, ClockPoint, Frequency, Hindrance, Restriction};
use roost_model::{Timestamp, Watts};

use super::gauge::{MOSTLY_FULL, guess, under_load};
use crate::power::node::Node;
use crate::power::relays::Relays;
use crate::power::{Command, Hold, Mode, Policy, State, Step};

/// The full draw of a node of which nothing else is known, over its idle draw.
const FULL_OVER_IDLE: f64 = 2.5;
/// A cautious figure for the same at the lowest clock.
const LEAST_OVER_IDLE: f64 = 1.25;
/// A node that has gone silent may still be running its jobs, at full speed.
const SILENCE_COUNTED: Duration = Duration::from_secs(3600);
/// A node that has been idle for less is between two jobs.
const BETWEEN_JOBS: Duration = Duration::from_secs(20);
/// The lower limits that GPUs are tried at, evenly spaced down to their least.
const GPU_LEVELS: u32 = 4;

/// A clock and a limit for the GPUs. Work is in shares of the node's own at its highest clock.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setting {
    pub clock: Option<Frequency>,
    pub gpu_watts: Option<Watts>,
    /// Under its present load.
    pub now: Step,
    /// Once it has filled with jobs.
    pub full: Step,
}

#[derive(Debug, Clone)]
pub(super) struct Member {
    pub node: usize,
    /// Its work at its highest clock, if that is known, and its draw there at full load.
    pub size: (Option<f64>, f64),
    /// The first is the one that it has with no limit.
    pub settings: Vec<Setting>,
    /// What it draws at present.
    pub drawn: f64,
    /// Whether it is awake and takes orders. If not, it draws the same whatever is decided.
    pub is_steered: bool,
    /// What it draws once it is closed and has emptied, if that can be done.
    pub emptied: Option<f64>,
    /// The same, if it is empty already.
    pub emptied_now: Option<f64>,
    pub paused: Option<f64>,
    /// Whether it has jobs, or waiting jobs need it.
    pub is_needed: bool,
    /// The share of it that jobs hold.
    pub reserved: f64,
    pub is_urgent: bool,
    pub state: State,
    pub is_metered: bool,
}

/// What is known of the pool around a node.
#[derive(Clone, Copy)]
pub(in crate::power) struct Surroundings<'a> {
    pub policy: &'a Policy,
    pub relays: &'a Relays,
    pub now: Timestamp,
    /// Whether jobs are known to be waiting anywhere.
    pub has_queue: bool,
}

impl Node {
    /// The settings of its measured curve that it can reach, the highest first.
    fn measured_points(&self) -> Option<Vec<ClockPoint>> {
        let curve = self.profile.curve.as_deref()?;
        let Some(offer) = self.restraint.offer() else { return Some(curve.points().to_vec()) };
        let clocks = offer.clocks.as_deref().unwrap_or_default();
        let top = curve.at(clocks.first().copied());
        let is_lower = |point: &&ClockPoint| {
            point.clock < top.clock && clocks.last().is_some_and(|&least| point.clock >= least)
        };
        Some([top].into_iter().chain(curve.points().iter().filter(is_lower).copied()).collect())
    }

    /// What it is held to under no limit. Only a measured curve can show that a clock saves energy.
    pub(super) fn efficient_clock(&self) -> Option<Frequency> {
        let slowdown = self.profile.max_slowdown.filter(|_| !self.record().maintenance)?;
        let points = self.measured_points()?;
        Some(slowdown.efficient(&points).clock).filter(|&clock| clock != points[0].clock)
    }

    fn working_curve(&self, idle: f64, is_fine: bool) -> ClockCurve {
        let guessed = || {
            let any = [Frequency::from_khz(1_000_000)];
            let clocks = self.restraint.offer().and_then(|offer| offer.clocks.as_deref().ok());
            let read = self.restraint.gauge.last.map_or(0.0, |it| it.watts.get());
            let usual = if idle > 0.0 { idle * FULL_OVER_IDLE } else { read };
            let full = self.profile.full_watts.map_or(usual, Watts::get).max(idle);
            guess(clocks.unwrap_or(&any), is_fine, idle, full)
                .or_else(|| guess(&any, false, idle, full))
        };
        let measured = self.measured_points().and_then(|points| ClockCurve::new(points).ok());
        measured.or_else(guessed).expect("one clock and a draw above 0 are a curve")
    }

    /// Whether it could sleep once it has no jobs.
    fn could_sleep(&self, around: Surroundings<'_>) -> bool {
        let (record, now) = (self.record(), around.now);
        self.status().is_some()
            && self.hindrance(false, true).is_none()
            && !matches!(record.hold, Some(Hold::Awake(_)))
            && record.quarantine.is_none()
            && record.sleeps_in_day(now) < around.policy.sleeps_per_day
            && self.setback.as_ref().is_none_or(|(_, until)| *until <= now)
            && around.relays.objection(self).is_none()
    }

    /// `jobs` is the number of waiting jobs that it would take.
    pub(super) fn member(
        &self,
        node: usize,
        jobs: u64,
        is_fine: bool,
        around: Surroundings<'_>,
    ) -> Member {
        let (record, restraint, now) = (self.record(), &*self.restraint, around.now);
        let (state, reading, offer) = (record.state, restraint.gauge.last, restraint.offer());
        let (idle, in_force) = (self.idle_watts(), restraint.in_force());
        let has_jobs = self.hindrances().contains(&Hindrance::Job);
        let reserved = reading.map_or(f64::from(has_jobs), |it| it.reserved.clamp(0.0, 1.0));
        let is_leaving = matches!(self.task(), Some(Command::Sleep { .. }));
        let takes_no_more = around.has_queue
            && jobs == 0
            && reserved >= MOSTLY_FULL
            && !in_force.is_closed
            && !in_force.is_paused;
        let curve = self.working_curve(idle, is_fine);
        let settings = self.settings(&curve, reserved, takes_no_more || is_leaving);
        // Jobs that draw much with little CPU time teach a node an idle draw that is too high. No
        // node idles at what it draws under full load, so that must not make emptying seem useless.
        let least = curve.points().iter().map(|it| it.watts.get()).fold(f64::INFINITY, f64::min);
        let is_belied = self.profile.curve.is_some() && idle >= least;
        let jobless = if is_belied { least / LEAST_OVER_IDLE } else { idle };
        let slept = record.sleep.map(|sleep| sleep.asleep_watts);
        let asleep = self.status().map(|it| it.asleep_watts).or(slept).unwrap_or_default().get();
        let is_up = matches!(state, State::Awake | State::Draining);
        let drawn = match state {
            State::Awake | State::Draining => reading.map_or_else(
                || settings.iter().find(|it| it.is(in_force)).unwrap_or(&settings[0]).now.watts,
                |reading| reading.watts.get(),
            ),
            State::Waking => idle,
            State::Asleep | State::WakeFailed => asleep,
            State::Unreachable if reading.is_some() && now.since(self.left) < SILENCE_COUNTED => {
                settings[0].now.watts
            }
            State::Unreachable => 0.0,
        };
        let is_steered = is_up && restraint.obeys(now) && !record.maintenance;
        let is_empty = !self.hindrances().iter().any(Hindrance::is_use);
        let can_close = is_steered && offer.is_some_and(|offer| offer.can_close);
        let emptied = match state {
            _ if record.maintenance => None,
            State::Asleep => self.is_on_call(around.relays).then_some(asleep),
            State::Waking => Some(asleep),
            _ if !is_up || !is_empty && !can_close => None,
            _ if self.could_sleep(around) => Some(asleep),
            _ if !can_close => None,
            _ if has_jobs => Some(jobless.min(drawn)),
            _ => {
                let most = if restraint.gauge.may_show_jobs(now) { idle } else { f64::INFINITY };
                Some(settings.iter().map(|it| it.now.watts).fold(most, f64::min))
            }
        };
        let can_pause = around.policy.may_pause && offer.is_some_and(|offer| offer.can_pause);
        let would_wake = is_up || around.policy.mode == Mode::Auto || record.is_automatic;
        let is_between_jobs = around.has_queue && is_up && self.idle_for(now) < BETWEEN_JOBS;
        Member {
            node,
            size: (self.profile.work, curve.highest().watts.get()),
            settings,
            drawn,
            is_steered,
            emptied,
            emptied_now: emptied.filter(|_| is_empty && state != State::Waking),
            paused: (is_steered && can_pause && has_jobs)
                .then(|| restraint.gauge.paused.unwrap_or(jobless)),
            is_needed: !is_empty || is_between_jobs || jobs > 0 && would_wake,
            reserved,
            is_urgent: restraint.is_urgent,
            state,
            is_metered: reading.is_some() || !is_up && state != State::Unreachable,
        }
    }

    fn settings(&self, curve: &ClockCurve, reserved: f64, is_full: bool) -> Vec<Setting> {
        let (gauge, idle, top) = (&self.restraint.gauge, self.idle_watts(), curve.highest());
        let load = gauge.load(curve, idle).unwrap_or(reserved).max(0.01);
        let full_load = gauge.full_load(curve, idle);
        let gpus_filled = gauge.full_gpus.unwrap_or(self.restraint.gpu_limit(f64::INFINITY));
        let gpus_filled = if is_full { gauge.gpus } else { gpus_filled.max(gauge.gpus) };
        let (base, levels) = (self.efficient_clock(), self.gpu_levels());
        let usual = curve.at(base);
        let lower = curve.points().iter().filter(|point| {
            point.clock != usual.clock && point.watts < usual.watts && point.clock != top.clock
        });
        let mut settings = Vec::new();
        for (clock, point) in
            [(base, &usual)].into_iter().chain(lower.map(|it| (Some(it.clock), it)))
        {
            let (shape, speed) = (point.watts.get(), point.work.min(usual.work) / top.work);
            let watts = gauge.at(clock, curve, idle).unwrap_or(under_load(reserved, shape, idle));
            let filled =
                if is_full { watts } else { under_load(full_load, shape, idle).max(watts) };
            for &gpu_watts in &levels {
                let limit = gpu_watts.map(|each| self.restraint.gpu_limit(each.get()));
                // A GPU is worth as much for its watts as the CPUs are, and slows less than its
                // limit falls: a V100 at 70% of its power keeps 94% of its speed.
                let with_gpus = |watts: f64, work: f64, wanted: f64| {
                    let given = limit.map_or(wanted, |limit| limit.min(wanted));
                    let work = work + (given * wanted).sqrt() / top.watts.get();
                    Step { watts: watts + given, work }
                };
                let now = with_gpus(watts, speed * load.min(1.0), gauge.gpus);
                let full = with_gpus(filled, speed, gpus_filled);
                settings.push(Setting { clock, gpu_watts, now, full });
            }
        }
        settings
    }

    fn gpu_levels(&self) -> Vec<Option<Watts>> {
        let ranges = self.restraint.offer().into_iter().flat_map(|offer| &offer.gpus);
        let ranges = ranges.map(|gpu| (gpu.least.get(), gpu.default.get()));
        let range = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).filter(|it| it.0 < it.1);
        let lower = range.into_iter().flat_map(|(least, most)| {
            let at = move |level| most - (most - least) * f64::from(level) / f64::from(GPU_LEVELS);
            (1..=GPU_LEVELS).map(move |level| Watts::new(at(level).ceil()).ok())
        });
        [None].into_iter().chain(lower).collect()
    }
}

impl Setting {
    pub fn is(&self, restriction: Restriction) -> bool {
        (self.clock, self.gpu_watts) == (restriction.clock, restriction.gpu_watts)
    }
}

impl Member {
    /// The least that it can draw with its jobs running.
    pub fn slowest(&self) -> f64 {
        let least = self.settings.iter().map(|it| it.now.watts).fold(f64::INFINITY, f64::min);
        if self.is_steered { least } else { self.drawn }
    }

    /// The least that it can soon draw without pausing any job.
    pub fn least_now(&self) -> f64 {
        self.emptied_now.map_or(self.slowest(), |emptied| emptied.min(self.slowest()))
    }

    /// Whether it could be taking jobs under the planner's orders.
    pub fn is_planned(&self) -> bool {
        self.is_steered || self.emptied.is_some()
    }

    /// The least that it draws once it has filled with jobs.
    pub fn least_full(&self) -> f64 {
        let least = self.settings.iter().map(|it| it.full.watts).fold(f64::INFINITY, f64::min);
        if self.is_planned() { least } else { self.drawn }
    }
}
