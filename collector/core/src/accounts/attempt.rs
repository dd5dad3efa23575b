//! Audits one attempt over any period.

use std::sync::Arc;
use std::time::Duration;

use roost_model::{
    Attempt, Details, Exit, NodeName, Outcome, Period, QUARTER_HOUR, Quality, Split, Timestamp,
    Watts,
};

use super::Portion;
use super::span::Fraction;
use super::{AttemptUsage, Audit, Factors, JobKey, NodePue, Piece, Place, Pricing};

/// All that is known of one attempt, over its whole life.
#[derive(Debug, Clone)]
pub struct AttemptAccount {
    pub node: NodeName,
    pub attempt: Attempt,
    pub details: Details,
    /// The HEPScore23 of one core of its node.
    pub hs23: Option<f64>,
    /// `None` while its job is unknown.
    pub place: Option<Place>,
    /// Why it ended, in the schedd's word.
    pub verdict: Option<Outcome>,
    /// When it last saved its work.
    pub checkpoint: Option<Timestamp>,
    /// For how long a power limit had it paused, which is no waste of its owner's.
    pub paused: Duration,
    /// It completed, and its job then had to do the work again.
    pub is_retried: bool,
    /// It is a rank of a parallel job's run, which another of its ranks stands for in counts.
    pub is_extra_rank: bool,
    pub evidence: Evidence,
    pub pue: NodePue,
    pub pricing: Arc<Pricing>,
    pub split: Split,
}

/// How an attempt's energy is known.
#[derive(Debug, Clone, PartialEq)]
pub enum Evidence {
    /// From an agent. No piece crosses a change of [`Factors`], the checkpoint, or an edge of a
    /// period to be audited.
    Metered(Vec<Piece<AttemptUsage>>),
    Logged(Logged),
}

/// An attempt that only HTCondor's records tell of.
#[derive(Debug, Clone, PartialEq)]
pub struct Logged {
    /// Its machine's name as recorded, or else its address.
    pub machine: Option<Arc<str>>,
    /// The steady draw that it is charged. Without one, its energy is unknown.
    pub watts: Option<Watts>,
    /// How those watts are known.
    pub quality: Quality,
    /// Its changing part of those watts, if it divided the machine with others.
    pub portion: Option<Box<Portion>>,
    /// How far it reaches if it has no end.
    pub seen_until: Timestamp,
    pub cpu: Option<Duration>,
    /// How many GPUs it held, if that is known, and the part of its energy that is theirs.
    pub gpus: Option<u32>,
    pub gpu_share: f64,
    /// What the records cannot tell.
    pub note: Option<String>,
    /// How many runs it sums, if no record has their nodes, dates or outcomes.
    pub untold: Option<u32>,
    /// When another attempt is charged the same machine's whole draw as well. In order.
    pub shared: Vec<Period>,
}

impl AttemptAccount {
    /// What tells its job from any other of the same number, or `None` while the job is unknown.
    pub fn job(&self) -> Option<JobKey> {
        let (job, place) = self.attempt.job.as_ref().zip(self.place)?;
        let (schedd, user) = (job.schedd.clone(), job.user.clone());
        Some(JobKey { schedd, id: job.id, submitted: place.submitted, user })
    }

    /// The schedd's verdict, or else the worker's word. A metered attempt with no end is running.
    pub fn outcome(&self) -> Outcome {
        match &self.attempt.end {
            Some(end) => self.verdict.unwrap_or(end.exit.into()),
            None => self.logged().and(self.verdict).unwrap_or(Outcome::Running),
        }
    }

    /// Whether it ran to its own exit with a signal or a code other than 0, if that is known.
    pub fn has_failed(&self) -> Option<bool> {
        let end = self.attempt.end.as_ref().filter(|_| self.outcome() == Outcome::Completed);
        let Some(end) = end else { return Some(false) };
        match end.exit {
            Exit::Code(code) => Some(code != 0),
            Exit::Signal(_) => Some(true),
            // An exit to take a checkpoint has no code.
            _ => (self.logged().is_none() || self.checkpoint == Some(end.at)).then_some(false),
        }
    }

