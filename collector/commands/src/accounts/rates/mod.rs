//! Tariffs and carbon intensities as flags and tables give them.

mod file;
mod flags;

use std::path::PathBuf;

use jiff::tz::TimeZone;
use roost_core::accounts::{Plan, Pricing, RateSetting};
use roost_model::Timestamp;
use roost_program::Failure;
use roost_terms::{Band, Cash, Currency, Intensity, Price, Week};

use crate::Context;
use flags::{CarbonFileFlags, TariffFileFlags};

pub use file::{read_carbon, read_tariff};
pub use flags::{Basis, FileFlags};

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
    pub fn pricing(&self, context: &Context, zone: TimeZone) -> Result<Pricing, Failure> {
        let (tariff, currency) = match (self.price, &self.tariff) {
            (Some(price), _) => {
                (Some(Plan::Weekly(Week::new(price, self.band.clone())?)), self.currency)
            }
            (None, Some(file)) => {
                let (plan, currency) = read_tariff(
                    context,
                    file,
                    self.tariff_file.clone().into(),
                    self.currency,
                    &zone,
                )?;
                (Some(plan), currency)
            }
            (None, None) => (None, None),
        };
        if tariff.is_some() && currency.is_none() {
            return Err(Failure::bad_input("prices need --currency, such as EUR"));
        }
        let carbon = match &self.carbon_series {
            Some(file) => Some(
                read_carbon(
                    context,
                    file,
                    self.carbon_file.clone().into(),
                    self.carbon_basis,
                    &zone,
                )?
                .0,
            ),
            None => self.carbon.map(|intensity| Plan::Weekly(Week::flat(intensity))),
        };
        Ok(Pricing::new(zone, currency, always(tariff), always(carbon)))
    }
}

fn always<U>(plan: Option<Plan<U>>) -> Vec<RateSetting<U>> {
    plan.map(|plan| RateSetting { from: Timestamp::MIN, plan, source: None }).into_iter().collect()
}
