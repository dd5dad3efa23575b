//! The audit: facility energy = Σ PUE × mean watts × seconds, each term at its own price and
//! carbon intensity.

use std::ops::AddAssign;
use std::time::Duration;

use roost_model::{Energy, FacilityEnergy, Quality, Watts, apportion};
use roost_terms::{Amount, Cash, Co2e, Rated, Unit};
use serde::{Deserialize, Serialize};

use super::Factors;

/// A sum of terms, for an attempt, a node or any set of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audit {
    /// Includes the time that was not metered.
    pub seconds: Duration,
    /// The time for which no energy is known.
    pub unknown: Duration,
    pub metered: Duration,
    pub it: Energy,
    #[serde(with = "roost_model::picojoules")]
    pub facility: FacilityEnergy,
    pub cost: Rated<Cash>,
    pub carbon: Rated<Co2e>,
    /// The part of `it` that another attempt is charged as well.
    pub double_charged: Energy,
    /// The weakest that contributed. `None` if nothing was metered: the energy is then unknown,
    /// not zero.
    pub quality: Option<Quality>,
    by_quality: [Energy; Quality::ALL.len()],
}

impl Audit {
    /// One term: `it` is mean watts × `metered`, kept as the exact count that the meter gave.
    pub fn term(factors: Factors, it: Energy, metered: Duration, quality: Quality) -> Self {
        let by_quality = Quality::ALL.map(|each| if each == quality { it } else { Energy::ZERO });
        let facility = factors.pue * it;
        let (cost, carbon) =
            (Rated::new(factors.price, facility), Rated::new(factors.intensity, facility));
        let quality = Some(quality);
        Self { metered, it, facility, cost, carbon, quality, by_quality, ..Self::default() }
    }

    /// Says how long the audited thing lasted. What of that was not metered is unknown.
    pub fn lasting(self, seconds: Duration) -> Self {
        Self { seconds, unknown: seconds.saturating_sub(self.metered), ..self }
    }

    /// The mean draw over the metered time, before PUE.
    pub fn watts(&self) -> Option<Watts> {
        self.it.mean_watts(self.metered)
    }

    /// The effective PUE: facility energy over the machines' energy.
    pub fn pue(&self) -> Option<f64> {
        self.facility.ratio_to(self.it)
    }

    /// The part of `it` that is known in this way.
    pub fn it_of(&self, quality: Quality) -> Energy {
        self.by_quality[quality as usize]
    }

    /// Itself in proportion to `weights`, unless those are all zero. The shares add up to it, with
    /// cost and carbon rounded to a billionth.
    pub fn shares(&self, weights: &[u128]) -> Option<Vec<Self>> {
        Some(parts(weights)?.map(|part| self.scaled(&part)).collect())
    }

    /// With `part` of each of its counts.
    pub(crate) fn scaled(&self, part: &impl Fn(u128) -> u128) -> Self {
        let time = |whole: Duration| Duration::from_micros(part(whole.as_micros()) as u64);
        let energy = |whole: Energy| Energy::from_microjoules(part(whole.microjoules()));
        let by_quality = self.by_quality.map(energy);
        Self {
            seconds: time(self.seconds),
            unknown: time(self.unknown),
            metered: time(self.metered),
            it: by_quality.into_iter().sum(),
            facility: FacilityEnergy::from_picojoules(part(self.facility.picojoules())),
            cost: scaled_rated(self.cost, part),
            carbon: scaled_rated(self.carbon, part),
            double_charged: energy(self.double_charged),
            quality: self.quality,
            by_quality,
        }
    }
}

/// For each of `weights`, what gives its part of any count. `None` if they are all zero.
pub(super) fn parts(weights: &[u128]) -> Option<impl Iterator<Item = impl Fn(u128) -> u128>> {
    let (all, mut so_far) = (weights.iter().sum::<u128>(), 0);
    let parts = weights.iter().map(move |&own| {
        let around = [so_far, own, all - so_far - own];
        so_far += own;
        move |whole| apportion(whole, &around).map_or(0, |parts| parts[1])
    });
    (all > 0).then_some(parts)
}

/// `part` of an amount, to a billionth.
pub(super) fn scaled_amount<U: Unit>(whole: Amount<U>, part: &impl Fn(u128) -> u128) -> Amount<U> {
    let billionths = whole.rounded(Amount::<U>::PLACES);
    Amount::from_billionths(billionths.signum() * part(billionths.unsigned_abs()).cast_signed())
}

fn scaled_rated<U: Unit>(whole: Rated<U>, part: &impl Fn(u128) -> u128) -> Rated<U> {
    Rated {
        amount: whole.amount.map(|amount| scaled_amount(amount, part)),
        uncovered: FacilityEnergy::from_picojoules(part(whole.uncovered.picojoules())),
    }
}

impl AddAssign for Audit {
    fn add_assign(&mut self, more: Self) {
        self.seconds += more.seconds;
        self.unknown += more.unknown;
        self.metered += more.metered;
        self.it += more.it;
        self.facility += more.facility;
        self.cost += more.cost;
        self.carbon += more.carbon;
        self.double_charged += more.double_charged;
        self.quality = self.quality.max(more.quality);
        for (sum, more) in self.by_quality.iter_mut().zip(more.by_quality) {
            *sum += more;
        }
    }
}

impl std::iter::Sum for Audit {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.for_each(|term| sum += term);
        sum
    }
}