    /// How many cores it held, if that is known.
    pub fn cores(&self) -> Option<u32> {
        self.attempt.job.as_ref().map(|job| job.cores).filter(|&cores| cores > 0)
    }

    /// How many GPUs it held, if that is known.
    pub fn gpus(&self) -> Option<u32> {
        match self.logged() {
            Some(logged) => logged.gpus,
            None => self.attempt.job.as_ref().map(|job| job.gpus.len() as u32),
        }
    }

    /// How many attempts it stands for.
    pub fn attempts(&self) -> u64 {
        match self.is_extra_rank {
            true => 0,
            false => self.logged().and_then(|logged| logged.untold).map_or(1, u64::from),
        }
    }

    /// Which of its job's attempts it is, if it is one attempt of a known job.
    pub fn number(&self) -> Option<u64> {
        let is_one = self.logged().is_none_or(|logged| logged.untold.is_none());
        self.place.filter(|_| is_one).map(|place| place.number)
    }

    /// What HTCondor's records say of it, or `None` if an agent metered it.
    pub fn logged(&self) -> Option<&Logged> {
        match &self.evidence {
            Evidence::Metered(_) => None,
            Evidence::Logged(logged) => Some(logged),
        }
    }

    /// The part of `period` in which its work was thrown away: since its last checkpoint, if it
    /// ended without completing or was retried.
    pub fn wasted_part(&self, period: Period) -> Option<Period> {
        let lost = Period::new(self.checkpoint.unwrap_or(Timestamp::MIN), Timestamp::MAX);
        lost.overlap(period).filter(|_| match self.outcome() {
            Outcome::Running => false,
            Outcome::Completed => self.is_retried,
            _ => true,
        })
    }

    /// The audit of its [`Self::wasted_part`].
    pub fn waste(&self, period: Period) -> Option<Audit> {
        self.audit(self.wasted_part(period)?)
    }

    /// From its first label to its last. A running attempt reaches as far as it was last seen.
    pub fn extent(&self) -> Period {
        let (start, end) = (self.attempt.start, self.attempt.end.as_ref().map(|end| end.at));
        let until = |seen: Timestamp| Period::new(start, end.unwrap_or(seen).max(start));
        match &self.evidence {
            Evidence::Metered(pieces) => {
                pieces.iter().map(|piece| piece.extent).fold(until(start), Period::hull)
            }
            Evidence::Logged(logged) => until(logged.seen_until),
        }
    }

    /// Whether some of its life lies outside `period`.
    pub fn is_clipped_by(&self, period: Period) -> bool {
        period.hull(self.extent()) != period
    }

    /// The attempt's part in `period`, if it has one.
    pub fn audit(&self, period: Period) -> Option<Audit> {
        let mut audit = Audit::default();
        self.each_piece(period, |factors, Piece { quality, usage, .. }| {
            let mut term = Audit::term(factors, usage.charged(self.split), usage.metered, quality);
            term.double_charged = usage.double_charged(self.split);
            audit += term;
        });
        let seconds = self.time_before(period.until).saturating_sub(self.time_before(period.since));
        let present = audit.quality.is_some() || !seconds.is_zero();
        (present || period.contains(self.attempt.start)).then(|| audit.lasting(seconds))
    }

    /// What it used in `period`, part by part.
    pub fn usage(&self, period: Period) -> AttemptUsage {
        let mut usage = AttemptUsage::default();
        self.each_piece(period, |_, piece| usage += piece.usage);
        usage
    }

    /// Its CPU time in `period`, if that is known.
    pub fn cpu(&self, period: Period) -> Option<Duration> {
        match &self.evidence {
            Evidence::Metered(_) => {
                let usage = self.usage(period);
                (!usage.metered.is_zero()).then_some(usage.cpu)
            }
            Evidence::Logged(logged) => logged.cpu.map(|cpu| {
                self.spread(cpu, period.until).saturating_sub(self.spread(cpu, period.since))
            }),
        }
    }

