//! Workloads as tables: a row for each agreement, and a column for each term.

use roost_model::Timestamp;
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_sheets::{Column, Measure, Row, Sheet};
use roost_terms::sla::{Expression, HORIZON, Number, Terms};

use super::Agreement;
pub use roost_sheets::is_workbook;

/// In these a bare number is seconds.
const LENGTHS: [&str; 4] = ["t_D", "t_max", "t_UP", "run"];
const AMOUNTS: [&str; 5] = ["B_job", "V_pr", "V_pn", "V_tot", "satisfaction"];

/// Also gives notes on what was left out.
pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<(Vec<Agreement>, Vec<String>), Failure> {
    let parse = |numbers: &[&str]| {
        let formula = |measure| {
            move |name| match numbers.contains(&name) {
                true => Column::number(name, measure).optional(),
                false => Column::text(name).optional(),
            }
        };
        let mut columns = vec![
            Column::number("T_S", Measure::Count),
            Column::number("T_F", Measure::Count).with_blanks(),
        ];
        columns.extend(["job", "user", "N_CPU"].map(|name| Column::text(name).optional()));
        columns.extend(LENGTHS.map(formula(Measure::Count)));
        columns.extend(AMOUNTS.map(formula(Measure::Ratio)));
        Sheet::parse_jobs(name, bytes.as_ref(), &columns)
    };
    let mut sheet = parse(&[])?;
    // A spreadsheet gives a column of plain numbers its own decimal mark and thousands separator.
    let is_formatted = |name: &&str| {
        let cells = || sheet.rows.iter().filter_map(|row| row.text(name));
        let is_plain = |c: char| c.is_ascii_digit() || (c == '.' && AMOUNTS.contains(name));
        let is_numeric = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c);
        cells().any(|it| !it.chars().all(is_plain)) && cells().all(|it| it.chars().all(is_numeric))
    };
    let numbers: Vec<&str> = LENGTHS.into_iter().chain(AMOUNTS).filter(is_formatted).collect();
    if !numbers.is_empty() {
        sheet = parse(&numbers)?;
    }
    let each = |row: &Row| agreement(row, &numbers).map_err(|fault| row.refuse(fault));
    Ok((sheet.rows.iter().map(each).collect::<Result<_, _>>()?, sheet.notes))
}

fn agreement(row: &Row, numbers: &[&str]) -> Result<Agreement, String> {
    let time = |name: &str| {
        let seconds = row.number(name).map(|number| i64::try_from(number.scaled(0)?).ok());
        let last = (Timestamp::MAX - HORIZON * 2).seconds();
        let time = seconds.map(|it| it.filter(|it| (0..=last).contains(it)));
        let fault = format!("{name} is not a count of seconds from the workload's start");
        time.map(|it| it.map(Timestamp::from_seconds).ok_or(fault)).transpose()
    };
    let earliest = time("T_S")?.unwrap_or(Timestamp::MIN);
    let mut terms = Terms::by(time("T_F")?.unwrap_or(earliest + HORIZON));
    terms.earliest = Some(earliest);
    let mut run = None;
    for name in LENGTHS.into_iter().chain(AMOUNTS).chain(["N_CPU"]) {
        let cell = match numbers.contains(&name) {
            true => row.number(name).map(|number| number.to_string()),
            false => row.text(name),
        };
        let Some(cell) = cell else { continue };
        let text = if LENGTHS.contains(&name) && is_number(&cell) { cell + "s" } else { cell };
        let set = match name {
            "run" => text.parse().map(|formula| run = Some(formula)),
            _ => terms.set(name, &text),
        };
        set.map_err(|fault| format!("{name}: {fault}"))?;
    }
    terms.check().map_err(|fault| fault.to_string())?;
    Ok(Agreement { terms, user: row.text("user").unwrap_or_default(), run })
}

fn is_number(text: &str) -> bool {
    text.parse::<Number>().is_ok()
}

/// With only the columns that some agreement uses.
pub fn write(workload: &[Agreement]) -> Table {
    let number = |text: String| if is_number(&text) { Cell::Decimal(text) } else { text.into() };
    let formula = |formula: &Option<Expression>| match formula {
        Some(it) => number(it.constant().map_or_else(|| it.to_string(), |it| it.to_string())),
        None => Cell::Unknown,
    };
    let seconds = |time: Timestamp| Cell::Count(time.seconds() as u64);
    let rows = (1..).zip(workload).map(|(job, agreement)| {
        let (Agreement { terms, user, run }, earliest) = (agreement, agreement.earliest());
        let has_deadline = terms.deadline < earliest + HORIZON;
        [
            ("job", Cell::Count(job)),
            ("user", Cell::text(user)),
            ("T_S", seconds(earliest)),
            ("T_F", if has_deadline { seconds(terms.deadline) } else { Cell::Unknown }),
            ("N_CPU", terms.cpus.as_ref().map_or(Cell::Unknown, |it| number(it.to_string()))),
            ("t_D", formula(&terms.estimate)),
            ("t_max", formula(&terms.maximum)),
            ("t_UP", formula(&terms.uniprocessor)),
            ("B_job", formula(&terms.traffic)),
            ("V_pr", formula(&terms.price)),
            ("V_pn", formula(&terms.penalty)),
            ("V_tot", formula(&terms.value)),
            ("satisfaction", formula(&terms.satisfaction)),
            ("run", formula(run)),
        ]
    });
    let Some(first) = rows.clone().next() else { return Table::new([]) };
    let mut is_used = first.each_ref().map(|(name, _)| *name == "T_F");
    for row in rows.clone() {
        row.iter().zip(&mut is_used).for_each(|((_, cell), it)| *it |= *cell != Cell::Unknown);
    }
    let used = |row: [_; 14]| row.into_iter().zip(is_used).filter_map(|(it, is)| is.then_some(it));
    let mut table = Table::new(used(first).map(|(name, _)| name).collect::<Vec<_>>());
    rows.for_each(|row| table.push(used(row).map(|(_, cell)| cell).collect::<Vec<_>>()));
    table
}
