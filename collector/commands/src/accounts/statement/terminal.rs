//! A statement as text: its totals first, and its long tables only by name.

use std::io::{self, Write};

use roost_program::table::{Cell, Format, paragraph};

use super::prose;
use super::subject::Subject;
use super::tables::{Part, table};

/// With the totals, the statement then fills about two screens.
const MAX_ROWS: usize = 40;

pub(super) fn write(subject: &Subject, out: &mut impl Write) -> io::Result<()> {
    let statement = subject.statement();
    let zone = prose::zone(statement);
    writeln!(out, "{}", plain(format!("Statement for {}", prose::heading(subject))))?;
    writeln!(out, "{}", prose::totals(statement))?;
    if subject.bill().is_none() {
        writeln!(out, "\nBy cost centre")?;
        table(subject, Some(Part::Centres)).in_zone(zone.clone()).write(Format::Table, out)?;
    }
    writeln!(out)?;
    prose::terms(subject).into_iter().try_for_each(|term| write_term(term, out))?;
    let lines = statement.charges.len() + statement.adjustments.len() + statement.credits.len();
    let mut sections = vec![("Lines", Part::Lines, "lines", Some(lines))];
    match subject.bill() {
        Some(bill) => sections.push(("Jobs", Part::Jobs, "jobs", Some(bill.jobs.len()))),
        None => sections.extend([
            ("Reconciliation", Part::Reconciliation, "reconciliation", None),
            ("How the energy is known", Part::Quality, "quality", None),
            (
                "Attempts that no agent metered",
                Part::Unmetered,
                "unmetered",
                Some(statement.unmetered.len()),
            ),
        ]),
    }
    for (heading, part, name, rows) in sections {
        writeln!(out, "\n{heading}")?;
        match rows {
            Some(0) => writeln!(out, "None known.")?,
            Some(rows) if rows > MAX_ROWS => {
                writeln!(out, "There are {rows}: add --part {name} to list them.")?;
            }
            _ => table(subject, Some(part)).in_zone(zone.clone()).write(Format::Table, out)?,
        }
    }
    Ok(())
}

pub(super) fn write_term((name, text): (&str, String), out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", plain(format!("{name}: {text}")))
}

/// Wrapped, and with nothing that would drive a terminal.
fn plain(text: String) -> String {
    paragraph(&Cell::from(text).for_people()).trim_end().to_owned()
}
