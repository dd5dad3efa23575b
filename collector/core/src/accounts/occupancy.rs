//! Divides a machine among the attempts that ran on it side by side.
//!
//! At each moment the attempts divide its watts by their cores, and the watts of its GPUs by the
//! GPUs that they hold, if any does. Running totals of what one core and one GPU were due give an
//! attempt's part of any period by two lookups, however many others came and went beside it.
//! Where its size is declared, they divide it by that size unless they hold more.

use std::sync::Arc;

use roost_model::{Energy, Period, Timestamp};

use super::draw::Draw;

/// The totals count in these parts of a microsecond, which keeps rounding far below a microjoule.
const SCALE: u128 = 1 << 48;

/// What an attempt holds, and when.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Hold {
    pub extent: Period,
    /// Never zero.
    pub cores: u32,
    pub gpus: u32,
}

/// A machine's cores and GPUs, which are zero if its cores are not declared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    cores: i64,
    gpus: i64,
}

impl Size {
    pub fn of(draw: Draw) -> Self {
        let gpus = draw.gpus.map_or(0, |gpus| gpus.count).into();
        draw.cores.map_or_else(Self::default, |cores| Self { cores: cores.into(), gpus })
    }
}

/// Time as the whole machine's, summed since the first attempt began.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Due {
    to_core: u128,
    to_gpu: u128,
    /// That part of `to_core` in which nobody held a GPU.
    to_core_for_gpus: u128,
}

/// What is held from one start or end to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Step {
    since: Timestamp,
    attempts: i64,
    cores: i64,
    gpus: i64,
    due: Due,
    /// How many steps before this one were crowded.
    crowded: usize,
}

impl Step {
    fn is_crowded(&self, size: Size) -> bool {
        self.attempts > 1 && (self.cores > size.cores || (size.gpus > 0 && self.gpus > size.gpus))
    }

    fn due_at(&self, time: Timestamp, size: Size) -> Due {
        let micros = time.since(self.since).as_micros();
        let each = |held: i64| (micros * SCALE).checked_div(held.unsigned_abs().into());
        let (to_core, to_gpu) =
            (each(self.cores.max(size.cores)).unwrap_or(0), each(self.gpus.max(size.gpus)));
        Due {
            to_core: self.due.to_core + to_core,
            to_gpu: self.due.to_gpu + to_gpu.unwrap_or(0),
            to_core_for_gpus: self.due.to_core_for_gpus + to_gpu.map_or(to_core, |_| 0),
        }
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Occupancy {
    steps: Vec<Step>,
    size: Size,
}

impl Occupancy {
    pub fn new(holds: impl Iterator<Item = Hold>, size: Size) -> Self {
        let edges =
            holds.flat_map(|hold| [(hold.extent.since, 1, hold), (hold.extent.until, -1, hold)]);
        let mut edges: Vec<(Timestamp, i64, Hold)> = edges.collect();
        edges.sort_unstable_by_key(|&(at, ..)| at);
        let mut step = Step {
            since: Timestamp::MIN,
            attempts: 0,
            cores: 0,
            gpus: 0,
            due: Due::default(),
            crowded: 0,
        };
        let steps = edges.chunk_by(|a, b| a.0 == b.0).map(|edges| {
            step.crowded += usize::from(step.is_crowded(size));
            (step.due, step.since) = (step.due_at(edges[0].0, size), edges[0].0);
            for &(_, sign, hold) in edges {
                step.attempts += sign;
                step.cores += sign * i64::from(hold.cores);
                step.gpus += sign * i64::from(hold.gpus);
            }
            step
        });
        Self { steps: steps.collect(), size }
    }

    fn due_at(&self, time: Timestamp) -> Due {
        let begun = &self.steps[..self.steps.partition_point(|step| step.since <= time)];
        begun.last().map(|step| step.due_at(time, self.size)).unwrap_or_default()
    }

    /// Whether several attempts held more than its size at some time in `period`.
    pub fn is_crowded(&self, period: Period) -> bool {
        let end = self.steps.partition_point(|step| step.since < period.until);
        let first = self.steps.partition_point(|step| step.since <= period.since).saturating_sub(1);
        match self.steps.get(first..end).unwrap_or_default() {
            [] => false,
            steps @ [.., last] => last.is_crowded(self.size) || last.crowded > steps[0].crowded,
        }
    }
}

/// One attempt's changing part of a machine.
#[derive(Debug, Clone, PartialEq)]
pub struct Portion {
    pub(super) occupancy: Arc<Occupancy>,
    pub(super) hold: Hold,
    pub(super) draw: Draw,
}

impl Portion {
    /// What it had been charged by `time`.
    pub(crate) fn energy_before(&self, time: Timestamp) -> Energy {
        let (for_gpus, rest) = self.microjoules_before(time);
        Energy::from_microjoules((rest + for_gpus).round() as u128)
    }

    /// The part of all its charge that is for the GPUs that it holds.
    pub(crate) fn gpu_share(&self) -> f64 {
        if self.hold.gpus == 0 {
            return 0.0;
        }
        let (for_gpus, rest) = self.microjoules_before(Timestamp::MAX);
        for_gpus / (rest + for_gpus)
    }

    /// For the machine's GPUs, and for the rest of it.
    fn microjoules_before(&self, time: Timestamp) -> (f64, f64) {
        let Hold { extent, cores, gpus } = self.hold;
        if time <= extent.since {
            return (0.0, 0.0);
        }
        let [first, last] =
            [extent.since, time.min(extent.until)].map(|at| self.occupancy.due_at(at));
        let micros = |held: u32, due: u128| f64::from(held) * due as f64 / SCALE as f64;
        let (of_gpus, rest) = self.draw.parts();
        let for_gpus = micros(gpus, last.to_gpu - first.to_gpu)
            + micros(cores, last.to_core_for_gpus - first.to_core_for_gpus);
        (of_gpus * for_gpus, rest * micros(cores, last.to_core - first.to_core))
    }
}
