//! `roost tariff` and `roost carbon`.

use std::path::PathBuf;
use std::time::Duration;

use roost_core::accounts::{Plan, Pricing, RateSetting, Schedule};
use roost_model::{Period, Timestamp};
use roost_program::Failure;
use roost_store::accounts::{Author, NewRate};
use roost_store::{Ledger, LedgerError};
use roost_terms::{Band, Cash, Co2e, Currency, Intensity, Price, Unit, Week, When};

use super::file::{read_carbon, read_tariff};
use super::file_flags::{Basis, FileFlags};
use super::list::list;
use crate::accounts::change::ChangeFlags;
use crate::text::one_line;
use crate::{Context, Warning};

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
        /// Needed for the first tariff
        #[arg(long, value_name = "CODE")]
        currency: Option<Currency>,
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
        /// Needed for the first tariff, unless the table names it
        #[arg(long, value_name = "CODE")]
        currency: Option<Currency>,
        #[command(flatten)]
        flags: FileFlags,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// List every tariff with the time for which it holds
    #[command(after_help = "\
Example:
  roost tariff list")]
    List,
    /// Remove a tariff, so that the one before it holds on
    #[command(after_help = "\
Example:
  roost tariff remove --from 2026-11-01")]
    Remove(Remove),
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
    /// List every intensity with its source and the time for which it holds
    #[command(after_help = "\
Example:
  roost carbon list")]
    List,
    /// Remove an intensity, so that the one before it holds on
    #[command(after_help = "\
Example:
  roost carbon remove --from 2026-01-01")]
    Remove(Remove),
}

#[derive(Debug, clap::Args)]
pub struct Start {
    /// When it starts to hold; a past time re-prices the reports [default: now; for the first,
    /// the end of the closed months or else the beginning]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
}

#[derive(Debug, clap::Args)]
pub struct Remove {
    /// When it starts, as the list shows; the beginning is 1970-01-01
    #[arg(long, value_name = "TIME")]
    from: When,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Tariff {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let open = |change: &ChangeFlags| with_pricing(change.open_or_create(context)?);
        let (mut ledger, new, currency, change) = match self {
            Self::Set { price, band, currency, from: Start { from }, change } => {
                let plan = Plan::Weekly(Week::new(price, band)?);
                let (ledger, pricing) = open(&change)?;
                let from = from.map(|from| from.in_zone(&pricing.zone)).transpose()?;
                (ledger, NewRate { plan, from, source: None }, currency, change)
            }
            Self::Load { file, currency, flags, change } => {
                let (ledger, pricing) = open(&change)?;
                let expected = currency.or(pricing.currency);
                let (plan, currency) =
                    read_tariff(context, &file, flags.into(), expected, &pricing.zone)?;
                let source = Some(context.file_name(&file));
                (ledger, NewRate { plan, from: None, source }, currency, change)
            }
            Self::List => {
                let (_, pricing) = with_pricing(context.open()?)?;
                let unit = pricing.currency.map(|currency| format!("{currency}/kWh"));
                return context.rows(list(&pricing.tariff, "price", unit.as_deref()));
            }
            Self::Remove(remove) => return remove.run::<Cash>(context),
        };
        let write = |ledger: &mut Ledger, new, by: &Author| ledger.set_tariff(new, currency, by);
        if let Some(pricing) = set(context, &change, &mut ledger, &new, |all| &all.tariff, write)?
            && matches!(&new.plan, Plan::Weekly(week) if !week.bands().is_empty())
        {
            let zone = pricing.zone.iana_name().unwrap_or_default();
            context.note(format_args!("its hours are those of {zone}: see `roost timezone`"));
        }
        Ok(())
    }
}

