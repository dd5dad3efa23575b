//! Day-ahead prices and carbon intensities from Fraunhofer ISE's Energy-Charts.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::feed::Quantity;
use roost_core::accounts::row_ends;
use roost_model::{Period, Timestamp};
use serde::Deserialize;

use super::{Asking, Figure, exact, written};
use crate::fault::{Fault, Result};

type Column = Option<Vec<Option<f64>>>;

/// Arrays side by side, any of which may be null.
#[derive(Deserialize)]
struct Columns {
    unix_seconds: Option<Vec<i64>>,
    price: Column,
    co2eq: Column,
    co2eq_forecast: Column,
    unit: Option<String>,
    license_info: Option<String>,
    deprecated: Option<bool>,
}

impl Asking<'_> {
    pub(super) fn energy_charts(&mut self, period: Period) -> Result<Vec<Figure>> {
        // Its dates are the zone's own and both are included, so these hold the period anywhere.
        let margin = Duration::from_secs(3 * 3600);
        let [start, end] =
            [period.since - margin, period.until + margin].map(|time| written(time, "%Y-%m-%d"));
        let is_price = self.source.quantity == Quantity::Tariff;
        let question = if is_price { "/price?bzn" } else { "/co2eq?country" };
        let answer =
            self.get(&format!("{question}={}&start={start}&end={end}", self.source.area))?;
        // So it says that nothing is published yet.
        if answer.status == 404 && !answer.is_page() {
            return Ok(Vec::new());
        }
        let columns: Columns = answer.json()?;
        if columns.unix_seconds.is_none() && columns.deprecated.is_none() {
            return Err(answer.refusal());
        }
        let unit = columns.unit.unwrap_or_default().replace(' ', "");
        let (settled, forecast, places) = if is_price {
            let (currency, energy) = unit.split_once('/').unwrap_or_default();
            if !["mwh", "megawatt_hour"].contains(&&*energy.to_lowercase()) {
                return Err(Fault::Other { what: "unit", found: unit, wanted: "EUR/MWh".into() });
            }
            self.agree_currency(currency)?;
            (columns.price, None, -3)
        } else {
            let is_grams = unit.starts_with('g') && unit.to_lowercase().ends_with("/kwh");
            if !unit.is_empty() && !is_grams {
                return Err(Fault::Other { what: "unit", found: unit, wanted: "g/kWh".into() });
            }
            (columns.co2eq, columns.co2eq_forecast, 0)
        };
        self.heard.licence = columns.license_info.filter(|licence| !licence.trim().is_empty());
        if columns.deprecated == Some(true) {
            self.heard.remarks.insert("means to withdraw this interface: look for a newer Roost");
        }
        let periods = periods(&columns.unix_seconds.unwrap_or_default())?;
        let mut figures = Vec::new();
        for (column, is_forecast) in [(settled, false), (forecast, true)] {
            let Some(values) = column.filter(|values| !values.is_empty()) else { continue };
            if values.len() != periods.len() {
                let (values, times) = (values.len(), periods.len());
                return Err(Fault::Malformed(format!("it has {values} values for {times} times")));
            }
            for (&period, value) in periods.iter().zip(values) {
                let value = value.map(exact).transpose()?.map(|value| value.shifted(places));
                figures.extend(value.map(|value| Figure { period, value, is_forecast }));
            }
        }
        Ok(figures)
    }
}

/// A row has no end, and the step changes with the market, so it is read as in a file.
fn periods(seconds: &[i64]) -> Result<Vec<Period>> {
    let starts: Vec<_> = seconds.iter().map(|&time| Timestamp::from_seconds(time)).collect();
    let is_sound =
        starts.is_sorted_by(|a, b| a < b) && starts.iter().all(|&it| Period::ALL.contains(it));
    if !is_sound {
        return Err(Fault::malformed("its times are out of order or out of range"));
    }
    let periods = starts.iter().zip(row_ends(&starts, &TimeZone::UTC));
    let periods = periods.map(|(&start, end)| Some(Period::new(start, end?)));
    periods.collect::<Option<_>>().ok_or_else(|| Fault::malformed("it has only one time"))
}
