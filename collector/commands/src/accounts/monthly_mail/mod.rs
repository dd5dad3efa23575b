//! `roost monthly-mail`.

mod letters;

use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::access::{Owner, Role};
use roost_store::accounts::MonthlyMail;
use roost_terms::Month;

pub use self::letters::post_letters;
use super::billing::check_relay;
use crate::Context;
use crate::rows::table_of;
use crate::text::one_line;

/// Get a mail each month with your jobs' energy, cost and waste
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost monthly-mail on")]
pub enum MonthlyMailCommand {
    /// Start it, or change its address
    #[command(after_help = "\
Example:
  roost monthly-mail on --to ann@example.org")]
    On {
        /// Where it goes [default: where HTCondor mails you]
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
        #[command(flatten)]
        whose: Whose,
    },
    /// Stop it
    #[command(after_help = "\
Example:
  roost monthly-mail off")]
    Off(Whose),
    /// Show whether it is on, and where it goes
    #[command(after_help = "\
Example:
  roost monthly-mail list")]
    List,
}

#[derive(Debug, clap::Args)]
pub struct Whose {
    /// For an admin: the user, as NAME@DOMAIN
    #[arg(long, value_name = "NAME", value_parser = one_line)]
    user: Option<String>,
}

impl Whose {
    fn user(self, context: &Context) -> Result<String, Failure> {
        match (&context.caller.role, self.user) {
            (Role::Own(Owner::User(own)), named) if named.as_ref().is_none_or(|it| it == own) => {
                Ok(own.clone())
            }
            (Role::Admin, Some(user)) if user.contains('@') => Ok(user),
            (Role::Admin, _) => Err(Failure::bad_input("say whose, with --user NAME@DOMAIN")),
            _ => Err(Failure::Denied("only its user, or an admin, may change that".to_owned())),
        }
    }
}

impl MonthlyMailCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let admin = (context.caller.role == Role::Admin).then(|| context.author());
        match self {
            Self::On { to, whose } => {
                let (user, host) = (whose.user(context)?, context.host.as_ref());
                let address = to.or(host.map(|it| it.address.clone())).unwrap_or(user.clone());
                let address = roost_mail::address(address.trim())?.to_string();
                let (schedd, since) = (host.map(|it| it.schedd.clone()), clock::now());
                let (mail, mut ledger) =
                    (MonthlyMail { user, schedd, address, since }, context.open()?);
                ledger.start_monthly_mail(&mail, admin.as_ref())?;
                let (to, next) = (mail.address, Month::of(since, &ledger.time_zone()?).next());
                context.note(format_args!("the mail goes to {to}, next on {next}-02"));
                Ok(check_relay(context, &ledger)?)
            }
            Self::Off(whose) => {
                let (user, mut ledger) = (whose.user(context)?, context.open()?);
                let mut own = visible(context, &ledger)?;
                own.retain(|mail| mail.user == user);
                own.iter().try_for_each(|mail| ledger.stop_monthly_mail(mail, admin.as_ref()))?;
                let state = if own.is_empty() { "was not on" } else { "is off" };
                context.note(format_args!("the monthly mail of {user} {state}"));
                Ok(())
            }
            Self::List => context.rows(table_of! {
                for mail in visible(context, &context.open()?)?;
                "user": mail.user,
                "address": mail.address,
                "schedd": mail.schedd,
                "since": mail.since,
            }),
        }
    }
}

fn visible(context: &Context, ledger: &Ledger) -> Result<Vec<MonthlyMail>, Failure> {
    let (role, mut all) = (&context.caller.role, ledger.monthly_mails()?);
    all.retain(|mail| {
        (matches!(role, Role::Admin | Role::Viewer) || role.user() == Some(&mail.user))
            && context.host.as_ref().is_none_or(|host| mail.schedd.as_ref() == Some(&host.schedd))
    });
    Ok(all)
}
