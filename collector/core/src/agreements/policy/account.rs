//! What is added to a Job agreement when its job ends, and the sums of that over a submission.

use std::ops::{AddAssign, SubAssign};
use std::time::Duration;

use roost_model::{Energy, FacilityEnergy, Period};
use roost_terms::{Amount, Rated, Unit};
use serde::{Deserialize, Serialize};

use super::Surcharge;
use crate::accounts::{AttemptAccount, Audit};

/// Money and carbon are in billionths, and `None` where no rate is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub attempts: i128,
    pub it_microjoules: i128,
    pub facility_picojoules: i128,
    pub cost: Option<i128>,
    pub carbon: Option<i128>,
    /// These two are parts of the energy and the cost, not additions to them.
    pub surcharge_picojoules: i128,
    pub surcharge_cost: Option<i128>,
    /// Against the same energy, had it been drawn without the wait for cheaper or cleaner hours.
    pub cost_saved: Option<i128>,
    pub carbon_saved: Option<i128>,
    /// The deadline's price, or its penalty as a negative.
    pub settled: Option<i128>,
    /// How many jobs ended in each way, in the order of [`Fulfilment::ALL`].
    pub endings: [i128; 4],
}

/// How a job with a deadline ended, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fulfilment {
    Met,
    /// It was removed.
    Withdrawn,
    /// It was late or stopped by the user's doing: it ran too long, or was held.
    Overran,
    /// It was late by the pool's.
    Missed,
}

roost_model::named!(Fulfilment {
    Met = "met",
    Withdrawn = "withdrawn",
    Overran = "overran",
    Missed = "missed",
});

fn billionths<U: Unit>(rated: Rated<U>) -> Option<i128> {
    rated.amount.map(|amount| amount.rounded(Amount::<U>::PLACES))
}

impl Account {
    /// One attempt's part in `period`. `shift` is how long its agreement had it wait.
    pub fn of(
        attempt: &AttemptAccount,
        period: Period,
        surcharge: Option<Surcharge>,
        shift: Option<Duration>,
    ) -> Self {
        let audit = attempt.audit(period).unwrap_or_default();
        let (cost, carbon) = (billionths(audit.cost), billionths(audit.carbon));
        let part = |whole: i128| {
            surcharge.map(|part| whole.signum() * part.of(whole.unsigned_abs()).cast_signed())
        };
        let facility_picojoules = audit.facility.picojoules().cast_signed();
        let sooner = shift.map(|shift| sooner(attempt, shift));
        // Where rates cover only some of the energy, the two cannot be compared.
        fn saved<U: Unit>(then: Rated<U>, now: Rated<U>) -> Option<i128> {
            let is_whole = then.uncovered + now.uncovered == FacilityEnergy::ZERO;
            Some(billionths(then)? - billionths(now)?).filter(|_| is_whole)
        }
        Self {
            attempts: attempt.attempts().into(),
            it_microjoules: audit.it.microjoules().cast_signed(),
            facility_picojoules,
            cost,
            carbon,
            surcharge_picojoules: part(facility_picojoules).unwrap_or(0),
            surcharge_cost: cost.and_then(part),
            cost_saved: sooner.and_then(|then| saved(then.cost, audit.cost)),
            carbon_saved: sooner.and_then(|then| saved(then.carbon, audit.carbon)),
            ..Self::default()
        }
    }

    /// `None` if no attempt is known: the energy is then unknown, not zero.
    pub fn facility(&self) -> Option<FacilityEnergy> {
        self.known(self.facility_picojoules).map(FacilityEnergy::from_picojoules)
    }

    /// The energy before PUE, or `None` if no attempt is counted or the sum is negative.
    pub fn it(&self) -> Option<Energy> {
        self.known(self.it_microjoules).map(Energy::from_microjoules)
    }

    /// The part of the energy that is surcharge. `None` with no attempts, or if it is negative.
    pub fn surcharge(&self) -> Option<FacilityEnergy> {
        self.known(self.surcharge_picojoules).map(FacilityEnergy::from_picojoules)
    }

    fn known(&self, amount: i128) -> Option<u128> {
        amount.try_into().ok().filter(|_| self.attempts > 0)
    }

    /// Its deadline's part alone, which is final.
    pub fn settlement(&self) -> Self {
        Self { settled: self.settled, endings: self.endings, ..Self::default() }
    }

    /// The worst way in which any of its jobs ended.
    pub fn ending(&self) -> Option<Fulfilment> {
        Fulfilment::ALL.into_iter().rfind(|&ending| self.endings[ending as usize] > 0)
    }

    fn add_times(&mut self, sign: i128, more: Self) {
        self.attempts += sign * more.attempts;
        self.it_microjoules += sign * more.it_microjoules;
        self.facility_picojoules += sign * more.facility_picojoules;
        self.surcharge_picojoules += sign * more.surcharge_picojoules;
        for (sum, more) in [
            (&mut self.cost, more.cost),
            (&mut self.carbon, more.carbon),
            (&mut self.surcharge_cost, more.surcharge_cost),
            (&mut self.cost_saved, more.cost_saved),
            (&mut self.carbon_saved, more.carbon_saved),
            (&mut self.settled, more.settled),
        ] {
            *sum = more.map(|more| sum.unwrap_or(0) + sign * more).or(*sum);
        }
        self.endings.iter_mut().zip(more.endings).for_each(|(sum, more)| *sum += sign * more);
    }
}

impl AddAssign for Account {
    fn add_assign(&mut self, more: Self) {
        self.add_times(1, more);
    }
}

impl SubAssign for Account {
    fn sub_assign(&mut self, less: Self) {
        self.add_times(-1, less);
    }
}

/// The attempt's energy, priced as if each of its terms had been drawn `shift` earlier.
fn sooner(attempt: &AttemptAccount, shift: Duration) -> Audit {
    let (extent, mut sum) = (attempt.extent(), Audit::default());
    for (part, _, term) in attempt.terms() {
        let Some((part, quality)) = part.overlap(extent).zip(term.quality) else { continue };
        let earlier = Period::new(part.since - shift, part.until - shift);
        let parts = attempt.pricing.steady_parts(&attempt.pue, earlier);
        let lengths: Vec<u128> = parts.iter().map(|(part, _)| part.length().as_micros()).collect();
        let energies = roost_model::apportion(term.it.microjoules(), &lengths).unwrap_or_default();
        for ((part, factors), it) in parts.into_iter().zip(energies) {
            sum += Audit::term(factors, Energy::from_microjoules(it), part.length(), quality);
        }
    }
    sum
}
