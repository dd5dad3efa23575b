//! `roost credit`.

use roost_core::accounts::Payer;
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::accounts::NewCredit;
use roost_store::{Ledger, LedgerError};
use roost_terms::Month;

use super::change::{ChangeFlags, OpenChangeFlags};
use crate::Context;
use crate::words::words;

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
        /// Say how much it would move, and change nothing
        #[arg(long)]
        dry_run: bool,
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
        #[command(flatten)]
        change: OpenChangeFlags,
    },
}

impl Credit {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        let mut store = context.open()?;
        match self {
            Self::Add { amount, centre, user, reason, month, dry_run } => {
                if let Some(user) = &user
                    && !is_known(&store, user)?
                {
                    return Err(Failure::bad_input(format!(
                        "there is no user `{user}`: see `roost report --by user`"
                    )));
                }
                let change = OpenChangeFlags { dry_run, reason: Some(reason.clone()) };
                let new = NewCredit { month, payer: centre, user, amount, reason };
                let add = |store: &mut Ledger, by: &_| store.add_credit(new.clone(), by);
                if let Some(credit) = ChangeFlags::from(change).make(context, &mut store, add)? {
                    let (id, month) = (credit.id, credit.month);
                    context.note(format_args!("credit {id} is on the statement of {month}"));
                }
                Ok(())
            }
            Self::List => context.rows(list(&store)?),
            Self::Remove { id, change } => ChangeFlags::from(change)
                .make(context, &mut store, |store, by| store.remove_credit(id, by))
                .map(drop),
        }
    }
}

/// Whether `user` has run a job, or has a row in the table of cost centres.
fn is_known(store: &Ledger, user: &str) -> Result<bool, LedgerError> {
    let mut names = store.known_names()?;
    store.cost_centres()?.iter().for_each(|row| names.add(row.user.as_deref(), None));
    Ok(names.has_user(user))
}

fn list(store: &Ledger) -> Result<Table, LedgerError> {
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
