//! A ceiling on the draw of the pool or of a group, and the times at which it holds.

use std::fmt;
use std::str::FromStr;

use roost_model::{Decimal, InvalidValue, Period, Timestamp};
use roost_terms::{Intensity, Price, Rate, Unit, WeeklyHours};
use serde::{Deserialize, Serialize};

use crate::GroupName;
use crate::accounts::{NodePue, Pricing};

/// The number by which people and the ledger know a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LimitId(pub u64);

impl fmt::Display for LimitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The most that some machines may draw together, before PUE.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Ceiling(f64);

impl Ceiling {
    /// A gigawatt, which is more than any site draws.
    const MAX_WATTS: f64 = 1e9;

    /// Refuses anything but a number above 0 and up to a gigawatt.
    pub fn new(watts: f64) -> Result<Self, InvalidValue> {
        let is_valid = watts > 0.0 && watts <= Self::MAX_WATTS;
        is_valid.then_some(Self(watts)).ok_or_else(|| Self::refusal(watts))
    }

    /// Always above 0.
    pub fn watts(self) -> f64 {
        self.0
    }

    fn refusal(given: impl fmt::Display) -> InvalidValue {
        let fix = "give watts above 0 and up to 1000MW, such as 90000, 90kW or 1.2MW";
        InvalidValue::new("a limit", given, fix)
    }
}

impl FromStr for Ceiling {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let places = match &text.trim()[number.len()..] {
            "" | "W" | "w" => Some(0),
            "kW" | "kw" | "KW" => Some(3),
            "MW" => Some(6),
            _ => None,
        };
        let watts = Decimal::parse(number.trim()).zip(places).map(|(n, by)| n.shifted(by).to_f64());
        watts.and_then(|watts| Self::new(watts).ok()).ok_or_else(|| Self::refusal(text))
    }
}

/// As `90 kW`.
impl fmt::Display for Ceiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (places, unit) = match self.0 {
            1e6.. => (6, "MW"),
            1e3.. => (3, "kW"),
            _ => (0, "W"),
        };
        let milliwatts = (self.0 * 1e3).round() as i128;
        write!(f, "{} {unit}", Decimal::new(milliwatts, -3 - places))
    }
}

/// An order to stay under a ceiling. It holds within its period and its hours, and there only
/// while the price or the carbon intensity is above a figure, if it gives one.
#[derive(Debug, Clone, PartialEq)]
pub struct Limit {
    pub id: LimitId,
    pub ceiling: Ceiling,
    /// `None` is the whole pool.
    pub group: Option<GroupName>,
    pub period: Period,
    /// By the site's clocks.
    pub hours: Option<WeeklyHours>,
    /// By its group's own tariff, if that has one.
    pub above_price: Option<Price>,
    pub above_carbon: Option<Intensity>,
    /// It only logs what it would do.
    pub is_observed: bool,
}

impl Limit {
    /// One that always holds, for the whole pool.
    pub fn new(id: LimitId, ceiling: Ceiling) -> Self {
        let (group, hours, above_price, above_carbon, is_observed) = Default::default();
        let period = Period::ALL;
        Self { id, ceiling, group, period, hours, above_price, above_carbon, is_observed }
    }

    /// The longest stretches of `within` in which it holds. The cost grows with `within`'s length.
    pub fn periods(&self, within: Period, pricing: &Pricing) -> Vec<Period> {
        let mut periods: Vec<Period> = Vec::new();
        let Some(Period { mut since, until: end }) = within.overlap(self.period) else {
            return periods;
        };
        while since < end {
            let (holds, until) = self.holds(since, pricing);
            let until = if until > since { until.min(end) } else { end };
            match periods.last_mut() {
                _ if !holds => {}
                Some(last) if last.until == since => last.until = until,
                _ => periods.push(Period::new(since, until)),
            }
            since = until;
        }
        periods
    }

    /// Whether its hours and rates let it hold at `time`, and until when that is certain.
    fn holds(&self, time: Timestamp, pricing: &Pricing) -> (bool, Timestamp) {
        let (zone, always) = (&pricing.zone, (true, Timestamp::MAX));
        let in_hours = self.hours.map_or(always, |hours| hours.at(time, zone));
        let dear = self.above_price.map(|price| {
            let node = self.group.as_ref().map(NodePue::member_of).unwrap_or_default();
            let (tariff, tariff_until) = pricing.tariff_of(&node, time);
            let (is_dear, until) = above(price, tariff.at(time, zone));
            (is_dear, until.min(tariff_until))
        });
        let dirty = self.above_carbon.map(|grams| above(grams, pricing.carbon.at(time, zone)));
        let either = dear.into_iter().chain(dirty).reduce(|a, b| (a.0 || b.0, a.1.min(b.1)));
        let either = either.unwrap_or(always);
        (in_hours.0 && either.0, in_hours.1.min(either.1))
    }
}

/// A rate that is not known is not above anything.
fn above<U: Unit>(figure: Rate<U>, rate: (Option<Rate<U>>, Timestamp)) -> (bool, Timestamp) {
    (rate.0.is_some_and(|rate| rate.billionths() > figure.billionths()), rate.1)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use roost_terms::Week;

    use super::*;
    use crate::accounts::{Plan, RateSetting};

    #[test]
    fn a_ceiling_is_read_with_or_without_its_unit() {
        let shown = |text: &str| text.parse::<Ceiling>().ok().map(|ceiling| ceiling.to_string());
        let good = ["90000", "90kW", " 1.2 MW", "750.5W"].map(|text| shown(text).unwrap());
        assert_eq!(good, ["90 kW", "90 kW", "1.2 MW", "750.5 W"]);
        for bad in ["", "0", "-5", "90kWh", "90mW", "NaN", "inf", "2000MW", "90,5kW", "60%"] {
            assert_eq!(shown(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_limit_holds_in_its_hours_while_either_rate_is_above_its_figure() {
        let time = |text: &str| Timestamp::from(text.parse::<jiff::Timestamp>().unwrap());
        fn weekly<U: Unit>(band: &str) -> Vec<RateSetting<U>> {
            let week = Week::new("1".parse().unwrap(), vec![band.parse().unwrap()]).unwrap();
            vec![RateSetting { from: Timestamp::MIN, plan: Plan::Weekly(week), source: None }]
        }
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        let pricing = Pricing::new(zone, None, weekly("12:00-14:00=2"), weekly("17:00-20:00=2"));
        let mut limit = Limit::new(LimitId(1), Ceiling(1.0));
        limit.hours = Some("mon-fri 13:00-18:00".parse().unwrap());
        let friday = |from: u8, to: u8| {
            let at = |hour| time(&format!("2027-01-01T{hour}:00Z"));
            Period::new(at(from), at(to))
        };
        let weekend = Period::new(time("2027-01-01T00:00Z"), time("2027-01-04T00:00Z"));
        assert_eq!(limit.periods(weekend, &pricing), [friday(12, 17)]);
        (limit.above_price, limit.above_carbon) = ("1".parse().ok(), "1".parse().ok());
        assert_eq!(limit.periods(weekend, &pricing), [friday(12, 13), friday(16, 17)]);
        assert_eq!(limit.periods(weekend, &Pricing::default()), []);
        limit.period = friday(14, 23);
        assert_eq!(limit.periods(weekend, &pricing), [friday(16, 17)]);
    }
}
