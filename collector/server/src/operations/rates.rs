//! Tariffs and carbon intensities as flags and tables give them.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use roost_core::{Band, Cash, Co2e, Currency, Intensity, Period, Plan, Price, Pricing};
use roost_core::{Rate, RateSetting, Unit, Week, row_ends};
use roost_model::{InvalidValue, Timestamp};
use roost_program::{Failure, duration};
use roost_sheets::{Column, Measure, Row, Sheet};

use super::Context;

const START: Column = Column::time("start").aliases(&[
    "from",
    "valid from",
    "start time",
    "start date",
    "interval start",
    "period start",
    "datetime",
    "timestamp",
    "time",
    "date",
]);
const END: Column = Column::time("end")
    .aliases(&["until", "to", "valid to", "end time", "end date", "interval end", "period end"])
    .optional();
const PRICE: Column = Column::number("price", Measure::PricePerKwh)
    .aliases(&["unit price", "day-ahead price", "spot price", "unit rate", "rate", "tariff"])
    .with_blanks();

/// Which emissions of the grid count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Basis {
    /// Those of burning the fuel
    Direct,
    /// Those of building and supplying the plants as well
    LifeCycle,
}

/// For a command with no ledger.
#[derive(Debug, clap::Args)]
pub struct RateFlags {
    /// The price of a kWh, outside any --band
    #[arg(long, allow_negative_numbers = true, conflicts_with = "tariff")]
    price: Option<Price>,
    /// Hours with another price, such as 'mon-fri 07:00-19:00=0.31'
    #[arg(long, requires = "price")]
    band: Vec<Band<Cash>>,
    /// A table of prices, with the columns `start` and `price`
    #[arg(long, value_name = "FILE")]
    tariff: Option<PathBuf>,
    /// The currency of the prices, such as EUR
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
    /// Grams of CO₂e per kWh
    #[arg(long, value_name = "GRAMS", conflicts_with = "carbon_series")]
    carbon: Option<Intensity>,
    /// A table of carbon intensity, with the columns `start` and `intensity`
    #[arg(long, value_name = "FILE")]
    carbon_series: Option<PathBuf>,
    /// Which column to take from a table that has both [default: life-cycle]
    #[arg(long, value_enum, value_name = "BASIS", requires = "carbon_series")]
    carbon_basis: Option<Basis>,
}

impl RateFlags {
    pub fn pricing(&self, context: &Context, zone: TimeZone) -> Result<Pricing, Failure> {
        let (tariff, currency) = match (self.price, &self.tariff) {
            (Some(price), _) => {
                (Some(Plan::Weekly(Week::new(price, self.band.clone())?)), self.currency)
            }
            (None, Some(file)) => {
                let (plan, currency) = read_tariff(context, file, self.currency, &zone)?;
                (Some(plan), currency)
            }
            (None, None) => (None, None),
        };
        if tariff.is_some() && currency.is_none() {
            return Err(Failure::bad_input("prices need --currency, such as EUR"));
        }
        let carbon = match &self.carbon_series {
            Some(file) => Some(read_carbon(context, file, self.carbon_basis, &zone)?.0),
            None => self.carbon.map(|intensity| Plan::Weekly(Week::flat(intensity))),
        };
        Ok(Pricing::new(zone, currency, always(tariff), always(carbon)))
    }
}

fn always<U>(plan: Option<Plan<U>>) -> Vec<RateSetting<U>> {
    plan.map(|plan| RateSetting { from: Timestamp::MIN, plan, source: None }).into_iter().collect()
}

/// A series of prices, and its currency: `expected`, or else the one that the table names.
pub fn read_tariff(
    context: &Context,
    file: &Path,
    expected: Option<Currency>,
    zone: &TimeZone,
) -> Result<(Plan<Cash>, Option<Currency>), Failure> {
    let sheet = Sheet::read(file, &[START, END, PRICE], zone)?;
    if let Some((expected, named)) = expected.zip(sheet.currency)
        && !sheet.could_be_in(&expected.to_string())
    {
        return Err(Failure::bad_input(format!(
            "the prices in {} are in {named}, not {expected}: convert them first",
            file.display()
        )));
    }
    let currency = expected.or(sheet.currency.and_then(|code| code.parse().ok()));
    Ok((series(context, &sheet, "price", zone)?, currency))
}

