//! `roost statement`: a month's bill as tables, as text for a terminal and as a page to print.

mod entries;
mod figures;
mod jobs;
mod mail;
mod page;
mod prose;
mod subject;
mod tables;
mod terminal;
mod year;

use roost_core::accounts::Centre;
use roost_core::accounts::statement::Ground;
use roost_program::table::Format;
use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_terms::NamedPeriod;

use self::subject::Subject;
use self::tables::{Part, table};
use crate::text::one_line;
use crate::{Context, one_of};

pub use self::mail::post_month_end;

/// Show a month's bill by cost centre or a year's carbon, or close or reopen a month
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost statement last-month
  roost statement 2026-11 --close --html > 2026-11.html
  roost statement 2026-11 --centre Physics --html > physics.html
  roost statement 2026-11 --part centres --format csv
  roost statement 2026 --carbon --html > carbon-2026.html")]
pub struct StatementCommand {
    /// Such as 2026-11, last-month or this-month, in the site's time zone
    month: NamedPeriod,
    /// Only this cost centre, by its code or name, down to its jobs
    #[arg(long, value_name = "NAME", conflicts_with_all = ["close", "reopen"])]
    centre: Option<String>,
    /// Show the carbon of the twelve months that end with MONTH, or of a year such as 2026
    #[arg(long, conflicts_with_all = ["centre", "close", "reopen"])]
    carbon: bool,
    /// Freeze it. Whatever changes later shows as an adjustment in the next open month
    #[arg(long)]
    close: bool,
    /// Close it even though no tariff covers some of its energy
    #[arg(long, requires = "close")]
    partial: bool,
    /// Close it in spite of these, which the statement then says
    #[arg(long, requires = "close", value_delimiter = ',', value_name = "WHAT")]
    #[arg(value_parser = one_of(Ground::ALL, Ground::name))]
    accept: Vec<Ground>,
    /// Withdraw the last closed statement, so that the month is a draft again
    #[arg(long, requires = "reason", conflicts_with_all = ["close", "part", "html"])]
    reopen: bool,
    /// Why it is reopened, for the log and for its next statement
    #[arg(long, requires = "reopen", value_name = "TEXT", value_parser = one_line)]
    reason: Option<String>,
    /// Only this table [default: a summary in a table; in CSV and JSON the lines, and a centre's jobs]
    #[arg(long, value_enum)]
    part: Option<Part>,
    /// Write one self-contained page to print or send
    #[arg(long, conflicts_with = "part")]
    html: bool,
}

impl StatementCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if self.html && context.format != Format::Table {
            return Err(Failure::bad_input("give --html or --format, not both"));
        }
        if self.carbon {
            return year::run(context, self.month, self.part, self.html);
        }
        let (mut ledger, now) = (context.open()?, clock::now());
        let month = self.month.month(now, &ledger.time_zone()?);
        let month = month.ok_or_else(|| {
            Failure::bad_input("a statement is for a month: give one such as 2026-11 or last-month, or add --carbon")
        })?;
        if let Some(reason) = self.reason.as_ref().filter(|_| self.reopen) {
            ledger.reopen_month(month, reason, &context.author())?;
            context.note(format_args!("reopened {month}; close it again once it is right"));
            return Ok(());
        }
        let centre = self.centre(context, &ledger)?;
        let subject = if self.close {
            let closed =
                ledger.close_month(month, self.partial, &self.accept, &context.author())?;
            context.note(format_args!(
                "closed {month}; later changes to it show in the next open month"
            ));
            Subject::Pool(closed, ledger.centre_directory()?)
        } else {
            let snapshot = ledger.snapshot()?;
            let statement = snapshot.statement(month, now)?;
            match centre {
                Some(centre) => {
                    Subject::Centre(snapshot.bills(&statement, vec![centre])?.remove(0))
                }
                None => Subject::Pool(statement, snapshot.centre_directory()?),
            }
        };
        if self.html {
            context.text(page::render(&subject))?;
        } else if self.part.is_none() && context.wants_page() {
            context.written(|out| terminal::write(&subject, out))?;
        } else {
            context.rows(table(&subject, self.part))?;
        }
        context.warn(prose::warnings(&subject));
        Ok(())
    }

    /// The one centre that is asked about, or that the caller may see.
    fn centre(&self, context: &Context, ledger: &Ledger) -> Result<Option<Centre>, Failure> {
        let centre = match (context.caller.role.centre(), &self.centre) {
            (None, asked) => asked.as_ref().map(|text| ledger.known_centre(text)).transpose()?,
            (Some(own), asked) => {
                let directory = ledger.centre_directory()?;
                let own = directory.identify(own);
                // The same answer whether or not the other centre is there.
                if asked.as_ref().is_some_and(|text| directory.identify(text).key() != own.key()) {
                    return Err(Failure::Denied(format!(
                        "your token shows only the bills of {own}"
                    )));
                }
                Some(own)
            }
        };
        match (&centre, self.part) {
            (_, Some(Part::Months)) => Err(Failure::bad_input("--part months needs --carbon")),
            (None, Some(Part::Jobs)) => Err(Failure::bad_input(
                "--part jobs needs --centre; `roost report` lists the whole pool's jobs",
            )),
            (Some(_), Some(Part::Reconciliation | Part::Quality | Part::Unmetered)) => {
                Err(Failure::bad_input(
                    "a cost centre's bill has only the parts lines, centres and jobs",
                ))
            }
            _ => Ok(centre),
        }
    }
}
