//! `roost billing`.

use roost_core::GroupName;
use roost_core::accounts::statement::{Overhead, Statement};
use roost_model::InvalidValue;
use roost_program::table::{Cell, Table};
use roost_program::{Failure, clock};
use roost_store::accounts::Author;
use roost_store::{Ledger, LedgerError};

use super::change::{ChangeFlags, OpenChangeFlags};
use crate::rows::table_of;
use crate::{Context, Warning};

/// Choose what bills charge and whether they are mailed, and list the closed months
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost billing set --idle users --evicted pool")]
pub enum Billing {
    Set(Set),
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
    /// List the collector's mail, and what became of each letter
    #[command(after_help = "\
Example:
  roost billing mail")]
    Mail,
}

/// Choose for the open months. Closed ones keep the choice that they were closed with
#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(
    group(clap::ArgGroup::new("choice").required(true).multiple(true)),
    after_help = "\
Examples:
  roost billing set --evicted pool
  roost billing set --idle pool --node-group teaching
  roost billing set --standing-charge 25 --overhead 12.5
  roost billing set --mail hpc-admin@example.org"
)]
pub struct Set {
    /// Who carries idle and sleep energy. Users share it by the energy of their attempts
    #[arg(long, value_enum, value_name = "WHO", group = "choice")]
    idle: Option<IdleCarrier>,
    /// Choose --idle for this group of nodes alone
    #[arg(long, value_name = "GROUP", requires = "idle")]
    #[arg(conflicts_with_all = ["evicted", "groups", "standing_charge", "overhead", "mail"])]
    node_group: Option<GroupName>,
    /// Who carries what evicted attempts drew since their last checkpoint
    #[arg(long, value_enum, value_name = "WHO", group = "choice")]
    evicted: Option<Carrier>,
    /// Whether every schedd lets users name only their own accounting groups
    #[arg(long, value_enum, value_name = "STATE", group = "choice")]
    groups: Option<Enforcement>,
    /// What each cost centre in the table pays a month beside its energy, or 0
    #[arg(long, value_name = "AMOUNT", group = "choice", allow_negative_numbers = true)]
    standing_charge: Option<String>,
    /// What is added to the cost of each centre's energy, or 0
    #[arg(long, value_name = "PERCENT", group = "choice", allow_negative_numbers = true)]
    overhead: Option<Overhead>,
    /// Mail each month's draft to this address, and each centre its bill once the month is closed
    #[arg(long, value_name = "ADDRESS|off", group = "choice", value_parser = address_or_off)]
    mail: Option<String>,
    #[command(flatten)]
    change: OpenChangeFlags,
}

/// Who pays for some energy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Carrier {
    Pool,
    Users,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum IdleCarrier {
    Pool,
    Users,
    /// For a node group: as on the other nodes
    Default,
}

/// Whether the schedds check the accounting group that a job names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Enforcement {
    Enforced,
    Unenforced,
}

const OFF: &str = "off";

fn address_or_off(text: &str) -> Result<String, InvalidValue> {
    match text.trim() {
        OFF => Ok(OFF.to_owned()),
        address => roost_mail::address(address).map(|address| address.to_string()),
    }
}

impl Billing {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set(set) => set.run(context),
            Self::Show => context.rows(choices(&context.open()?)?),
            Self::Months => context.rows(
                table_of! {
                    for one in closed_months(context)?;
                    "month": Cell::text(one.month),
                    "facility_kwh": one.due().total().kwh(),
                    "amount": one.currency.map(|currency| Cell::Decimal(currency.show(one.total))),
                    "currency": one.currency.map(Cell::text),
                    "closed": one.closed.as_ref().map(|closed| closed.at),
                    "by": one.closed.map(|closed| closed.by),
                }
                .summing("facility_kwh amount"),
            ),
            Self::Mail => context.rows(
                table_of! {
                    for letter in context.open()?.outbox()?;
                    "queued": letter.posted,
                    "to": letter.to.join("; "),
                    "subject": letter.subject,
                    "state": letter.state.name(),
                    "tried": letter.tried,
                    "fault": letter.fault,
                }
                .brief("queued to subject state fault"),
            ),
        }
    }
}

