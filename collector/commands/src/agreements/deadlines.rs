//! `roost deadlines`.

use roost_model::Period;
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::agreements::Scope;
use roost_terms::Price;
use roost_terms::sla::PriceList;

use super::tables::{AgreementTables, DeadlinesBy};
use crate::Context;
use crate::accounts::change::{ChangeFlags, OpenChangeFlags};
use crate::flags::PeriodFlags;

/// Report on deadlines, and price them
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost deadlines report --period last-month")]
pub enum Deadlines {
    /// Count the agreements that were met and missed, and show what waiting saved
    #[command(after_help = "\
Example:
  roost deadlines report --by user --period last-month")]
    Report {
        /// What each row stands for
        #[arg(long, value_enum, default_value = "pool")]
        by: DeadlinesBy,
        #[command(flatten)]
        period: PeriodFlags,
    },
    /// Show the prices of deadlines. Until they are set, a deadline is free and has no penalty
    #[command(after_help = "\
Example:
  roost deadlines prices")]
    Prices,
    /// Price the deadlines that are agreed from now on. Energy is billed as well, as before
    #[command(after_help = "\
Example:
  roost deadlines set-prices 0.02 --penalty 100")]
    SetPrices {
        /// The flat rate for a core-hour, in the tariff's currency
        #[arg(allow_negative_numbers = true)]
        core_hour: Price,
        /// Off the flat rate, for giving an estimate [default: 15]
        #[arg(long, value_name = "PERCENT")]
        discount: Option<u16>,
        /// Off it as well, if the estimate is right [default: 10]
        #[arg(long, value_name = "PERCENT")]
        bonus: Option<u16>,
        /// Of the flat rate, for the time by which the estimate is wrong [default: 50]
        #[arg(long, value_name = "PERCENT")]
        charge: Option<u16>,
        /// Of the flat price of the promised time, credited when the pool is late [default: 50]
        #[arg(long, value_name = "PERCENT")]
        penalty: Option<u16>,
        #[command(flatten)]
        change: OpenChangeFlags,
    },
    /// Make the deadlines that are agreed from now on free
    #[command(after_help = "\
Example:
  roost deadlines remove-prices")]
    RemovePrices(OpenChangeFlags),
}

impl Deadlines {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Report { by, period } => {
                let mut ledger = context.open()?;
                let book = ledger.read_agreements()?;
                let pricing = book.pricing_during(Period::NONE)?;
                let period = period.in_zone(&pricing.zone)?;
                let mut all = book.agreements(Scope::MadeWithDeadlines(period))?;
                let tables = AgreementTables { currency: pricing.currency };
                drop(book);
                ledger.snapshot()?.audit_agreements(&mut all)?;
                context.rows(tables.deadlines(&all, by))
            }
            Self::Prices => show_prices(context),
            Self::SetPrices { core_hour, discount, bonus, charge, penalty, change } => {
                let usual = PriceList::new(core_hour);
                let prices = PriceList {
                    core_hour,
                    discount: discount.unwrap_or(usual.discount),
                    bonus: bonus.unwrap_or(usual.bonus),
                    charge: charge.unwrap_or(usual.charge),
                    penalty: penalty.unwrap_or(usual.penalty),
                };
                prices.check()?;
                set_prices(context, Some(&prices), change.into())
            }
            Self::RemovePrices(change) => set_prices(context, None, change.into()),
        }
    }
}

fn set_prices(
    context: &Context,
    prices: Option<&PriceList>,
    change: ChangeFlags,
) -> Result<(), Failure> {
    let made = change.make(context, &mut context.open()?, |ledger, by| {
        let book = ledger.edit_agreements()?;
        book.set_prices(prices, by)?;
        book.commit()
    });
    made.map(drop)
}

fn show_prices(context: &Context) -> Result<(), Failure> {
    let ledger = context.open()?;
    let book = ledger.read_agreements()?;
    let currency = book.pricing_during(Period::NONE)?.currency;
    let percents = ["discount_percent", "bonus_percent", "charge_percent", "penalty_percent"];
    let mut table = Table::new([&["core_hour", "currency"], &percents[..]].concat());
    if let Some(prices) = book.prices()? {
        let rate = [Cell::Decimal(prices.core_hour.to_string()), currency.map(Cell::text).into()];
        let percents = [prices.discount, prices.bonus, prices.charge, prices.penalty];
        table.push([&rate[..], &percents.map(|percent| u64::from(percent).into())].concat());
    }
    context.rows(table)
}
