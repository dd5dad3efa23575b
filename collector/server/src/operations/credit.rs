//! `roost credit`.

use crate::ledger_failure;
use roost_core::{Month, Payer};
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::{NewCredit, Store, StoreError};

use super::Context;
use super::words::words;

/// Take sums off a cost centre's bill
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost credit add 12.50 --centre Physics --reason 'Jobs lost to the outage of 3 November'")]
pub enum Credit {
    /// Give a credit on the next open month's statement
    #[command(after_help = "\
Example:
  roost credit add 12.50 --centre Physics --user ann --reason 'Faulty node'")]
    Add {
        /// In the ledger's currency. A negative credit adds to the bill
        #[arg(allow_negative_numbers = true)]
        amount: String,
        /// The cost centre
        #[arg(long, alias = "center", value_name = "NAME")]
        centre: Payer,
        /// The user to name beside it
        #[arg(long, value_name = "NAME", value_parser = words)]
        user: Option<String>,
        /// The statement shows it
        #[arg(long, value_name = "TEXT", value_parser = words)]
        reason: String,
        /// An open month [default: the one after the last closed month, or else this one]
        #[arg(long)]
        month: Option<Month>,
    },
    /// List every credit with the month whose statement shows it
    #[command(after_help = "\
Example:
  roost credit list")]
    List,
    /// Remove a credit whose month is still open
    #[command(after_help = "\
Example:
  roost credit remove 3")]
    Remove {
        /// As the list shows it
        id: u64,
    },
}

impl Credit {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut store = context.open()?;
        match self {
            Self::Add { amount, centre, user, reason, month } => {
                let new = NewCredit { month, payer: centre, user, amount, reason };
                let credit = store.add_credit(new, &context.author()).map_err(ledger_failure)?;
                context.note(format_args!(
                    "credit {} is on the statement of {}",
                    credit.id, credit.month
                ));
                Ok(())
            }
            Self::List => context.rows(list(&store).map_err(ledger_failure)?),
            Self::Remove { id } => {
                store.remove_credit(id, &context.author()).map_err(ledger_failure)
            }
        }
    }
}

fn list(store: &Store) -> Result<Table, StoreError> {
    let currency = store.pricing()?.currency;
    let mut table =
        Table::new(["id", "month", "cost_centre", "user", "amount", "currency", "reason"]);
    for credit in store.credits()? {
        table.push([
            credit.id.into(),
            Cell::text(credit.month),
            Cell::text(credit.payer),
            credit.user.into(),
            currency.map(|currency| Cell::Decimal(currency.show(credit.amount))).into(),
            currency.map(Cell::text).into(),
            credit.reason.into(),
        ]);
    }
    Ok(table)
}
