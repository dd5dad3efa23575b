//! The flags that say whose tariff it is, and how an exchange's prices become the site's.

use roost_core::GroupName;
use roost_core::accounts::{Markup, Multiplier};
use roost_program::Failure;
use roost_store::Ledger;
use roost_terms::{Currency, Price};

const HEADING: &str = "From an exchange's price to yours";

#[derive(Debug, Default, clap::Args)]
pub struct GroupFlag {
    /// For this group of nodes, in place of the whole pool
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
}

impl GroupFlag {
    pub(super) fn get(&self) -> Option<&GroupName> {
        self.group.as_ref()
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct TariffFlags {
    /// Needed for the first tariff, unless its table or service names it
    #[arg(long, value_name = "CODE")]
    pub(super) currency: Option<Currency>,
    #[command(flatten)]
    pub(super) group: GroupFlag,
}

#[derive(Debug, Default, clap::Args)]
pub struct PriceFlags {
    #[command(flatten)]
    pub(super) tariff: TariffFlags,
    /// Multiply each price by this, such as 1.19 for a tax of 19%
    #[arg(long, value_name = "FACTOR", help_heading = HEADING)]
    multiplier: Option<Multiplier>,
    /// Then add this for each kWh, with its tax
    #[arg(long, value_name = "PRICE", allow_negative_numbers = true, help_heading = HEADING)]
    charge: Option<Price>,
    /// Bill each hour at the mean of its prices
    #[arg(long, help_heading = HEADING)]
    hourly: bool,
    /// The exchange's currency, if it is not yours. The multiplier then includes the exchange rate
    #[arg(long, value_name = "CODE", requires = "multiplier", help_heading = HEADING)]
    market_currency: Option<Currency>,
}

impl PriceFlags {
    pub(super) fn markup(&self) -> Markup {
        Markup {
            multiplier: self.multiplier.unwrap_or_default(),
            charge: self.charge.map_or(0, Price::billionths),
            is_hourly: self.hourly,
            converts: self.market_currency,
        }
    }

    /// The site's currency, or `None` if it is to be that of the prices.
    pub(super) fn own_currency(&self, ledger: &Ledger) -> Result<Option<Currency>, Failure> {
        match self.tariff.currency.or(ledger.currency()?) {
            None if self.market_currency.is_some() => {
                Err(Failure::bad_input("--market-currency needs --currency for the first tariff"))
            }
            own => Ok(own),
        }
    }
}
