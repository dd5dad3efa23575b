//! `roost statement` and `roost billing`.

use crate::ledger_failure;
use crate::report::{Part, StatementReport};
use roost_core::NamedPeriod;
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, clock};

use super::Context;

/// Show a month's bill by cost centre, or close the month
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost statement last-month
  roost statement 2026-11 --close --html > 2026-11.html
  roost statement 2026-11 --part centres --format csv")]
pub struct Statement {
    /// Such as 2026-11, last-month or this-month, in the site's time zone
    month: NamedPeriod,
    /// Freeze it for good. Whatever changes later shows as an adjustment in the next open month
    #[arg(long)]
    close: bool,
    /// Close it even though no tariff covers some of its energy
    #[arg(long, requires = "close")]
    partial: bool,
    /// Only this table [default: all in a table, the lines in CSV and JSON]
    #[arg(long, value_enum)]
    part: Option<Part>,
    /// Write one self-contained page to print or send
    #[arg(long, conflicts_with = "part")]
    html: bool,
}

impl Statement {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        if self.html && context.format != Format::Table {
            return Err(Failure::bad_input("give --html or --format, not both"));
        }
        let (mut store, now) = (context.open()?, clock::now());
        let month = self.month.month(now, &store.time_zone().map_err(ledger_failure)?);
        let month = month.ok_or_else(|| {
            Failure::bad_input("a statement is for a month: give one such as 2026-11 or last-month")
        })?;
        let statement = match self.close {
            true => store.close_month(month, self.partial, &context.author()),
            false => store.snapshot().and_then(|ledger| ledger.statement(month, now)),
        };
        let report = StatementReport(statement.map_err(ledger_failure)?);
        if self.close {
            context.note(format_args!(
                "closed {month}; later changes to it show in the next open month"
            ));
        }
        if self.html {
            context.text(report.page())?;
        } else if self.part.is_none() && context.format == Format::Table {
            let mut text = Vec::new();
            report.write(None, Format::Table, &mut text).map_err(Failure::failed)?;
            context.text(String::from_utf8_lossy(&text).into_owned())?;
        } else {
            context.rows(report.table(self.part.unwrap_or(Part::Lines), context.format))?;
        }
        context.warn(report.warnings());
        Ok(())
    }
}

/// Choose who carries idle energy and evictions, and list the closed months
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost billing set --idle users --evicted pool")]
pub enum Billing {
    /// Choose for the open months. Closed ones keep the choice that they were closed with
    #[command(
        group(clap::ArgGroup::new("choice").required(true).multiple(true)),
        after_help = "\
Example:
  roost billing set --evicted pool"
    )]
    Set {
        /// Who carries idle and sleep energy. Users share it by the energy of their attempts
        #[arg(long, value_enum, value_name = "WHO", group = "choice")]
        idle: Option<Carrier>,
        /// Who carries what evicted attempts drew since their last checkpoint
        #[arg(long, value_enum, value_name = "WHO", group = "choice")]
        evicted: Option<Carrier>,
    },
    /// Show the choices. Until they are set, the pool carries idle energy and users their evictions
    #[command(after_help = "\
Example:
  roost billing show")]
    Show,
    /// List the closed months with their totals
    #[command(after_help = "\
Example:
  roost billing months")]
    Months,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Carrier {
    Pool,
    Users,
}

impl Billing {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { idle, evicted } => {
                let spreads_idle = idle.map(|who| who == Carrier::Users);
                let forgives_evictions = evicted.map(|who| who == Carrier::Pool);
                (context.open_or_create()?)
                    .set_billing_policy(spreads_idle, forgives_evictions, &context.author())
                    .map_err(ledger_failure)
            }
            Self::Show => {
                let policy = context.open()?.billing_policy().map_err(ledger_failure)?;
                let mut table = Table::new(["idle", "evicted"]);
                let by_users = [policy.spreads_idle, !policy.forgives_evictions];
                table.push(by_users.map(|users| if users { "users" } else { "pool" }.into()));
                context.rows(table)
            }
            Self::Months => {
                let all = context.open()?.snapshot().and_then(|ledger| ledger.closed_statements());
                let mut table =
                    Table::new(["month", "facility_kwh", "amount", "currency", "closed", "by"]);
                for one in all.map_err(ledger_failure)? {
                    table.push([
                        Cell::text(one.month),
                        one.due().total().kwh().into(),
                        one.currency.map(|currency| Cell::Decimal(currency.show(one.total))).into(),
                        one.currency.map(Cell::text).into(),
                        one.closed.as_ref().map(|closed| closed.at).into(),
                        one.closed.map(|closed| closed.by).into(),
                    ]);
                }
                context.rows(table)
            }
        }
    }
}
