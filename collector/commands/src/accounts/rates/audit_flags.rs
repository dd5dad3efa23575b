//! The flags that give `roost audit` its rates, since it has no ledger.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use roost_core::accounts::{Plan, Pricing, RateSetting};
use roost_model::Timestamp;
use roost_program::Failure;
use roost_terms::{Band, Cash, Currency, Intensity, Price, Unit, Week};

use super::file::{read_carbon, read_tariff};
use super::file_flags::{Basis, CarbonFileFlags, TariffFileFlags};
use crate::Context;

/// For a command with no ledger.
#[derive(Debug, clap::Args)]
pub struct RateFlags {
    /// The price of a kWh, outside any --band
    #[arg(long, allow_negative_numbers = true, conflicts_with = "tariff")]
    price: Option<Price>,
    /// Hours with another price, such as 'mon-fri 07:00-19:00=0.31'
    #[arg(long, requires = "price")]
    band: Vec<Band<Cash>>,
    /// A table of times and prices
    #[arg(long, value_name = "FILE")]
    tariff: Option<PathBuf>,
    /// The currency of the prices, such as EUR
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
    /// Grams of CO₂e per kWh
    #[arg(long, value_name = "GRAMS", conflicts_with = "carbon_series")]
    carbon: Option<Intensity>,
    /// A table of times and carbon intensities
    #[arg(long, value_name = "FILE")]
    carbon_series: Option<PathBuf>,
    /// Which column to take from a table that has both [default: life-cycle]
    #[arg(long, value_enum, value_name = "BASIS", requires = "carbon_series")]
    carbon_basis: Option<Basis>,
    #[command(flatten)]
    tariff_file: TariffFileFlags,
    #[command(flatten)]
    carbon_file: CarbonFileFlags,
}

impl RateFlags {
    /// The rates, each of which holds for all time.
    pub fn pricing(&self, context: &Context, zone: TimeZone) -> Result<Pricing, Failure> {
        let (tariff, currency) = match (self.price, &self.tariff) {
            (Some(price), _) => {
                (Some(Plan::Weekly(Week::new(price, self.band.clone())?)), self.currency)
            }
            (None, Some(file)) => {
                let choices = self.tariff_file.clone().into();
                let (rows, currency) = read_tariff(context, file, choices, self.currency, &zone)?;
                (Some(Plan::Series(rows)), currency)
            }
            (None, None) => (None, None),
        };
        if tariff.is_some() && currency.is_none() {
            return Err(Failure::bad_input("prices need --currency, such as EUR"));
        }
        let choices = self.carbon_file.clone().into();
        let carbon = match &self.carbon_series {
            Some(file) => {
                Some(Plan::Series(read_carbon(context, file, choices, self.carbon_basis, &zone)?.0))
            }
            None => self.carbon.map(|intensity| Plan::Weekly(Week::flat(intensity))),
        };
        Ok(Pricing::new(zone, currency, always(tariff), always(carbon)))
    }
}

fn always<U: Unit>(plan: Option<Plan<U>>) -> Vec<RateSetting<U>> {
    plan.map(|plan| RateSetting { from: Timestamp::MIN, plan, source: None }).into_iter().collect()
}
