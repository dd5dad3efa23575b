//! The table of `roost tariff list` and `roost carbon list`.

use std::collections::BTreeMap;

use roost_core::GroupName;
use roost_core::accounts::{Chunk, Plan, RateSetting, Schedule};
use roost_model::Timestamp;
use roost_program::table::{Cell, Table};
use roost_terms::{Rate, Unit};

/// A row for each flat rate and band, and one for each series with the range of its values.
pub(super) fn list<U: Unit>(
    schedules: &BTreeMap<Option<GroupName>, Schedule<U>>,
    name: &'static str,
    unit: Option<&str>,
) -> Table {
    let mut table = Table::new([
        "from", "until", "kind", "hours", name, "values", "lowest", "highest", "unit", "source",
        "group",
    ]);
    let exact = |rate: Option<Rate<U>>| Cell::from(rate.map(|r| Cell::Decimal(r.to_string())));
    let mut settings = Vec::new();
    for (group, schedule) in schedules {
        let own = schedule.settings().iter().enumerate();
        settings.extend(own.map(|(index, setting)| (group, setting, schedule.end_of(index))));
    }
    settings.sort_by_key(|&(group, setting, _)| (group, setting.from));
    for (group, RateSetting { from, plan, source }, until) in settings {
        let mut row = |kind: &str, hours: Option<String>, rate, chunks: &[Chunk<U>]| {
            let all = || chunks.iter().map(|chunk| chunk.summary);
            table.push([
                Some(*from).filter(|&from| from != Timestamp::MIN).into(),
                until.into(),
                kind.into(),
                hours.into(),
                exact(rate),
                Some(all().map(|one| one.rows).sum::<u64>()).filter(|&count| count > 0).into(),
                exact(all().map(|one| one.lowest).min_by_key(|rate| rate.billionths())),
                exact(all().map(|one| one.highest).max_by_key(|rate| rate.billionths())),
                unit.into(),
                source.as_deref().into(),
                group.as_ref().map(GroupName::as_str).into(),
            ]);
        };
        match plan {
            Plan::Series(rows) => row("series", None, None, &rows.chunks),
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
    table.brief("group from until kind hours price intensity lowest highest unit source?")
}
