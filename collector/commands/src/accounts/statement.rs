//! `roost statement` and `roost billing`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use roost_core::accounts::statement::Ground;
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, clock};
use roost_terms::NamedPeriod;

use super::change::{ChangeFlags, OpenChangeFlags};
use super::report::{Part, StatementReport};
use crate::Context;
use crate::words::words;

/// Show a month's bill by cost centre, or close or reopen the month
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost statement last-month
  roost statement 2026-11 --close --html > 2026-11.html
  roost statement 2026-11 --part centres --format csv")]
pub struct Statement {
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
    #[arg(long, requires = "reopen", value_name = "TEXT", value_parser = words)]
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

impl Statement {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        if self.html && context.format != Format::Table {
            return Err(Failure::bad_input("give --html or --format, not both"));
        }
        let (mut store, now) = (context.open()?, clock::now());
        let month = self.month.month(now, &store.time_zone()?);
        let month = month.ok_or_else(|| {
            Failure::bad_input("a statement is for a month: give one such as 2026-11 or last-month")
        })?;
        if let Some(reason) = self.reason.filter(|_| self.reopen) {
            store.reopen_month(month, &reason, &context.author())?;
            context.note(format_args!("reopened {month}; close it again once it is right"));
            return Ok(());
        }
        let statement = match self.close {
            true => store.close_month(month, self.partial, &self.accept, &context.author()),
            false => store.snapshot().and_then(|ledger| ledger.statement(month, now)),
        };
        let report = StatementReport(statement?);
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
        /// Whether every schedd lets users name only their own accounting groups
        #[arg(long, value_enum, value_name = "STATE", group = "choice")]
        groups: Option<Enforcement>,
        #[command(flatten)]
        change: OpenChangeFlags,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Enforcement {
    Enforced,
    Unenforced,
}

impl Billing {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { idle, evicted, groups, change } => {
                let spreads_idle = idle.map(|who| who == Carrier::Users);
                let forgives_evictions = evicted.map(|who| who == Carrier::Pool);
                let change = ChangeFlags::from(change);
                let made =
                    change.make(context, &mut change.open_or_create(context)?, |store, by| {
                        if let Some(groups) = groups {
                            store.set_enforces_groups(groups == Enforcement::Enforced, by)?;
                        }
                        store.set_billing_policy(spreads_idle, forgives_evictions, by)
                    });
                made.map(drop)
            }
            Self::Show => {
                let store = context.open()?;
                let policy = store.billing_policy()?;
                let are_enforced = store.enforces_groups()?;
                let mut table = Table::new(["idle", "evicted", "groups"]);
                let by_users = [policy.spreads_idle, !policy.forgives_evictions];
                let [idle, evicted] = by_users.map(|users| if users { "users" } else { "pool" });
                let groups = if are_enforced { "enforced" } else { "unenforced" };
                table.push([idle, evicted, groups].map(Into::into));
                context.rows(table)
            }
            Self::Months => {
                let all = context.open()?.snapshot().and_then(|ledger| ledger.closed_statements());
                let mut table =
                    Table::new(["month", "facility_kwh", "amount", "currency", "closed", "by"]);
                for one in all? {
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
