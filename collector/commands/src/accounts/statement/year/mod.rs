//! `roost statement --carbon`: twelve months' carbon as tables, as text and as a page.

mod method;
mod page;
mod plot;

use std::io::{self, Write};

use jiff::ToSpan;
use jiff::tz::TimeZone;
use roost_core::accounts::Centre;
use roost_core::accounts::footprint::{Emissions, Footprint, MonthlyFootprint};
use roost_model::Timestamp;
use roost_program::table::{Cell, Format, Table, paragraph};
use roost_program::{Failure, clock};
use roost_terms::{Calendar, Month, NamedPeriod};

use super::tables::{Part, qualities};
use crate::Context;
use crate::rows::{self, Row, row};

const MONTHS: u8 = 12;

/// `period` is a year, or the last of twelve months.
pub(super) fn run(
    context: &Context,
    period: NamedPeriod,
    part: Option<Part>,
    is_html: bool,
) -> Result<(), Failure> {
    if context.caller.role.centre().is_some() {
        return Err(Failure::Denied("the year's carbon needs the admin or viewer role".into()));
    }
    let (mut ledger, now) = (context.open()?, clock::now());
    let first = first_month(period, now, &ledger.time_zone()?).ok_or_else(|| {
        Failure::bad_input("--carbon takes a year such as 2026, or the last of twelve months")
    })?;
    if matches!(part, Some(Part::Reconciliation | Part::Unmetered | Part::Jobs)) {
        return Err(Failure::bad_input(
            "--carbon has only the parts lines, months, centres and quality",
        ));
    }
    let year = ledger.snapshot()?.footprint(first, MONTHS.into(), now)?;
    match part {
        _ if is_html => context.text(page::render(&year))?,
        None if context.wants_page() => context.written(|out| write(&year, out))?,
        Some(Part::Quality) => context.rows(qualities(&year.knowledge, &Vec::new()))?,
        Some(Part::Months) => context.rows(by_month(&year))?,
        Some(Part::Centres) => context.rows(by_centre(&year))?,
        _ => context.rows(lines(&year))?,
    }
    context.warn(method::warnings(&year));
    Ok(())
}

fn first_month(period: NamedPeriod, now: Timestamp, zone: &TimeZone) -> Option<Month> {
    use NamedPeriod::{Current, Dated, Previous};
    let start = match period {
        Dated(Calendar::Year, _) | Current(Calendar::Year) | Previous(Calendar::Year) => {
            period.period(now, zone).since
        }
        _ => {
            let date = period.month(now, zone)?.first_date();
            Calendar::Month.period(date.saturating_sub(i32::from(MONTHS - 1).months()), zone).since
        }
    };
    Some(Month::of(start, zone))
}

fn write(year: &Footprint, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Carbon for {}", method::title(year))?;
    writeln!(out, "{}", paragraph(&method::totals(year)).trim_end())?;
    let known = qualities(&year.knowledge, &Vec::new());
    for (heading, table) in [
        ("By month", by_month(year)),
        ("By cost centre", by_centre(year)),
        ("How the energy is known", known),
    ] {
        writeln!(out, "\n{heading}")?;
        table.write(Format::Table, out)?;
    }
    writeln!(out)?;
    method::terms(year).into_iter().try_for_each(|term| super::terminal::write_term(term, out))
}

fn lines(year: &Footprint) -> Table {
    let lines = year.months.iter().flat_map(|month| {
        let line = move |(payer, sum)| row("line", Some(month), year.centres.get(payer), sum);
        month.by_payer.iter().map(line)
    });
    with_total(year, lines)
}

fn by_month(year: &Footprint) -> Table {
    with_total(
        year,
        year.months.iter().map(|month| row("month", Some(month), None, &month.total())),
    )
}

fn by_centre(year: &Footprint) -> Table {
    let centres = year.by_centre().into_iter();
    with_total(year, centres.map(|(centre, sum)| row("centre", None, Some(centre), &sum)))
        .brief("cost_centre centre_name? kind facility_kwh location_co2e_kg market_co2e_kg embodied_co2e_kg")
}

fn with_total(year: &Footprint, rows: impl Iterator<Item = Row>) -> Table {
    let total = row("total", None, None, &year.total());
    rows::table(&total, rows.chain([total.clone()])).brief(
        "month status? cost_centre kind facility_kwh location_co2e_kg market_co2e_kg embodied_co2e_kg",
    )
}

fn row(
    kind: &str,
    month: Option<&MonthlyFootprint>,
    centre: Option<&Centre>,
    sum: &Emissions,
) -> Row {
    let [location, market, embodied] =
        sum.carbon().map(|kg| kg.map(|kg| Cell::Decimal(kg.to_string())));
    row! {
        "month": month.map(|one| Cell::text(one.month)),
        "status": month.map(|one| if one.is_closed { "closed" } else { "draft" }),
        "cost_centre": centre.map(|centre| &*centre.code),
        "centre_name": centre.and_then(|centre| centre.name.as_deref()),
        "kind": kind,
        "facility_kwh": sum.energy.kwh(),
        "idle_facility_kwh": sum.idle.kwh(),
        "sleep_facility_kwh": sum.sleep.kwh(),
        "location_co2e_kg": location,
        "market_co2e_kg": market,
        "embodied_co2e_kg": embodied,
        "no_location_kwh": sum.energy.no_carbon_kwh(),
        "no_market_kwh": sum.market.no_carbon_kwh(),
    }
}