/// As far as the caller may see them.
fn closed_months(context: &Context) -> Result<Vec<Statement>, Failure> {
    let mut ledger = context.open()?;
    let snapshot = ledger.snapshot()?;
    let (all, directory) = (snapshot.closed_statements()?, snapshot.centre_directory()?);
    let Some(centre) = context.caller.role.centre().map(|text| directory.identify(text)) else {
        return Ok(all);
    };
    Ok(all.iter().map(|whole| whole.of_centre(&centre, &directory)).collect())
}

/// The pool's, and then those of each node group that has one.
fn choices(ledger: &Ledger) -> Result<Table, LedgerError> {
    let (policy, currency) = (ledger.billing_policy()?, ledger.pricing()?.currency);
    let (are_enforced, mail) = (ledger.enforces_groups()?, ledger.billing_mail()?);
    let carrier = |is_users: bool| if is_users { "users" } else { "pool" };
    let groups = policy.spreads_idle_in.iter().map(|(group, &spreads)| (Some(&**group), spreads));
    Ok(table_of! {
        for (group, spreads) in [(None, policy.spreads_idle)].into_iter().chain(groups);
        let pool = Some(&policy).filter(|_| group.is_none());
        let standing = currency.zip(pool.and_then(|pool| pool.standing_charge));
        "idle": carrier(spreads),
        "evicted": pool.map(|pool| carrier(!pool.forgives_evictions)),
        "groups": pool.map(|_| if are_enforced { "enforced" } else { "unenforced" }),
        "node_group": group,
        "standing_charge": standing.map(|(currency, sum)| Cell::Decimal(currency.show(sum))),
        "overhead_percent": pool.and_then(|pool| pool.overhead).map(|it| Cell::Decimal(it.to_string())),
        "mail": pool.and(mail.as_ref()).map(|mail| &*mail.admin),
    })
}

impl Set {
    fn run(self, context: &Context) -> Result<(), Failure> {
        let Self { idle, node_group, evicted, groups, standing_charge, overhead, mail, change } =
            self;
        if idle == Some(IdleCarrier::Default) && node_group.is_none() {
            return Err(Failure::bad_input("--idle default needs --node-group"));
        }
        let spreads_idle = idle.filter(|&who| who != IdleCarrier::Default);
        let spreads_idle = spreads_idle.map(|who| who == IdleCarrier::Users);
        let admin = mail.as_deref().map(|address| Some(address).filter(|&address| address != OFF));
        let set = |ledger: &mut Ledger, by: &Author| {
            if let Some(group) = &node_group {
                return ledger.set_idle_of_group(group, spreads_idle, by);
            }
            let are_enforced = groups.map(|groups| groups == Enforcement::Enforced);
            are_enforced.map(|are| ledger.set_enforces_groups(are, by)).transpose()?;
            standing_charge.as_ref().map(|sum| ledger.set_standing_charge(sum, by)).transpose()?;
            overhead.map(|overhead| ledger.set_overhead(overhead, by)).transpose()?;
            admin.map(|admin| ledger.set_billing_mail(admin, by)).transpose()?;
            ledger.set_billing_policy(spreads_idle, evicted.map(|who| who == Carrier::Pool), by)
        };
        let change = ChangeFlags::from(change);
        let mut ledger = change.open_or_create(context)?;
        let made = change.make(context, &mut ledger, set)?;
        if made.and(admin.flatten()).is_some() {
            context.note(
                "bills are mailed for months that are closed from now on, through the [mail] of \
                 the collector's settings: see `roost billing mail`",
            );
            check_relay(context, &ledger)?;
        }
        Ok(())
    }
}

/// For whoever asks for mail: warns if none can be sent.
pub(super) fn check_relay(context: &Context, ledger: &Ledger) -> Result<(), LedgerError> {
    context.warn((!ledger.has_relay(clock::now())?).then_some(Warning::NoRelay));
    Ok(())
}
