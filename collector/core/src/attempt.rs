//! Audits one attempt over any period.

use std::time::Duration;

use roost_model::{Attempt, NodeName, Outcome, Split, Timestamp};

use crate::{AttemptUsage, Audit, JobKey, NodePue, Period, Piece, Place};

/// All that the ledger knows of one attempt, over its whole life.
#[derive(Debug, Clone)]
pub struct AttemptAccount {
    pub node: NodeName,
    pub attempt: Attempt,
    /// `None` while its job is unknown.
    pub place: Option<Place>,
    /// Why it ended, in the schedd's word.
    pub verdict: Option<Outcome>,
    /// No piece crosses a change of PUE, or an edge of a period to be audited.
    pub pieces: Vec<Piece<AttemptUsage>>,
    pub pue: NodePue,
    pub split: Split,
}

impl AttemptAccount {
    pub fn job(&self) -> Option<JobKey> {
        let (job, place) = self.attempt.job.as_ref().zip(self.place)?;
        let (schedd, user) = (job.schedd.clone(), job.user.clone());
        Some(JobKey { schedd, id: job.id, submitted: place.submitted, user })
    }

    pub fn outcome(&self) -> Outcome {
        match &self.attempt.end {
            Some(end) => self.verdict.unwrap_or(end.exit.into()),
            None => Outcome::Running,
        }
    }

    /// Whether its work was thrown away.
    pub fn is_wasted(&self) -> bool {
        !matches!(self.outcome(), Outcome::Completed | Outcome::Running)
    }

    /// From its first label to its last. A running attempt reaches as far as its last sample.
    pub fn extent(&self) -> Period {
        let start = self.attempt.start;
        let end = self.attempt.end.as_ref().map_or(start, |end| end.at.max(start));
        self.pieces.iter().map(|piece| piece.extent).fold(Period::new(start, end), Period::hull)
    }

    /// The attempt's part in `period`, if it has one.
    pub fn audit(&self, period: Period) -> Option<Audit> {
        let pieces = self.pieces.iter().filter(|piece| period.contains(piece.extent.since));
        let terms = pieces.map(|&Piece { extent, quality, usage }| {
            let pue = self.pue.at(extent.since);
            let mut term = Audit::term(pue, usage.charged(self.split), usage.metered, quality);
            term.double_charged = usage.double_charged(self.split);
            term
        });
        let seconds = self.time_before(period.until).saturating_sub(self.time_before(period.since));
        let audit = terms.sum::<Audit>().lasting(seconds);
        let present = audit.quality.is_some() || !seconds.is_zero();
        (present || period.contains(self.attempt.start)).then_some(audit)
    }

    /// What it used in `period`, part by part.
    pub fn usage(&self, period: Period) -> AttemptUsage {
        let mut usage = AttemptUsage::default();
        let pieces = self.pieces.iter().filter(|piece| period.contains(piece.extent.since));
        pieces.for_each(|piece| usage += piece.usage);
        usage
    }

    /// The terms of its sum: one for each PUE under which it ran, with that PUE's period.
    pub fn terms(&self) -> Vec<(Period, Audit)> {
        let parts = self.pue.steady_parts(Period::ALL).into_iter();
        parts.filter_map(|part| Some((part, self.audit(part)?))).collect()
    }

    /// How much of the attempt's duration had passed at `time`.
    ///
    /// The wall clock may have stepped, so metered time counts where its samples say, and only
    /// the rest is placed by the labels, in the earliest gaps.
    fn time_before(&self, time: Timestamp) -> Duration {
        let metered_before = |time| -> Duration {
            let pieces = self.pieces.iter().filter(|piece| piece.extent.since < time);
            pieces.map(|piece| piece.usage.metered).sum()
        };
        let (extent, metered) = (self.extent(), metered_before(Timestamp::MAX));
        let duration = match &self.attempt.end {
            Some(end) => end.duration,
            None => extent.length().max(metered),
        };
        if time <= extent.since {
            return Duration::ZERO;
        }
        if time >= extent.until {
            return duration;
        }
        let known = metered_before(time);
        let gaps = time.since(self.attempt.start).saturating_sub(known);
        duration.min(known + gaps.min(duration.saturating_sub(metered)))
    }
}
