//! The figures in one row of a report of attempts.

use roost_model::{FacilityEnergy, Period};

use super::{AttemptAccount, Audit};

/// The energy of some attempts, and how much of it was wasted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Total {
    pub attempts: u64,
    pub audit: Audit,
    /// How many of the attempts threw work away, and that part of `audit`.
    pub wasteful: u64,
    pub wasted: Audit,
}

impl Total {
    /// The part of one attempt in `period`, if it has one.
    pub fn of(account: &AttemptAccount, period: Period) -> Option<Self> {
        let (audit, waste) = (account.audit(period)?, account.waste(period));
        let (attempts, wasted) = (account.attempts(), waste.unwrap_or_default());
        Some(Self { attempts, audit, wasteful: waste.map_or(0, |_| attempts), wasted })
    }

    /// The energy whose work was thrown away. It is unknown if none of that work was metered.
    pub fn wasted_energy(&self) -> Option<FacilityEnergy> {
        let known = if self.wasteful > 0 || !self.wasted.seconds.is_zero() {
            self.wasted
        } else {
            self.audit
        };
        known.quality.map(|_| self.wasted.facility)
    }
}

impl std::ops::AddAssign for Total {
    fn add_assign(&mut self, more: Self) {
        self.attempts += more.attempts;
        self.audit += more.audit;
        self.wasteful += more.wasteful;
        self.wasted += more.wasted;
    }
}
