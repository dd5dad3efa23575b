//! `roost billing`.

use roost_program::Failure;
use roost_program::table::{Cell, Table};

use super::change::{ChangeFlags, OpenChangeFlags};
use crate::Context;
use crate::rows::table_of;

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

/// Who pays for some energy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Carrier {
    Pool,
    Users,
}

/// Whether the schedds check the accounting group that a job names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Enforcement {
    Enforced,
    Unenforced,
}

impl Billing {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { idle, evicted, groups, change } => {
                let spreads_idle = idle.map(|who| who == Carrier::Users);
                let forgives_evictions = evicted.map(|who| who == Carrier::Pool);
                let change = ChangeFlags::from(change);
                let made =
                    change.make(context, &mut change.open_or_create(context)?, |ledger, by| {
                        if let Some(groups) = groups {
                            ledger.set_enforces_groups(groups == Enforcement::Enforced, by)?;
                        }
                        ledger.set_billing_policy(spreads_idle, forgives_evictions, by)
                    });
                made.map(drop)
            }
            Self::Show => {
                let ledger = context.open()?;
                let policy = ledger.billing_policy()?;
                let are_enforced = ledger.enforces_groups()?;
                let mut table = Table::new(["idle", "evicted", "groups"]);
                let by_users = [policy.spreads_idle, !policy.forgives_evictions];
                let [idle, evicted] = by_users.map(|users| if users { "users" } else { "pool" });
                let groups = if are_enforced { "enforced" } else { "unenforced" };
                table.push([idle, evicted, groups].map(Into::into));
                context.rows(table)
            }
            Self::Months => context.rows(table_of! {
                for one in context.open()?.snapshot()?.closed_statements()?;
                "month": Cell::text(one.month),
                "facility_kwh": one.due().total().kwh(),
                "amount": one.currency.map(|currency| Cell::Decimal(currency.show(one.total))),
                "currency": one.currency.map(Cell::text),
                "closed": one.closed.as_ref().map(|closed| closed.at),
                "by": one.closed.map(|closed| closed.by),
            }),
        }
    }
}