    /// The terms of its sum: one for each stretch with one PUE, price and carbon intensity.
    pub fn terms(&self) -> Vec<(Period, Factors, Audit)> {
        let mut parts = self.pricing.steady_parts(&self.pue, self.extent());
        // Open at both ends, so that the terms leave out nothing that the whole holds.
        parts.first_mut().into_iter().for_each(|(first, _)| first.since = Timestamp::MIN);
        parts.last_mut().into_iter().for_each(|(last, _)| last.until = Timestamp::MAX);
        let term = |(part, factors)| Some((part, factors, self.audit(part)?));
        parts.into_iter().filter_map(term).collect()
    }

    pub(super) fn each_piece(
        &self,
        period: Period,
        mut visit: impl FnMut(Factors, Piece<AttemptUsage>),
    ) {
        let Logged { watts, quality, portion, shared, .. } = match &self.evidence {
            Evidence::Metered(pieces) => {
                let inside = pieces.iter().filter(|piece| period.contains(piece.extent.since));
                return inside.for_each(|&piece| {
                    visit(self.pricing.at(&self.pue, piece.extent.since), piece);
                });
            }
            Evidence::Logged(logged) => logged,
        };
        let instant = Some(self.extent()).filter(|extent| period.contains(extent.since));
        let Some((watts, inside)) = watts.zip(self.extent().overlap(period).or(instant)) else {
            return;
        };
        for (extent, factors) in self.pricing.steady_parts(&self.pue, inside) {
            // As differences of a rising count, so that adjacent periods add up exactly.
            let until = if extent.length().is_zero() { Timestamp::MAX } else { extent.until };
            let (before, after) = (self.time_before(extent.since), self.time_before(until));
            let by = |time| match portion {
                Some(portion) => portion.energy_before(time),
                None => watts * self.time_before(time),
            };
            let (metered, idle) = (after - before, by(until).saturating_sub(by(extent.since)));
            let twice = shared.iter().filter_map(|both| both.overlap(extent));
            let node_shared = twice.map(|both| by(both.until).saturating_sub(by(both.since))).sum();
            let node_alone = idle.saturating_sub(node_shared);
            let usage =
                AttemptUsage { metered, idle, node_alone, node_shared, ..AttemptUsage::default() };
            visit(factors, Piece { extent, quality: *quality, usage });
        }
    }

    /// How much of `whole`, spread evenly over the attempt, lies before `time`.
    fn spread(&self, whole: Duration, time: Timestamp) -> Duration {
        let extent = self.extent();
        if time > extent.until { whole } else { Fraction::of(extent, time).duration(whole) }
    }

    /// How much of the attempt's duration had passed at `time`.
    ///
    /// The wall clock may have stepped, so metered time counts where its samples say, and only
    /// the rest is placed by the labels, in the earliest gaps.
    fn time_before(&self, time: Timestamp) -> Duration {
        let (extent, ended) = (self.extent(), self.attempt.end.as_ref().map(|end| end.duration));
        let Evidence::Metered(pieces) = &self.evidence else {
            return self.spread(ended.unwrap_or(extent.length()), time);
        };
        let metered_before = |time| -> Duration {
            let pieces = pieces.iter().filter(|piece| piece.extent.since < time);
            pieces.map(|piece| piece.usage.metered).sum()
        };
        let metered = metered_before(Timestamp::MAX);
        let duration = ended.unwrap_or(extent.length().max(metered));
        if time <= extent.since {
            return Duration::ZERO;
        }
        if time >= extent.until {
            return duration;
        }
        let gaps = |time: Timestamp, known| time.since(self.attempt.start).saturating_sub(known);
        // A clock that steps back must not take back the gaps of earlier quarter-hours, or the
        // unknown time of adjacent days would not add up.
        let (quarter, mut so_far, mut least) =
            (time.quarter_hour(), Duration::ZERO, Duration::ZERO);
        for piece in pieces.iter().filter(|piece| piece.extent.since < quarter) {
            least = least.max(gaps(piece.extent.since.quarter_hour(), so_far));
            so_far += piece.usage.metered;
        }
        let (least, next) = (least.max(gaps(quarter, so_far)), quarter + QUARTER_HOUR);
        let known = metered_before(time);
        let gaps = gaps(time, known).min(gaps(next, metered_before(next))).max(least);
        duration.min(known + gaps.min(duration.saturating_sub(metered)))
    }
}
