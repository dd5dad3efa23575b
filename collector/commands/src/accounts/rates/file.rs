//! Reads a file of prices or carbon intensities as a series of rates.

use std::path::Path;

use jiff::tz::TimeZone;
use roost_core::accounts::{RateRows, row_ends, row_starts};
use roost_model::{InvalidValue, Period, Timestamp};
use roost_program::Failure;
use roost_sheets::series::{Choices, Emissions, Point, Quantity, Series, Stamps};
use roost_terms::{Cash, Co2e, Currency, Rate, Unit};

use super::file_flags::Basis;
use crate::{Context, Warning};

/// A series of prices, and its currency: `expected`, or else the one that the table names.
pub(crate) fn read_tariff(
    context: &Context,
    file: &Path,
    choices: Choices,
    expected: Option<Currency>,
    zone: &TimeZone,
) -> Result<(RateRows<Cash>, Option<Currency>), Failure> {
    let code = expected.map(|currency| currency.to_string());
    let series = Series::read(file, Quantity::Price { currency: code.as_deref() }, &choices, zone)?;
    let currency = expected.or(series.currency.and_then(|code| code.parse().ok()));
    Ok((rows(context, series)?, currency))
}

/// A series of intensities, and the heading of the column that gave them.
pub(crate) fn read_carbon(
    context: &Context,
    file: &Path,
    choices: Choices,
    basis: Option<Basis>,
    zone: &TimeZone,
) -> Result<(RateRows<Co2e>, String), Failure> {
    let emissions = basis.map(|basis| match basis {
        Basis::Direct => Emissions::Direct,
        Basis::LifeCycle => Emissions::LifeCycle,
    });
    let series = Series::read(file, Quantity::Carbon(emissions), &choices, zone)?;
    let heading = series.heading.clone();
    Ok((rows(context, series)?, heading))
}

fn rows<U: Unit>(context: &Context, mut series: Series) -> Result<RateRows<U>, Failure> {
    series.notes.iter().for_each(|note| context.note(note));
    series.points.sort_unstable_by_key(|point| (point.stamp, point.line()));
    // Exports that were joined repeat the rows at their seam.
    series.points.dedup_by_key(|point| (point.stamp, point.end, point.value()));
    let periods = periods(&series)?;
    let rates = series.points.iter().zip(&periods).filter_map(|(point, &period)| {
        let number = point.value()?;
        let billionths = number.rounded(U::PLACES as i32).and_then(|all| all.try_into().ok());
        let invalid = || series.refuse(point, InvalidValue::new(U::WHAT, number, U::FIX));
        Some(
            billionths
                .and_then(Rate::from_billionths)
                .map(|rate| (period, rate))
                .ok_or_else(invalid),
        )
    });
    let rows: RateRows<U> = rates.collect::<Result<_, _>>()?;
    let span = periods.into_iter().reduce(Period::hull).expect("a series has a row");
    let rows = RateRows { span, ..rows };
    context.warn(gaps(&rows));
    Ok(rows)
}

/// Tells of the time inside the series that has no rate.
pub(super) fn gaps<U: Unit>(rows: &RateRows<U>) -> Option<Warning> {
    let first = rows.gaps().next()?;
    Some(Warning::SeriesGaps(U::NAME, rows.gaps().map(Period::length).sum(), first.since))
}

/// A row with one time lasts for the table's step, so a missing row is a gap.
fn periods(series: &Series) -> Result<Vec<Period>, Failure> {
    let overlap = |one: &Point, next: &Point| {
        let (time, line) = (next.stamp, one.line());
        let fault =
            format!("its time, {time}, is also covered by line {line}; keep one of the two");
        Err(series.refuse(next, fault))
    };
    if let Some(pair) = series.points.windows(2).find(|pair| pair[0].stamp == pair[1].stamp) {
        return overlap(&pair[0], &pair[1]);
    }
    let stamps: Vec<Timestamp> = series.points.iter().map(|point| point.stamp).collect();
    let other_edges = match series.stamps {
        Stamps::Start => row_ends(&stamps, &series.zone),
        Stamps::End => row_starts(&stamps, &series.zone),
    };
    drop(stamps);
    let mut periods: Vec<Period> = Vec::new();
    for (index, (point, other)) in series.points.iter().zip(other_edges).enumerate() {
        let other = point.end.or(other).ok_or_else(|| {
            series.refuse(point, "one row does not tell how long it holds; add an `end` column")
        })?;
        let period = match series.stamps {
            Stamps::Start => Period::new(point.stamp, other),
            Stamps::End => Period::new(other, point.stamp),
        };
        if period.until <= period.since {
            return Err(series.refuse(point, "it does not end after it starts"));
        }
        if periods.last().is_some_and(|before| before.until > period.since) {
            return overlap(&series.points[index - 1], point);
        }
        periods.push(period);
    }
    Ok(periods)
}