/// A series of intensities, and the heading of the column that gave them.
pub fn read_carbon(
    context: &Context,
    file: &Path,
    basis: Option<Basis>,
    zone: &TimeZone,
) -> Result<(Plan<Co2e>, String), Failure> {
    const DIRECT: [&str; 3] = ["carbon intensity direct", "intensity direct", "direct"];
    const ANY: [&str; 13] = [
        "carbon intensity lca",
        "carbon intensity life cycle",
        "intensity lca",
        "intensity life cycle",
        "lca",
        "life cycle",
        "intensity",
        "carbon intensity",
        "actual carbon intensity",
        "emission factor",
        "carbon",
        "carbon intensity direct",
        "direct",
    ];
    const LIFE_CYCLE: &[&str] = ANY.as_slice().split_at(6).0;
    // The name is what a message asks for, and outranks every alias.
    let (name, aliases): (_, &[_]) = match basis {
        None => ("intensity", &ANY),
        Some(Basis::Direct) => ("direct", &DIRECT),
        Some(Basis::LifeCycle) => ("life cycle", LIFE_CYCLE),
    };
    let column = Column::number(name, Measure::GramsPerKwh).aliases(aliases).with_blanks();
    let sheet = Sheet::read(file, &[START, END, column], zone)?;
    let heading = sheet.heading(name).unwrap_or(name).to_owned();
    context.note(format_args!(
        "{}: intensities are from `{}`",
        file.display(),
        heading.escape_debug()
    ));
    Ok((series(context, &sheet, name, zone)?, heading))
}

/// Without an end, each row lasts for the table's step, so a missing row is a gap.
fn series<U: Unit>(
    context: &Context,
    sheet: &Sheet,
    column: &str,
    zone: &TimeZone,
) -> Result<Plan<U>, Failure> {
    sheet.notes.iter().for_each(|note| context.note(note));
    let mut rows: Vec<(Timestamp, &Row)> =
        sheet.rows.iter().filter_map(|row| Some((row.time("start")?, row))).collect();
    rows.sort_by_key(|&(start, _)| start);
    // Exports that were joined repeat the rows at their seam.
    rows.dedup_by(|(a, one), (b, other)| {
        (a, one.time("end"), one.number(column)) == (b, other.time("end"), other.number(column))
    });
    let starts: Vec<Timestamp> = rows.iter().map(|&(start, _)| start).collect();
    let ends = row_ends(&starts, zone);
    let mut series: Vec<(Period, Rate<U>)> = Vec::new();
    for (index, &(start, row)) in rows.iter().enumerate() {
        let next = rows.get(index + 1);
        let end = row.time("end").or(ends[index]);
        if let Some((_, next)) = next.filter(|&&(next, _)| next == start || Some(next) < end) {
            return Err(next.refuse(format_args!(
                "its time, {}, is also covered by line {}; keep one of the two",
                starts[index + 1],
                row.line
            )));
        }
        let end = end.ok_or_else(|| {
            row.refuse("one row does not tell how long it holds; add an `end` column")
        })?;
        if end <= start {
            return Err(row.refuse("it does not end after it starts"));
        }
        let Some(number) = row.number(column) else { continue };
        let billionths = number.rounded(U::PLACES as i32).and_then(|all| all.try_into().ok());
        let rate = billionths.and_then(Rate::from_billionths);
        let rate = rate.ok_or_else(|| row.refuse(InvalidValue::new(U::WHAT, number, U::FIX)))?;
        series.push((Period::new(start, end), rate));
    }
    if series.is_empty() {
        return Err(rows[0].1.refuse(format_args!("no row has a value for `{column}`")));
    }
    let gaps = series.windows(2).map(|pair| Period::new(pair[0].0.until, pair[1].0.since));
    let gaps: Vec<Period> = gaps.filter(|gap| !gap.length().is_zero()).collect();
    context.warn(gaps.first().map(|gap| {
        let missing = duration::show(gaps.iter().map(|gap| gap.length()).sum());
        format!("the table has no {} for {missing}, first from {}", U::NAME, gap.since)
    }));
    Ok(Plan::Series(series))
}
