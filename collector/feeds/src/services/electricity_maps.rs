//! Carbon intensities from Electricity Maps. What it answers depends on the token's plan.

use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::hour_of;
use roost_model::Period;
use roost_program::clock;
use serde::Deserialize;

use super::{Asking, Figure, exact, read_time, written};
use crate::fault::{Fault, Result};

const HOUR: Duration = Duration::from_secs(3600);
/// How far `history` reaches back, and `forecast` ahead.
const HISTORY: Duration = Duration::from_secs(24 * 3600);
const FORECAST: Duration = Duration::from_secs(72 * 3600);

const ONLY_HISTORY: &str = "gives this token only the last 24 hours";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    zone: Option<String>,
    #[serde(alias = "history", alias = "forecast")]
    data: Option<Vec<Row>>,
    temporal_granularity: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    datetime: String,
    carbon_intensity: Option<f64>,
    zone: Option<String>,
    emission_factor_type: Option<String>,
    is_estimated: Option<bool>,
}

impl Asking<'_> {
    pub(super) fn electricity_maps(&mut self, period: Period) -> Result<Vec<Figure>> {
        let hour = hour_of(clock::now(), &TimeZone::UTC);
        let mut figures = Vec::new();
        if let Some(past) = period.overlap(Period::new(period.since, hour.until)) {
            let [start, end] = [past.since, past.until].map(|it| written(it, "%Y-%m-%dT%H:%M:%SZ"));
            figures = match self.intensities("past-range", &format!("&start={start}&end={end}")) {
                Err(Fault::Refused { status: 401 | 403, .. })
                    if past.until > hour.since - HISTORY =>
                {
                    let history = self.intensities("history", "")?;
                    self.heard.remarks.insert(ONLY_HISTORY);
                    history
                }
                // A feed asks for the last days first, and so has learnt that its token is sound.
                Err(Fault::Refused { status: 401 | 403, .. })
                    if self.heard.remarks.contains(ONLY_HISTORY) =>
                {
                    Vec::new()
                }
                other => other?,
            };
        }
        if period.overlap(Period::new(hour.since, hour.until + FORECAST)).is_some() {
            match self.intensities("forecast", "") {
                Ok(ahead) => {
                    // A forecast may be finer than the figures before it, and start among them.
                    let known = figures.iter().map(|figure| figure.period.until).max();
                    let ahead = ahead.into_iter().filter(|it| Some(it.period.since) >= known);
                    figures.extend(ahead.map(|figure| Figure { is_forecast: true, ..figure }));
                }
                Err(Fault::Refused { status: 401 | 403 | 404, .. }) if !figures.is_empty() => {
                    self.heard.remarks.insert("gives this token no forecast to plan on");
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(figures)
    }

    fn intensities(&mut self, endpoint: &str, range: &str) -> Result<Vec<Figure>> {
        let zone = &self.source.area;
        let basis = if self.source.is_direct { "direct" } else { "lifecycle" };
        let answer = self.get(&format!(
            "/v4/carbon-intensity/{endpoint}?zone={zone}&emissionFactorType={basis}{range}"
        ))?;
        let body: Body = answer.json()?;
        // For a zone that it does not know, it answers for the caller's own.
        Fault::unless_same("zone", body.zone.as_deref(), zone)?;
        let step = match body.temporal_granularity.as_deref() {
            Some("5_minutes") => HOUR / 12,
            Some("15_minutes") => HOUR / 4,
            other => Fault::unless_same("step", other, "hourly").map(|()| HOUR)?,
        };
        let mut figures = Vec::new();
        for row in body.data.ok_or_else(|| answer.refusal())? {
            Fault::unless_same("zone", row.zone.as_deref(), zone)?;
            Fault::unless_same("basis", row.emission_factor_type.as_deref(), basis)?;
            let (since, is_forecast) = (read_time(&row.datetime)?, row.is_estimated == Some(true));
            let period = Period::new(since, since + step);
            let value = row.carbon_intensity.map(exact).transpose()?;
            figures.extend(value.map(|value| Figure { period, value, is_forecast }));
        }
        Ok(figures)
    }
}