impl Carbon {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let open = |change: &ChangeFlags| with_pricing(change.open_or_create(context)?);
        let (mut ledger, new, change) = match self {
            Self::Set { grams, source, from: Start { from }, change } => {
                let (ledger, pricing) = open(&change)?;
                let from = from.map(|from| from.in_zone(&pricing.zone)).transpose()?;
                let plan = Plan::Weekly(Week::flat(grams));
                (ledger, NewRate { plan, from, source: Some(source) }, change)
            }
            Self::Load { file, source, basis, flags, change } => {
                let (ledger, pricing) = open(&change)?;
                let (plan, heading) =
                    read_carbon(context, &file, flags.into(), basis, &pricing.zone)?;
                let source =
                    format!("{}: {heading}", source.unwrap_or_else(|| context.file_name(&file)));
                (ledger, NewRate { plan, from: None, source: Some(source) }, change)
            }
            Self::List => {
                let (_, pricing) = with_pricing(context.open()?)?;
                return context.rows(list(&pricing.carbon, "intensity", Some("g/kWh")));
            }
            Self::Remove(remove) => return remove.run::<Co2e>(context),
        };
        set(context, &change, &mut ledger, &new, |all| &all.carbon, Ledger::set_intensity).map(drop)
    }
}

impl Remove {
    fn run<U: Unit>(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        let from = self.from.in_zone(&ledger.time_zone()?)?;
        self.change
            .make(context, &mut ledger, |ledger, by| ledger.remove_rate::<U>(from, by))
            .map(drop)
    }
}

/// Has `write` set `new` among the rates of its `kind`. Gives all rates, unless it is a dry run.
fn set<U: Unit>(
    context: &Context,
    change: &ChangeFlags,
    ledger: &mut Ledger,
    new: &NewRate<U>,
    kind: impl Fn(&Pricing) -> &Schedule<U>,
    write: impl Fn(&mut Ledger, NewRate<U>, &Author) -> Result<Timestamp, LedgerError>,
) -> Result<Option<Pricing>, Failure> {
    let before = ledger.pricing()?;
    let made = change.make(context, ledger, |ledger, by| {
        let earliest = change.earliest(ledger)?;
        let default = match new.plan.rows() {
            Some(rows) => rows.span.contains(earliest),
            None => kind(&ledger.pricing()?).settings().is_empty(),
        };
        write(ledger, NewRate { from: new.from.or(default.then_some(earliest)), ..new.clone() }, by)
    })?;
    let Some(from) = made else { return Ok(None) };
    let pricing = ledger.pricing()?;
    confirm(context, kind(&pricing), &new.plan, from);
    // A price that starts now moves nothing yet, so only this shows a slip in its size.
    let replaced = kind(&before).in_force(Period::new(from, from + Duration::from_micros(1)));
    if let Some(old) = replaced.first() {
        context.note(format_args!("it takes the place of {}", old.plan));
    }
    if new.plan.rows().is_some_and(|rows| rows.span.since < from) {
        context.note("its earlier rows are left out for the closed months: see --adjust-closed");
    }
    Ok(Some(pricing))
}

fn with_pricing(ledger: Ledger) -> Result<(Ledger, Pricing), Failure> {
    let pricing = ledger.pricing()?;
    Ok((ledger, pricing))
}

/// Says what holds, now that `plan` has been set from `from`.
fn confirm<U: Unit>(context: &Context, schedule: &Schedule<U>, plan: &Plan<U>, from: Timestamp) {
    let (name, settings) = (U::NAME, schedule.settings());
    let is_it = |one: &RateSetting<U>| one.from == from && one.plan.end() == plan.end();
    let end = settings.iter().rposition(is_it).and_then(|index| schedule.end_of(index));
    let since = if from == Timestamp::MIN { "the beginning".to_owned() } else { from.to_string() };
    let until = end.map(|end| format!(" until {end}")).unwrap_or_default();
    context.note(format_args!("the {name} is {plan} from {since}{until}"));
    if plan.rows().is_some() {
        return;
    }
    let own = Period::new(from, end.unwrap_or(Timestamp::MAX));
    let mut overridden: Option<Period> = None;
    for (index, series) in settings.iter().enumerate().filter(|(_, one)| one.plan.rows().is_some())
    {
        let until = schedule.end_of(index);
        if until == Some(from) && until < series.plan.end() {
            context.warn([Warning::SeriesCutShort(series.from)]);
        }
        let shared = until.and_then(|until| Period::new(series.from, until).overlap(own));
        overridden = overridden.into_iter().chain(shared).reduce(Period::hull);
    }
    if let Some(Period { since, until }) = overridden {
        context.note(format_args!("loaded series override it between {since} and {until}"));
    }
}
