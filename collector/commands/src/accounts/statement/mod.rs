//! `roost statement`: a month's bill as tables, as text for a terminal and as a page to print.

mod entries;
mod page;
mod prose;
mod tables;

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use roost_core::accounts::statement::{Ground, Statement};
use roost_program::table::{Cell, Format};
use roost_program::{Failure, clock};
use roost_terms::NamedPeriod;

use self::tables::{Part, table};
use crate::Context;
use crate::text::one_line;

/// Show a month's bill by cost centre, or close or reopen the month
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost statement last-month
  roost statement 2026-11 --close --html > 2026-11.html
  roost statement 2026-11 --part centres --format csv")]
pub struct StatementCommand {
    /// Such as 2026-11, last-month or this-month, in the site's time zone
    month: NamedPeriod,
    /// Freeze it. Whatever changes later shows as an adjustment in the next open month
    #[arg(long)]
    close: bool,
    /// Close it even though no tariff covers some of its energy
    #[arg(long, requires = "close")]
    partial: bool,
    /// Close it in spite of these, which the statement then says
    #[arg(long, requires = "close", value_delimiter = ',', value_name = "WHAT", value_parser = grounds())]
    accept: Vec<Ground>,
    /// Withdraw the last closed statement, so that the month is a draft again
    #[arg(long, requires = "reason", conflicts_with_all = ["close", "part", "html"])]
    reopen: bool,
    /// Why it is reopened, for the log and for its next statement
    #[arg(long, requires = "reopen", value_name = "TEXT", value_parser = one_line)]
    reason: Option<String>,
    /// Only this table [default: all in a table, the lines in CSV and JSON]
    #[arg(long, value_enum)]
    part: Option<Part>,
    /// Write one self-contained page to print or send
    #[arg(long, conflicts_with = "part")]
    html: bool,
}

fn grounds() -> impl TypedValueParser<Value = Ground> {
    PossibleValuesParser::new(Ground::ALL.map(Ground::name)).map(|name| {
        Ground::ALL.into_iter().find(|ground| ground.name() == name).expect("it is one of them")
    })
}

impl StatementCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if self.html && context.format != Format::Table {
            return Err(Failure::bad_input("give --html or --format, not both"));
        }
        let (mut ledger, now) = (context.open()?, clock::now());
        let month = self.month.month(now, &ledger.time_zone()?);
        let month = month.ok_or_else(|| {
            Failure::bad_input("a statement is for a month: give one such as 2026-11 or last-month")
        })?;
        if let Some(reason) = self.reason.filter(|_| self.reopen) {
            ledger.reopen_month(month, &reason, &context.author())?;
            context.note(format_args!("reopened {month}; close it again once it is right"));
            return Ok(());
        }
        let statement = match self.close {
            true => ledger.close_month(month, self.partial, &self.accept, &context.author()),
            false => ledger.snapshot().and_then(|snapshot| snapshot.statement(month, now)),
        }?;
        if self.close {
            context.note(format_args!(
                "closed {month}; later changes to it show in the next open month"
            ));
        }
        if self.html {
            context.text(page::render(&statement))?;
        } else if self.part.is_none() && context.format == Format::Table {
            context.written(|out| write(&statement, out))?;
        } else {
            context.rows(table(&statement, self.part.unwrap_or(Part::Lines), context.format))?;
        }
        context.warn(prose::warnings(&statement));
        Ok(())
    }
}

/// The whole statement, for a terminal.
fn write(statement: &Statement, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Statement for {}", prose::title(statement))?;
    for (name, text) in prose::terms(statement) {
        writeln!(out, "{}", Cell::from(format!("{name}: {text}")).for_people())?;
    }
    let sections = [
        ("By cost centre", Part::Centres),
        ("Lines", Part::Lines),
        ("Reconciliation", Part::Reconciliation),
        ("How the energy is known", Part::Quality),
        ("Attempts that no agent metered", Part::Unmetered),
    ];
    for (heading, part) in sections {
        writeln!(out, "\n{heading}")?;
        match part {
            Part::Unmetered if statement.unmetered.is_empty() => writeln!(out, "None known.")?,
            _ => table(statement, part, Format::Table).write(Format::Table, out)?,
        }
    }
    Ok(())
}
