//! `roost tariff` and `roost carbon`.

use std::path::PathBuf;

use roost_core::accounts::Plan;
use roost_program::Failure;
use roost_store::accounts::NewRate;
use roost_terms::{Band, Cash, Co2e, Intensity, Price, Week, When};

use super::feeds::{self, FetchFlags, FollowFlags};
use super::file::{read_carbon, read_tariff};
use super::file_flags::{Basis, FileFlags};
use super::list::list;
use super::price_flags::{GroupFlag, PriceFlags, TariffFlags};
use super::setting::{Kind, Setter};
use crate::Context;
use crate::accounts::carbon_factors::FactorCommand;
use crate::accounts::change::ChangeFlags;
use crate::text::one_line;

/// Set, list and remove the prices of electricity
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost tariff set 0.245 --currency GBP")]
pub enum Tariff {
    /// Set a flat price, or one that follows the hours of the week in the site's time zone
    #[command(after_help = "\
Example:
  roost tariff set 0.18 --band 'mon-fri 07:00-19:00=0.31' --currency EUR --from 2026-11-01")]
    Set {
        /// The price of a kWh, outside any --band
        #[arg(allow_negative_numbers = true)]
        price: Price,
        /// Hours with another price: 'mon-fri 07:00-19:00=0.31', '23:00-06:00=0.12' or 'sat,sun=0.15'
        #[arg(long)]
        band: Vec<Band<Cash>>,
        #[command(flatten)]
        tariff: TariffFlags,
        #[command(flatten)]
        from: Start,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Load a series of prices, which holds from its first row to its last
    #[command(after_help = "\
Example:
  roost tariff load day-ahead-2026-11.csv --currency EUR")]
    Load {
        /// A table of times and prices, as a market or a supplier gives it: CSV, .xlsx or .ods
        file: PathBuf,
        #[command(flatten)]
        prices: PriceFlags,
        #[command(flatten)]
        flags: FileFlags,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Fetch a period's prices from a service, once
    #[command(after_help = "\
Example:
  roost tariff fetch energy-charts --area DE-LU --since 2026-11-01 --until 2026-12-01")]
    Fetch {
        #[command(flatten)]
        fetch: FetchFlags,
        #[command(flatten)]
        prices: PriceFlags,
    },
    /// Have the collector keep the prices current from a service
    #[command(after_help = "\
Example:
  roost tariff follow energy-charts --area DE-LU --multiplier 1.19 --charge 0.14")]
    Follow {
        #[command(flatten)]
        follow: FollowFlags,
        #[command(flatten)]
        prices: PriceFlags,
    },
    /// Stop following a service. The prices that have come stay
    #[command(after_help = "\
Example:
  roost tariff unfollow")]
    Unfollow(GroupFlag),
    /// List the services that are followed, and how current each is
    #[command(after_help = "\
Example:
  roost tariff feeds")]
    Feeds,
    /// List every tariff with the time for which it holds
    #[command(after_help = "\
Example:
  roost tariff list")]
    List,
    /// Remove a tariff, so that the one before it holds on
    #[command(after_help = "\
Example:
  roost tariff remove --from 2026-11-01")]
    Remove {
        #[command(flatten)]
        remove: RemoveFlags,
        #[command(flatten)]
        group: GroupFlag,
    },
}

/// Set, list and remove the carbon intensity of electricity
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost carbon set 207 --source 'Supplier fuel mix 2026'")]
pub enum Carbon {
    /// Set a constant intensity
    #[command(after_help = "\
Example:
  roost carbon set 207 --source 'Supplier fuel mix 2026' --from 2026-01-01")]
    Set {
        /// Grams of CO₂e per kWh
        #[arg(allow_negative_numbers = true)]
        grams: Intensity,
        /// Where the figure comes from. Statements name it
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
        source: String,
        #[command(flatten)]
        from: Start,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Load a series of intensities, such as a grid's hourly ones
    #[command(after_help = "\
Example:
  roost carbon load ES_2026_hourly.csv --source 'Electricity Maps' --basis direct")]
    Load {
        /// A table of times and intensities, as a grid gives it: CSV, .xlsx or .ods
        file: PathBuf,
        /// Where the figures come from. Statements name it [default: the file's name]
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
        source: Option<String>,
        /// Which column to take from a table that has both [default: life-cycle]
        #[arg(long, value_enum)]
        basis: Option<Basis>,
        #[command(flatten)]
        flags: FileFlags,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Fetch a period's intensities from a service, once
    #[command(after_help = "\
Example:
  roost carbon fetch neso --since 2026-11-01 --until 2026-12-01")]
    Fetch {
        #[command(flatten)]
        fetch: FetchFlags,
        /// Which emissions count, for electricity-maps [default: life-cycle]
        #[arg(long, value_enum)]
        basis: Option<Basis>,
    },
    /// Have the collector keep the intensities current from a service
    #[command(after_help = "\
Example:
  roost carbon follow neso")]
    Follow {
        #[command(flatten)]
        follow: FollowFlags,
        /// Which emissions count, for electricity-maps [default: life-cycle]
        #[arg(long, value_enum)]
        basis: Option<Basis>,
    },
    /// Stop following a service. The intensities that have come stay
    #[command(after_help = "\
Example:
  roost carbon unfollow")]
    Unfollow,
    /// List the services that are followed, and how current each is
    #[command(after_help = "\
Example:
  roost carbon feeds")]
    Feeds,
    /// List every intensity with its source and the time for which it holds
    #[command(after_help = "\
Example:
  roost carbon list")]
    List,
    /// Remove an intensity, so that the one before it holds on
    #[command(after_help = "\
Example:
  roost carbon remove --from 2026-01-01")]
    Remove(RemoveFlags),
    #[command(flatten)]
    Factor(FactorCommand),
}

#[derive(Debug, clap::Args)]
pub struct Start {
    /// When it starts to hold; a past time re-prices the reports [default: now; for the first,
    /// the end of the closed months or else the beginning]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
}

#[derive(Debug, clap::Args)]
pub struct RemoveFlags {
    /// When it starts, as the list shows; the beginning is 1970-01-01
    #[arg(long, value_name = "TIME")]
    from: When,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Tariff {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { price, band, tariff, from: Start { from }, change } => {
                let has_hours = !band.is_empty();
                let plan = Plan::Weekly(Week::new(price, band)?);
                let mut setter = Setter::open(context, &change, tariff.group.get())?;
                let zone = setter.ledger.time_zone()?;
                let from = from.map(|from| from.in_zone(&zone)).transpose()?;
                if setter.set_rate(&NewRate { plan, from, source: None }, tariff.currency)?
                    && has_hours
                {
                    let zone = zone.iana_name().unwrap_or_default();
                    context
                        .note(format_args!("its hours are those of {zone}: see `roost timezone`"));
                }
                Ok(())
            }
            Self::Load { file, prices, flags, change } => {
                let mut setter = Setter::open(context, &change, prices.tariff.group.get())?;
                let (zone, markup) = (setter.ledger.time_zone()?, prices.markup());
                let own = prices.own_currency(&setter.ledger)?;
                let expected = markup.converts.or(own);
                let (rows, named) = read_tariff(context, &file, flags.into(), expected, &zone)?;
                let plan = Plan::Series(markup.apply(rows, &zone)?);
                let source = Some(format!("{}{markup}", context.file_name(&file)));
                setter.set_rate(&NewRate { plan, from: None, source }, own.or(named)).map(drop)
            }
            Self::Fetch { fetch, prices } => fetch.run::<Cash>(context, &prices, None),
            Self::Follow { follow, prices } => follow.run::<Cash>(context, &prices, None),
            Self::Unfollow(group) => feeds::unfollow::<Cash>(context, group.get()),
            Self::Feeds => feeds::list::<Cash>(context),
            Self::List => {
                let ledger = context.open()?;
                let unit = ledger.currency()?.map(|currency| format!("{currency}/kWh"));
                context.rows(list::<Cash>(&ledger.rate_settings()?, "price", unit.as_deref()))
            }
            Self::Remove { remove, group } => remove.run::<Cash>(context, &group),
        }
    }
}

impl Carbon {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Factor(command) => command.run(context),
            Self::Set { grams, source, from: Start { from }, change } => {
                let mut setter = Setter::open(context, &change, None)?;
                let zone = setter.ledger.time_zone()?;
                let from = from.map(|from| from.in_zone(&zone)).transpose()?;
                let plan = Plan::Weekly(Week::flat(grams));
                setter.set_rate(&NewRate { plan, from, source: Some(source) }, None).map(drop)
            }
            Self::Load { file, source, basis, flags, change } => {
                let mut setter = Setter::open(context, &change, None)?;
                let zone = setter.ledger.time_zone()?;
                let (rows, heading) = read_carbon(context, &file, flags.into(), basis, &zone)?;
                let source = source.unwrap_or_else(|| context.file_name(&file));
                let (plan, source) = (Plan::Series(rows), Some(format!("{source}: {heading}")));
                setter.set_rate(&NewRate { plan, from: None, source }, None).map(drop)
            }
            Self::Fetch { fetch, basis } => {
                fetch.run::<Co2e>(context, &PriceFlags::default(), basis)
            }
            Self::Follow { follow, basis } => {
                follow.run::<Co2e>(context, &PriceFlags::default(), basis)
            }
            Self::Unfollow => feeds::unfollow::<Co2e>(context, None),
            Self::Feeds => feeds::list::<Co2e>(context),
            Self::List => {
                let all = context.open()?.rate_settings::<Co2e>()?;
                context.rows(list(&all, "intensity", Some("g/kWh")))
            }
            Self::Remove(remove) => remove.run::<Co2e>(context, &GroupFlag::default()),
        }
    }
}

impl RemoveFlags {
    fn run<U: Kind>(self, context: &Context, group: &GroupFlag) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let from = self.from.in_zone(&ledger.time_zone()?)?;
        let remove = |ledger: &mut roost_store::Ledger, by: &_| {
            ledger.remove_rate::<U>(from, group.get(), by)
        };
        self.change.make(context, &mut ledger, remove).map(drop)
    }
}
