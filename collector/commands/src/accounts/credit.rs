//! `roost credit`.

use roost_core::accounts::Payer;
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::accounts::NewCredit;
use roost_store::{Ledger, LedgerError};
use roost_terms::Month;

use super::change::{ChangeFlags, OpenChangeFlags};
use crate::Context;
use crate::rows::table_of;
use crate::text::one_line;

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
        #[arg(long, value_name = "NAME")]
        centre: Payer,
        /// The user to name beside it
        #[arg(long, value_name = "NAME", value_parser = one_line)]
        user: Option<String>,
        /// The statement shows it
        #[arg(long, value_name = "TEXT", value_parser = one_line)]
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
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        match self {
            Self::Add { amount, centre, user, reason, month, dry_run } => {
                if let Some(user) = &user
                    && !is_known(&ledger, user)?
                {
                    return Err(Failure::bad_input(format!(
                        "there is no user `{user}`: see `roost report --by user`"
                    )));
                }
                let change = OpenChangeFlags { dry_run, reason: Some(reason.clone()) };
                let new = NewCredit { month, payer: centre, user, amount, reason };
                let add = |ledger: &mut Ledger, by: &_| ledger.add_credit(new.clone(), by);
                if let Some(credit) = ChangeFlags::from(change).make(context, &mut ledger, add)? {
                    let (id, month) = (credit.id, credit.month);
                    context.note(format_args!("credit {id} is on the statement of {month}"));
                }
                Ok(())
            }
            Self::List => context.rows(list(&ledger)?),
            Self::Remove { id, change } => ChangeFlags::from(change)
                .make(context, &mut ledger, |ledger, by| ledger.remove_credit(id, by))
                .map(drop),
        }
    }
}

/// Whether `user` has run a job, or has a row in the table of cost centres.
fn is_known(ledger: &Ledger, user: &str) -> Result<bool, LedgerError> {
    let mut names = ledger.known_names()?;
    ledger.cost_centres()?.iter().for_each(|row| names.add(row.user.as_deref(), None));
    Ok(names.has_user(user))
}

fn list(ledger: &Ledger) -> Result<Table, LedgerError> {
    let currency = ledger.pricing()?.currency;
    Ok(table_of! {
        for credit in ledger.credits()?;
        "id": credit.id,
        "month": Cell::text(credit.month),
        "cost_centre": Cell::text(credit.payer),
        "user": credit.user,
        "amount": currency.map(|currency| Cell::Decimal(currency.show(credit.amount))),
        "currency": currency.map(Cell::text),
        "reason": credit.reason,
    }
    .summing("amount"))
}
