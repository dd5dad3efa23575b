//! Turns an exchange's prices into the site's.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::{Decimal, InvalidValue, Period, Timestamp};
use roost_terms::{Currency, Price, Rate, Unit};
use serde::{Deserialize, Serialize};

use super::{RateRow, RateRows};

const BILLION: i128 = 1_000_000_000;
const HOUR: Duration = Duration::from_secs(3600);

/// A factor above zero, in billionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Multiplier(i64);

impl Default for Multiplier {
    fn default() -> Self {
        Self(BILLION as i64)
    }
}

impl FromStr for Multiplier {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give a number above 0 and up to 100000, such as 1.19, with a decimal point";
        let billionths = Decimal::parse(text).and_then(|factor| factor.scaled(9));
        let billionths = billionths.filter(|factor| (1..=100_000 * BILLION).contains(factor));
        let invalid = || InvalidValue::new("a multiplier", text, fix);
        billionths.map(|factor| Self(factor as i64)).ok_or_else(invalid)
    }
}

/// The site's price is the exchange's times `multiplier`, plus `charge`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Markup {
    pub multiplier: Multiplier,
    /// In billionths of the ledger's currency for a kWh.
    pub charge: i64,
    /// The contract bills each hour at the mean of its rows.
    pub is_hourly: bool,
    /// The exchange's currency, where the multiplier converts it to the ledger's.
    pub converts: Option<Currency>,
}

impl Markup {
    /// The site's rates, each rounded once. An hour with a row missing has no mean, and is a gap.
    pub fn apply<U: Unit>(
        &self,
        exchange: RateRows<U>,
        zone: &TimeZone,
    ) -> Result<RateRows<U>, InvalidValue> {
        if *self == Self::default() {
            return Ok(exchange);
        }
        let RateRows { span, chunks, .. } = exchange;
        // Each chunk is freed as it is passed.
        let mut rows = chunks.into_iter().flat_map(|chunk| chunk.rows().to_vec()).peekable();
        let next = || {
            let first = rows.next()?;
            let mut sum = Sum::default().with(first);
            if !self.is_hourly || first.period.length() >= HOUR {
                return Some(Some(self.rate(first.period, sum)));
            }
            let hour = hour_of(first.period.since, zone);
            while let Some(row) = rows.next_if(|row| row.period.until <= hour.until) {
                sum = sum.with(row);
            }
            Some((sum.time == HOUR).then(|| self.rate(hour, sum)))
        };
        let rows: RateRows<U> = std::iter::from_fn(next).flatten().collect::<Result<_, _>>()?;
        Ok(RateRows { span, ..rows })
    }

    fn rate<U: Unit>(&self, period: Period, sum: Sum) -> Result<RateRow<U>, InvalidValue> {
        let divisor = BILLION * i128::from(sum.time.as_secs().max(1));
        let exact = sum.weighted.saturating_mul(self.multiplier.0.into());
        let rounded = exact.saturating_add(exact.signum() * divisor / 2) / divisor;
        let billionths = rounded + i128::from(self.charge);
        let rate = billionths.try_into().ok().and_then(Rate::from_billionths);
        let invalid = || InvalidValue::new(U::WHAT, Decimal::new(billionths, -9), U::FIX);
        Ok(RateRow { period, rate: rate.ok_or_else(invalid)?, is_forecast: sum.is_forecast })
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    /// Of billionths × seconds.
    weighted: i128,
    time: Duration,
    is_forecast: bool,
}

impl Sum {
    fn with<U: Unit>(self, row: RateRow<U>) -> Self {
        let seconds = row.period.length().as_secs().max(1);
        Self {
            weighted: self.weighted + i128::from(row.rate.billionths()) * i128::from(seconds),
            time: self.time + Duration::from_secs(seconds),
            is_forecast: self.is_forecast || row.is_forecast,
        }
    }
}

/// The hour of the site's clocks that holds `time`.
pub fn hour_of(time: Timestamp, zone: &TimeZone) -> Period {
    let local = time.seconds() + i64::from(zone.to_offset(time.into()).seconds());
    let since = Timestamp::from_seconds(time.seconds() - local.rem_euclid(3600));
    Period::new(since, since + HOUR)
}

/// A clause to follow the name of a source, which is empty if it changes nothing.
impl fmt::Display for Markup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_hourly {
            f.write_str(", hourly means")?;
        }
        if let Some(currency) = self.converts {
            write!(f, ", in {currency}")?;
        }
        if self.multiplier != Multiplier::default() {
            write!(f, ", times {}", Decimal::new(self.multiplier.0.into(), -9))?;
        }
        match Price::from_billionths(self.charge).filter(|_| self.charge != 0) {
            Some(charge) => write!(f, ", plus {charge}"),
            None => Ok(()),
        }
    }
}
