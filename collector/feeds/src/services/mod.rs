//! What each service is asked, and how its answers are read.

mod electricity_maps;
mod energy_charts;
mod entsoe;
mod neso;
mod zones;

use std::collections::BTreeSet;

use roost_core::accounts::feed::{Quantity, Service, Source};
use roost_model::{Decimal, Period, Timestamp};
use roost_program::Failure;
use roost_store::Ledger;
use roost_terms::Currency;

use crate::fault::{Fault, Result};
use crate::http::{Answer, Http};

/// One row of an answer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Figure {
    pub period: Period,
    /// For a kWh: whole units of the currency, or grams.
    pub value: Decimal,
    /// The service will replace it.
    pub is_forecast: bool,
}

/// What the answers so far have said beside their figures.
#[derive(Default)]
pub(crate) struct Heard {
    /// All prices must be in it.
    pub currency: Option<Currency>,
    pub licence: Option<String>,
    /// Clauses to follow the service's name.
    pub remarks: BTreeSet<&'static str>,
}

/// A source, with the means to ask it. Each service's module adds its own method.
pub(crate) struct Asking<'a> {
    pub source: &'a Source,
    pub http: &'a Http,
    pub ledger: &'a mut Ledger,
    pub heard: &'a mut Heard,
}

impl Asking<'_> {
    /// In any order, and perhaps beyond `period`, which is whole hours and no longer than the
    /// service's longest request.
    pub fn figures(&mut self, period: Period) -> Result<Vec<Figure>> {
        match self.source.service {
            Service::Entsoe => self.entsoe(period),
            Service::EnergyCharts => self.energy_charts(period),
            Service::Neso => self.neso(period),
            Service::ElectricityMaps => self.electricity_maps(period),
        }
    }

    fn get(&mut self, target: &str) -> Result<Answer> {
        self.http.get(self.ledger, target)
    }

    fn agree_currency(&mut self, code: &str) -> Result<()> {
        let found: Currency =
            code.parse().map_err(|_| Fault::Malformed(format!("`{code}` is no currency")))?;
        match *self.heard.currency.get_or_insert(found) {
            wanted if wanted == found => Ok(()),
            wanted => Err(Fault::Currency { found, wanted }),
        }
    }
}

/// The area as the service names it. It is safe in a path or a query as it is.
pub(crate) fn area(
    service: Service,
    quantity: Quantity,
    given: Option<&str>,
) -> std::result::Result<String, Failure> {
    let is_plain = |area: &&str| {
        (1..=24).contains(&area.len())
            && area.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let plain = given.filter(is_plain);
    let (area, fix) = match (service, quantity) {
        (Service::Entsoe, Quantity::Tariff) => {
            (given.and_then(zones::entsoe), "a bidding zone, such as DE-LU or SE3, or its EIC code")
        }
        (Service::EnergyCharts, Quantity::Tariff) => (
            given.and_then(zones::named).or(plain).map(str::to_owned),
            "a bidding zone, such as DE-LU",
        ),
        (Service::EnergyCharts, Quantity::Carbon) => {
            (plain.map(str::to_ascii_lowercase), "a country, such as de")
        }
        (Service::Neso, Quantity::Carbon) => {
            let fix =
                "GB, a region's number from 1 to 17, or a postcode's first half, such as RG10";
            (zones::neso_area(given.unwrap_or("GB")), fix)
        }
        (Service::ElectricityMaps, Quantity::Carbon) => {
            (plain.map(str::to_ascii_uppercase), "a zone, such as ES or US-CAL-CISO")
        }
        (_, Quantity::Tariff) => {
            return Err(Failure::bad_input("prices come from entsoe or energy-charts"));
        }
        (_, Quantity::Carbon) => {
            let fix = "carbon intensities come from energy-charts, neso or electricity-maps";
            return Err(Failure::bad_input(fix));
        }
    };
    area.ok_or_else(|| Failure::bad_input(format!("for {service}, --area must be {fix}")))
}

/// Reads RFC 3339, with or without seconds.
fn time(text: &str) -> Option<Timestamp> {
    text.parse::<jiff::Timestamp>().ok().map(Timestamp::from)
}

fn read_time(text: &str) -> Result<Timestamp> {
    time(text).ok_or_else(|| Fault::Malformed(format!("`{text}` is no time")))
}

/// In UTC, by a format of `strftime`.
fn written(time: Timestamp, format: &str) -> String {
    jiff::Timestamp::from(time).strftime(format).to_string()
}

/// The shortest decimal that gives this float, which is the one that was written.
fn exact(number: f64) -> Result<Decimal> {
    let decimal = Decimal::parse(&number.to_string());
    decimal.ok_or_else(|| Fault::Malformed(format!("{number:e} is out of range")))
}
