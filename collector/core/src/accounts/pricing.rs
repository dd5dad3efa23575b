//! What a joule counts for at a given time: its PUE, its price and its carbon intensity.

use jiff::tz::TimeZone;
use roost_model::{Period, Pue, Timestamp};
use roost_terms::{Cash, Co2e, Currency, Intensity, Price};

use super::{NodePue, RateSetting, Schedule};

/// The site's tariffs and carbon intensities, and the clocks by which they are read.
#[derive(Debug, Clone)]
pub struct Pricing {
    pub zone: TimeZone,
    /// `None` until there is a tariff.
    pub currency: Option<Currency>,
    pub tariff: Schedule<Cash>,
    pub carbon: Schedule<Co2e>,
}

/// All that multiplies a machine's energy at one time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Factors {
    pub pue: Pue,
    pub price: Option<Price>,
    pub intensity: Option<Intensity>,
}

impl Default for Pricing {
    fn default() -> Self {
        Self::new(TimeZone::UTC, None, Vec::new(), Vec::new())
    }
}

impl Pricing {
    /// Weekly rates follow the local time of `zone`.
    pub fn new(
        zone: TimeZone,
        currency: Option<Currency>,
        tariffs: Vec<RateSetting<Cash>>,
        intensities: Vec<RateSetting<Co2e>>,
    ) -> Self {
        Self { zone, currency, tariff: Schedule::new(tariffs), carbon: Schedule::new(intensities) }
    }

    /// The PUE, price and carbon intensity that hold then for a node with these PUEs.
    pub fn at(&self, pue: &NodePue, time: Timestamp) -> Factors {
        self.holding(pue, time).0
    }

    /// `period`, which must have an end, in the longest parts through which no factor changes.
    pub fn steady_parts(&self, pue: &NodePue, period: Period) -> Vec<(Period, Factors)> {
        let mut parts: Vec<(Period, Factors)> = Vec::new();
        let mut since = period.since;
        loop {
            let (factors, until) = self.holding(pue, since);
            let until = if until > since { until.min(period.until) } else { period.until };
            match parts.last_mut() {
                Some((last, same)) if *same == factors => last.until = until,
                _ => parts.push((Period::new(since, until), factors)),
            }
            if until >= period.until {
                return parts;
            }
            since = until;
        }
    }

    /// The factors at `time`, and a later time until which they certainly hold.
    pub fn holding(&self, pue: &NodePue, time: Timestamp) -> (Factors, Timestamp) {
        let (price, price_until) = self.tariff.at(time, &self.zone);
        let (intensity, intensity_until) = self.carbon.at(time, &self.zone);
        let until = price_until.min(intensity_until).min(pue.next_change(time));
        (Factors { pue: pue.at(time), price, intensity }, until)
    }
}
