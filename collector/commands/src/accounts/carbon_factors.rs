//! `roost carbon market`, `embodied` and `factors`: what only the year's carbon uses.

use std::str::FromStr;

use roost_core::accounts::footprint::{CarbonFactors, Embodied, MarketIntensity};
use roost_model::{Decimal, InvalidValue};
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::{Ledger, LedgerError};
use roost_terms::{Intensity, Month};

use crate::rows::{self, row};
use crate::text::one_line;
use crate::{Context, Warning};

#[derive(Debug, clap::Subcommand)]
pub enum FactorCommand {
    /// Give the intensity of the electricity that you have contracted for, for the year's carbon
    #[command(after_help = "\
Example:
  roost carbon market 35 --from 2026-01 --source 'Supplier fuel mix 2026'")]
    Market {
        /// Grams of CO₂e per kWh
        #[arg(
            allow_negative_numbers = true,
            required_unless_present = "remove",
            requires = "source"
        )]
        grams: Option<Intensity>,
        /// Its first month. It holds until the next one
        #[arg(long, value_name = "MONTH")]
        from: Month,
        /// Where the figure comes from. The year's carbon names it
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
        source: Option<String>,
        /// Remove the one from that month
        #[arg(long, conflicts_with_all = ["grams", "source"])]
        remove: bool,
    },
    /// Give what making one machine of a hardware model emitted, for the year's carbon
    #[command(after_help = "\
Example:
  roost carbon embodied 'PowerEdge R650' --kg 1300 --years 6 --source 'Dell product footprint'")]
    Embodied {
        /// Any part of the nodes' hardware, as `roost nodes --wide` shows it
        #[arg(value_parser = one_line)]
        model: String,
        /// Kilograms of CO₂e for one machine
        #[arg(long, required_unless_present = "remove", requires_all = ["years", "source"])]
        kg: Option<Kilograms>,
        /// The lifetime over which they are spread
        #[arg(long)]
        years: Option<Years>,
        /// Where the figure comes from. The year's carbon names it
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
        source: Option<String>,
        /// Remove the model's figure
        #[arg(long, conflicts_with_all = ["kg", "years", "source"])]
        remove: bool,
    },
    /// List the market-based intensities and the models' embodied carbon
    #[command(after_help = "\
Example:
  roost carbon factors")]
    Factors,
}

/// A machine's embodied carbon.
#[derive(Debug, Clone, Copy)]
pub struct Kilograms {
    pub(super) grams: u64,
}

impl FromStr for Kilograms {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let fix = "give kilograms of CO₂e from 0 to 1000000, such as 1300";
        let grams = Decimal::parse(text).and_then(|kg| u64::try_from(kg.rounded(3)?).ok());
        let grams = grams.filter(|&grams| grams <= 1_000_000_000);
        grams.map(|grams| Self { grams }).ok_or_else(|| InvalidValue::new("a mass", text, fix))
    }
}

/// A machine's lifetime, to the nearest month.
#[derive(Debug, Clone, Copy)]
pub struct Years {
    pub(super) months: u32,
}

impl FromStr for Years {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let months = Decimal::parse(text).map(|years| (years.to_f64() * 12.0).round());
        let months = months.filter(|months| (1.0..=600.0).contains(months));
        months.map(|months| Self { months: months as u32 }).ok_or_else(|| {
            InvalidValue::new("a lifetime", text, "give up to 50 years, such as 5 or 4.5")
        })
    }
}

impl FactorCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let by = context.author();
        match self {
            Self::Market { grams, from, source, .. } => {
                let new =
                    grams.zip(source).map(|(rate, source)| MarketIntensity { from, rate, source });
                let change =
                    |all: &mut CarbonFactors| put(&mut all.market, |it| it.from == from, new);
                Ok(context.open_or_create()?.change_carbon_factors(&by, change)?)
            }
            Self::Embodied { model, kg, years, source, remove } => {
                let new =
                    kg.zip(years).zip(source).map(|((Kilograms { grams }, years), source)| {
                        Embodied {
                            model: model.clone(),
                            grams,
                            lifetime_months: years.months,
                            source,
                        }
                    });
                let is_same = |one: &Embodied| one.model.to_lowercase() == model.to_lowercase();
                let mut ledger = context.open_or_create()?;
                ledger.change_carbon_factors(&by, |all| put(&mut all.embodied, is_same, new))?;
                match node_count(&ledger, &ledger.carbon_factors()?, &model)? {
                    _ if remove => {}
                    0 => context.warn([Warning::UnmatchedMember(format!("the model `{model}`"))]),
                    nodes => context.note(format_args!("nodes that take this figure: {nodes}")),
                }
                Ok(())
            }
            Self::Factors => context.rows(list(&context.open()?)?),
        }
    }
}

/// Puts `new` in the place of any that is the same. With none, there must be one to remove.
fn put<T>(
    all: &mut Vec<T>,
    is_same: impl Fn(&T) -> bool,
    new: Option<T>,
) -> Result<(), LedgerError> {
    if new.is_none() && !all.iter().any(&is_same) {
        return Err(LedgerError::Refused(
            "there is no such figure: see `roost carbon factors`".into(),
        ));
    }
    all.retain(|one| !is_same(one));
    all.extend(new);
    Ok(())
}

fn node_count(ledger: &Ledger, factors: &CarbonFactors, model: &str) -> Result<u64, LedgerError> {
    let facts = ledger.nodes()?.into_iter().filter(|node| node.retired.is_none());
    let figures = facts.filter_map(|node| factors.embodied_of(&node.facts?.hardware));
    Ok(figures.filter(|figure| figure.model == model).count() as u64)
}

fn list(ledger: &Ledger) -> Result<Table, LedgerError> {
    let factors = ledger.carbon_factors()?;
    let row = |market: Option<&MarketIntensity>, embodied: Option<(&Embodied, u64)>| {
        let (embodied, nodes) = embodied.unzip();
        row! {
            "kind": if market.is_some() { "market" } else { "embodied" },
            "from": market.map(|one| Cell::text(one.from)),
            "grams_per_kwh": market.map(|one| Cell::Decimal(one.rate.to_string())),
            "model": embodied.map(|one| &*one.model),
            "co2e_kg": embodied.map(|one| Cell::Decimal(Decimal::new(one.grams.into(), -3).to_string())),
            "years": embodied.map(|one| f64::from(one.lifetime_months) / 12.0),
            "nodes": nodes,
            "source": market.map(|one| &*one.source).or(embodied.map(|one| &*one.source)),
        }
    };
    let mut all: Vec<_> = factors.market.iter().map(|one| row(Some(one), None)).collect();
    for one in &factors.embodied {
        all.push(row(None, Some((one, node_count(ledger, &factors, &one.model)?))));
    }
    Ok(rows::table(&row(None, None), all))
}
