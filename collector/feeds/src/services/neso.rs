//! Great Britain's carbon intensity from NESO, for the nation or for a region.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_model::Period;
use roost_terms::Calendar;
use serde::Deserialize;
use serde_json::Value;

use super::{Asking, Figure, exact, read_time, written};
use crate::fault::{Fault, Result};

#[derive(Deserialize)]
struct Row {
    from: String,
    to: String,
    intensity: Intensity,
}

#[derive(Deserialize)]
struct Intensity {
    forecast: Option<f64>,
    actual: Option<f64>,
}

impl Asking<'_> {
    pub(super) fn neso(&mut self, period: Period) -> Result<Vec<Figure>> {
        // A range stops at the end of its first year. It starts with the half-hour that ends at its
        // `from`, so a year's last half-hour may come only with the next year.
        let period = Period::new(period.since, period.until + Duration::from_secs(1800));
        let new_year = Calendar::Year.holding(period.since, &TimeZone::UTC).until;
        let (area, mut figures) = (&self.source.area, Vec::new());
        let is_national = area == "GB";
        for part in period.cut_at([new_year]) {
            let [from, to] = [part.since, part.until].map(|it| written(it, "%Y-%m-%dT%H:%MZ"));
            let answer = self.get(&match area.parse::<u8>() {
                _ if is_national => format!("/intensity/{from}/{to}"),
                Ok(_) => format!("/regional/intensity/{from}/{to}/regionid/{area}"),
                Err(_) => format!("/regional/intensity/{from}/{to}/postcode/{area}"),
            })?;
            let mut body: Value = answer.json()?;
            let is_blank = body.is_null() || body.as_object().is_some_and(|it| it.is_empty());
            let Some(data) = body.get_mut("data").map(Value::take) else {
                if is_blank { continue } else { return Err(answer.refusal()) }
            };
            let rows = if is_national { data } else { of_region(data) };
            let rows: Option<Vec<Row>> = serde_json::from_value(rows).map_err(Fault::malformed)?;
            for Row { from, to, intensity } in rows.into_iter().flatten() {
                let Some(value) = intensity.actual.or(intensity.forecast) else { continue };
                figures.push(Figure {
                    period: Period::new(read_time(&from)?, read_time(&to)?),
                    value: exact(value)?,
                    // A region never has more than its forecast.
                    is_forecast: is_national && intensity.actual.is_none(),
                });
            }
        }
        Ok(figures)
    }
}

/// A region comes alone, or as the only one of a list.
fn of_region(data: Value) -> Value {
    match data {
        Value::Array(regions) => regions.into_iter().next().map_or(Value::Null, of_region),
        Value::Object(mut region) => region.remove("data").unwrap_or(Value::Object(region)),
        other => other,
    }
}
