//! The figures in one row of a report of attempts.

use roost_model::{FacilityEnergy, Outcome, Period, Timestamp};
use roost_terms::Calendar;
use serde::{Deserialize, Serialize};

use super::audit::parts;
use super::{AttemptAccount, Audit, Resources, Waste};

/// The energy of some attempts, what they held, and how much of either was wasted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Total {
    pub attempts: u64,
    pub audit: Audit,
    /// How many of the attempts threw work away, and that part of `audit`.
    pub wasteful: u64,
    #[serde(with = "seldom")]
    pub wasted: Audit,
    pub failed_attempts: u64,
    pub waste: Waste,
    pub resources: Resources,
    /// Only in totals by job: the start and the outcome of its latest attempt, and whether some of
    /// an attempt lies outside the row's time.
    #[serde(skip)]
    pub latest: Option<(Timestamp, Outcome)>,
    #[serde(skip)]
    pub is_clipped: bool,
}

impl Total {
    /// The part of one attempt in `period`, if it has one.
    pub fn of(account: &AttemptAccount, period: Period) -> Option<Self> {
        let (audit, waste) = (account.audit(period)?, account.waste(period));
        let (attempts, wasted) = (account.attempts(), waste.unwrap_or_default());
        Some(Self {
            attempts,
            audit,
            wasteful: waste.map_or(0, |_| attempts),
            wasted,
            failed_attempts: if account.has_failed() == Some(true) { attempts } else { 0 },
            waste: Waste::of(account, period, &audit, waste.as_ref()),
            resources: Resources::of(account, period, audit.seconds),
            latest: None,
            is_clipped: false,
        })
    }

    /// What an attempt of `window` has in `gap`, where roll-ups cover other parts of the window.
    ///
    /// Roll-ups know an attempt's earlier days but not their hours. So it is counted with the
    /// first whole day in which it has a part, even if that part is before the window.
    pub fn in_gap(account: &AttemptAccount, window: Period, gap: Period) -> Option<Self> {
        let (part, whole) = (window.overlap(gap)?, Self::of(account, window)?);
        if part == window {
            return Some(whole);
        }
        let [first_day, day] = [window.since, part.since]
            .map(|time| Calendar::Day.holding(time, &account.pricing.zone).since);
        let [earlier, now] = [Period::new(first_day, day), Period::new(day, part.until)]
            .map(|days| Self::of(account, days).unwrap_or_default());
        Some(Self {
            attempts: now.attempts.saturating_sub(earlier.attempts),
            wasteful: now.wasteful.saturating_sub(earlier.wasteful).min(whole.wasteful),
            failed_attempts: now.failed_attempts.saturating_sub(earlier.failed_attempts),
            ..Self::of(account, part).unwrap_or_default()
        })
    }

    /// Itself in proportion to `weights`. Each share counts all of the attempts.
    pub(super) fn shares(&self, weights: &[u128]) -> Vec<Self> {
        let share = |part| Self {
            audit: self.audit.scaled(&part),
            wasted: self.wasted.scaled(&part),
            waste: self.waste.scaled(&part),
            resources: self.resources.scaled(&part),
            ..*self
        };
        parts(weights).into_iter().flatten().map(share).collect()
    }

    /// The energy whose work was thrown away. It is unknown if none of that work was metered.
    pub fn wasted_energy(&self) -> Option<FacilityEnergy> {
        let known = if self.has_thrown_away() { &self.wasted } else { &self.audit };
        known.quality.map(|_| self.wasted.facility)
    }

    pub(super) fn has_thrown_away(&self) -> bool {
        self.wasteful > 0 || !self.wasted.seconds.is_zero()
    }
}

impl std::ops::AddAssign for Total {
    fn add_assign(&mut self, more: Self) {
        self.attempts += more.attempts;
        self.audit += more.audit;
        self.wasteful += more.wasteful;
        self.wasted += more.wasted;
        self.failed_attempts += more.failed_attempts;
        self.waste += more.waste;
        self.resources += more.resources;
        self.latest = self.latest.max(more.latest);
        self.is_clipped |= more.is_clipped;
    }
}

/// Packs an audit that is nearly always empty, as one byte if it is.
mod seldom {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Audit;

    pub fn serialize<S: Serializer>(audit: &Audit, to: S) -> Result<S::Ok, S::Error> {
        Some(audit).filter(|&audit| *audit != Audit::default()).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Audit, D::Error> {
        Option::deserialize(from).map(Option::unwrap_or_default)
    }
}
