//! `roost budget`.

mod list;
mod notices;
mod wanted;

use roost_core::accounts::budget::Quantity;
use roost_program::Failure;

pub use self::notices::post_notices;
pub(super) use self::wanted::{Wanted, checked};
use crate::Context;

/// Give centres, groups and users monthly budgets, which warn and never stop a job
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost budget set --centre Physics --cost 1500")]
pub enum BudgetCommand {
    /// Set a monthly budget, in place of any that its holder has of the same kind
    #[command(after_help = "\
Examples:
  roost budget set --centre Physics --cost 1500
  roost budget set --user ann --kwh 200 --at 50,80,100 --notify ann@example.org")]
    Set(Box<Set>),
    /// Show each budget with this month's use so far, and what the month's pace comes to
    #[command(after_help = "\
Example:
  roost budget list --sort projected_percent")]
    List,
    /// Remove a budget
    #[command(after_help = "\
Example:
  roost budget remove 3")]
    Remove {
        /// As the list shows it
        id: u64,
    },
}

#[derive(Debug, clap::Args)]
pub struct Set {
    /// For a cost centre, by its code or its name
    #[arg(long, value_name = "NAME")]
    centre: Option<String>,
    /// For an accounting group, with its subgroups
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// For a user, with or without @domain
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Money for each month, in the ledger's currency
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    cost: Option<Quantity>,
    /// Facility energy for each month
    #[arg(long, value_name = "KWH", allow_negative_numbers = true)]
    kwh: Option<Quantity>,
    /// Kilograms of CO₂e for each month
    #[arg(long, value_name = "KG", allow_negative_numbers = true)]
    carbon_kg: Option<Quantity>,
    /// The percentages at which a notice is sent [default: 80,100]
    #[arg(long, value_name = "PERCENT", value_delimiter = ',')]
    at: Vec<u32>,
    /// Who gets the notices [default: the centre's or the user's own address, or else the admin's]
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    notify: Vec<String>,
}

impl BudgetCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set(set) => {
                let Set { centre, group, user, cost, kwh, carbon_kg, at, notify } = *set;
                let budgets =
                    Wanted { centre, group, user, cost, kwh, carbon_kg, at, notify }.budgets()?;
                let mut ledger = context.open_or_create()?;
                let budgets = checked(context, &ledger, budgets)?;
                Ok(ledger.set_budgets(&budgets, &context.author())?)
            }
            Self::List => list::run(context),
            Self::Remove { id } => Ok(context.open()?.remove_budget(id, &context.author())?),
        }
    }
}
