//! `roost apply`: groups, PUEs, rates and limits as a file declares them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::tz::TimeZone;
use roost_core::accounts::budget::Quantity;
use roost_core::accounts::footprint::{Embodied, MarketIntensity};
use roost_core::accounts::{Plan, PueSetting, RateSetting};
use roost_core::power::{Ceiling, Limit, LimitId, WeeklyHours};
use roost_core::{GroupName, NodePattern};
use roost_model::{Period, Pue, Timestamp};
use roost_program::table::Table;
use roost_program::{Failure, config, files};
use roost_store::accounts::Declared;
use roost_terms::{Band, Cash, Currency, Intensity, Month, Price, Unit, Week, When};
use serde::{Deserialize, Deserializer, de};

use super::budget::{self, Wanted};
use super::carbon_factors::{Kilograms, Years};
use super::change::ChangeFlags;
use super::pue::scopes;
use crate::Context;
use crate::text::one_line;

/// Make the groups, PUEs, rates and power limits those of a file, and list what changed
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost apply /etc/roost/site.toml --dry-run")]
pub struct Apply {
    /// A TOML file. A kind of setting that it names replaces all others of that kind
    file: PathBuf,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    timezone: Option<String>,
    currency: Option<Written<Currency>>,
    groups: Option<BTreeMap<Written<GroupName>, Vec<Written<NodePattern>>>>,
    budget: Option<Vec<BudgetEntry>>,
    pue: Option<Vec<PueEntry>>,
    tariff: Option<Vec<TariffEntry>>,
    carbon: Option<Vec<CarbonEntry>>,
    market: Option<Vec<MarketEntry>>,
    embodied: Option<Vec<EmbodiedEntry>>,
    limit: Option<Vec<LimitEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BudgetEntry {
    centre: Option<Written<String>>,
    group: Option<String>,
    user: Option<String>,
    cost: Option<Written<Quantity>>,
    kwh: Option<Written<Quantity>>,
    carbon_kg: Option<Written<Quantity>>,
    #[serde(default)]
    at: Vec<u32>,
    #[serde(default)]
    notify: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PueEntry {
    value: Written<Pue>,
    node: Option<Written<NodePattern>>,
    group: Option<Written<GroupName>>,
    from: Option<Written<When>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TariffEntry {
    price: Written<Price>,
    #[serde(default)]
    bands: Vec<Written<Band<Cash>>>,
    group: Option<Written<GroupName>>,
    from: Option<Written<When>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CarbonEntry {
    grams: Written<Intensity>,
    source: String,
    from: Option<Written<When>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MarketEntry {
    grams: Written<Intensity>,
    source: String,
    from: Written<Month>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EmbodiedEntry {
    model: String,
    kg: Written<Kilograms>,
    years: Written<Years>,
    source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitEntry {
    watts: Written<Ceiling>,
    group: Option<Written<GroupName>>,
    from: Option<Written<When>>,
    until: Option<Written<When>>,
    hours: Option<Written<WeeklyHours>>,
    above_price: Option<Written<Price>>,
    above_carbon: Option<Written<Intensity>>,
    #[serde(default)]
    observe: bool,
}

/// A value as its flag takes it, whether the file has it in quotes, as a number or as a date.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Written<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Written<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            // The shortest decimal that gives this float, which is the one that was written.
            toml::Value::Float(number) => number.to_string(),
            toml::Value::Datetime(time) => time.to_string(),
            other => {
                return Err(de::Error::custom(format!(
                    "give one value, not a {}",
                    other.type_str()
                )));
            }
        };
        text.parse().map(Self).map_err(de::Error::custom)
    }
}

impl Apply {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let file: File = config::parse(&self.file, &files::read_any_text(&self.file)?)?;
        let mut ledger = self.change.open_or_create(context)?;
        let zone = match &file.timezone {
            Some(name) => roost_store::accounts::time_zone_named(name.trim()),
            None => ledger.time_zone(),
        };
        let mut declared = file
            .declared(zone?)
            .map_err(|fault| Failure::bad_input(format!("{}: {fault}", self.file.display())))?;
        let checked = |budgets| budget::checked(context, &ledger, budgets);
        declared.budgets = declared.budgets.map(checked).transpose()?;
        let changes =
            self.change.decide(context, &mut ledger, |ledger, by| ledger.declare(&declared, by))?;
        let mut table = Table::new(["change"]);
        for change in changes.value {
            table.push([change.what.as_str().into()]);
        }
        context.rows(table)
    }
}

impl File {
    fn declared(self, zone: TimeZone) -> Result<Declared, Failure> {
        let date = |from: Option<Written<When>>| {
            from.map_or(Ok(Timestamp::MIN), |Written(from)| from.in_zone(&zone))
        };
        let budgets = each(self.budget, |entry| {
            let BudgetEntry { centre, group, user, cost, kwh, carbon_kg, at, notify } = entry;
            let [cost, kwh, carbon_kg] = [cost, kwh, carbon_kg].map(|it| it.map(|it| it.0));
            let centre = centre.map(|centre| centre.0);
            Wanted { centre, group, user, cost, kwh, carbon_kg, at, notify }.budgets()
        })?;
        let pue = each(self.pue, |PueEntry { value, node, group, from }| {
            let scopes = match (node, group) {
                (Some(_), Some(_)) => {
                    return Err(Failure::bad_input("a PUE is for a node or a group, not both"));
                }
                (node, group) => scopes(node.map(|n| n.0).as_ref(), group.map(|g| g.0).as_ref())?,
            };
            let (from, pue) = (date(from)?, value.0);
            Ok(scopes.into_iter().map(|scope| PueSetting { scope, from, pue }).collect::<Vec<_>>())
        })?;
        let pue = pue.map(|entries| entries.concat());
        once_each(pue.iter().flatten().map(|one| (format!("PUE of {}", one.scope), one.from)))?;
        let tariff = each(self.tariff, |TariffEntry { price, bands, group, from }| {
            let week = Week::new(price.0, bands.into_iter().map(|band| band.0).collect())?;
            let setting = RateSetting { from: date(from)?, plan: Plan::Weekly(week), source: None };
            Ok((group.map(|group| group.0), setting))
        })?;
        let tariff = tariff.map(|entries| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            entries.into_iter().for_each(|(group, one)| groups.entry(group).or_default().push(one));
            groups
        });
        tariff.iter().flatten().try_for_each(|(_, own)| once_each(starts(own)))?;
        let carbon = each(self.carbon, |CarbonEntry { grams, source, from }| {
            let plan = Plan::Weekly(Week::flat(grams.0));
            Ok(RateSetting { from: date(from)?, plan, source: Some(one_line(&source)?) })
        })?;
        once_each(starts(carbon.as_deref().unwrap_or_default()))?;
        let limits = each(self.limit, |entry| {
            let until = entry.until.map_or(Ok(Timestamp::MAX), |until| until.0.in_zone(&zone))?;
            Ok(Limit {
                id: LimitId(0),
                ceiling: entry.watts.0,
                group: entry.group.map(|group| group.0),
                period: Period::new(date(entry.from)?, until),
                hours: entry.hours.map(|hours| hours.0),
                above_price: entry.above_price.map(|price| price.0),
                above_carbon: entry.above_carbon.map(|grams| grams.0),
                is_observed: entry.observe,
            })
        })?;
        let members = |(Written(group), members): (Written<GroupName>, Vec<Written<_>>)| {
            members.into_iter().map(move |Written(member)| (group.clone(), member))
        };
        let market = each(self.market, |MarketEntry { grams, source, from }| {
            Ok(MarketIntensity { from: from.0, rate: grams.0, source: one_line(&source)? })
        })?;
        let embodied = each(self.embodied, |EmbodiedEntry { model, kg, years, source }| {
            let (model, source) = (one_line(&model)?, one_line(&source)?);
            Ok(Embodied { model, grams: kg.0.grams, lifetime_months: years.0.months, source })
        })?;
        Ok(Declared {
            market,
            embodied,
            time_zone: self.timezone.is_some().then_some(zone),
            currency: self.currency.map(|currency| currency.0),
            members: self.groups.map(|groups| groups.into_iter().flat_map(members).collect()),
            budgets: budgets.map(|entries| entries.concat()),
            pue,
            tariff,
            carbon,
            limits,
        })
    }
}

fn each<Entry, Setting>(
    entries: Option<Vec<Entry>>,
    read: impl Fn(Entry) -> Result<Setting, Failure>,
) -> Result<Option<Vec<Setting>>, Failure> {
    entries.map(|entries| entries.into_iter().map(read).collect()).transpose()
}

fn starts<U: Unit>(settings: &[RateSetting<U>]) -> impl Iterator<Item = (String, Timestamp)> {
    settings.iter().map(|setting| (U::NAME.to_owned(), setting.from))
}

/// Two entries that start together would replace each other at every run.
fn once_each(mut starts: impl Iterator<Item = (String, Timestamp)>) -> Result<(), Failure> {
    let mut seen = BTreeSet::new();
    match starts.find(|start| !seen.insert(start.clone())) {
        Some((what, _)) => Err(Failure::bad_input(format!(
            "the {what} has two entries that start together: give each its own `from`"
        ))),
        None => Ok(()),
    }
}
