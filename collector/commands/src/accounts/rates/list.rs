//! The table of `roost tariff list` and `roost carbon list`.

use roost_core::accounts::{Plan, RateSetting, Schedule};
use roost_model::{Period, Timestamp};
use roost_program::table::{Cell, Table};
use roost_terms::{Rate, Unit};

/// A row for each flat rate and band, and one for each series with the range of its values.
pub(super) fn list<U: Unit>(
    schedule: &Schedule<U>,
    name: &'static str,
    unit: Option<&str>,
) -> Table {
    let mut table = Table::new([
        "from", "until", "kind", "hours", name, "values", "lowest", "highest", "unit", "source",
    ]);
    let exact = |rate: Option<Rate<U>>| Cell::from(rate.map(|r| Cell::Decimal(r.to_string())));
    let mut settings: Vec<_> = schedule.settings().iter().enumerate().collect();
    settings.sort_by_key(|(_, setting)| setting.from);
    for (index, RateSetting { from, plan, source }) in settings {
        let mut row = |kind: &str, hours: Option<String>, rate, rows: &[(Period, Rate<U>)]| {
            let rates = || rows.iter().map(|&(_, rate)| rate);
            table.push([
                Some(*from).filter(|&from| from != Timestamp::MIN).into(),
                schedule.end_of(index).into(),
                kind.into(),
                hours.into(),
                exact(rate),
                Some(rows.len() as u64).filter(|&count| count > 0).into(),
                exact(rates().min_by_key(|rate| rate.billionths())),
                exact(rates().max_by_key(|rate| rate.billionths())),
                unit.into(),
                source.as_deref().into(),
            ]);
        };
        match plan {
            Plan::Series(rows) => row("series", None, None, &rows.rates),
            Plan::Weekly(week) if week.bands().is_empty() => {
                row("flat", None, Some(week.base()), &[]);
            }
            Plan::Weekly(week) => {
                for band in week.bands() {
                    row("time-of-day", Some(band.hours()), Some(band.rate), &[]);
                }
                row("time-of-day", Some("other hours".to_owned()), Some(week.base()), &[]);
            }
        }
    }
    table
}
