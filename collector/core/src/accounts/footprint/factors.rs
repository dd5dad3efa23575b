//! What an admin gives for the year's carbon: contracted intensities, and machines' embodied carbon.

use jiff::ToSpan;
use jiff::tz::TimeZone;
use roost_model::{Period, Timestamp};
use roost_terms::{Intensity, Month};

/// The intensity of the electricity that the site has contracted for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MarketIntensity {
    /// It holds until the month of the next one.
    pub from: Month,
    pub rate: Intensity,
    pub source: String,
}

/// What making one machine of a hardware model emitted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Embodied {
    /// A part of the nodes' hardware model, in any letter case.
    pub model: String,
    pub grams: u64,
    pub lifetime_months: u32,
    pub source: String,
}

/// All that the admin has given.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CarbonFactors {
    /// Oldest first.
    pub market: Vec<MarketIntensity>,
    pub embodied: Vec<Embodied>,
}

impl CarbonFactors {
    /// The market-based intensity of `month`.
    pub fn market_in(&self, month: Month) -> Option<&MarketIntensity> {
        self.market.iter().rfind(|one| one.from <= month)
    }

    /// Of the figures whose model is a part of `hardware`, the one with the longest.
    pub fn embodied_of(&self, hardware: &str) -> Option<&Embodied> {
        let hardware = hardware.to_lowercase();
        let matching =
            self.embodied.iter().filter(|it| hardware.contains(&it.model.to_lowercase()));
        matching.max_by_key(|one| one.model.len())
    }
}

impl Embodied {
    /// A machine's part of it in `month`, in micrograms. Each whole month of its lifetime has an
    /// equal part, and the lifetime starts with its `service`.
    pub(super) fn micrograms_in(&self, month: Period, service: Period, zone: &TimeZone) -> u128 {
        let start = jiff::Timestamp::from(service.since).to_zoned(zone.clone());
        let end = start.saturating_add(i64::from(self.lifetime_months).months());
        let life = Period::new(service.since, service.until.min(Timestamp::from(end.timestamp())));
        let served = life.overlap(month).map_or(0, |part| part.length().as_micros());
        let whole = month.length().as_micros() * u128::from(self.lifetime_months);
        (u128::from(self.grams) * 1_000_000 * served).checked_div(whole).unwrap_or(0)
    }
}
