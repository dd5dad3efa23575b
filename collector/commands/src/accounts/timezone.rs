//! `roost timezone`.

use roost_program::Failure;
use roost_program::table::Table;
use roost_store::Ledger;

use super::change::ChangeFlags;
use crate::Context;

/// Set and show the site's time zone, by which days, months and tariffs' hours are told
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost timezone set Europe/London")]
pub enum Timezone {
    /// Set the time zone, for the past too. Closed months keep their edges
    #[command(after_help = "\
Example:
  roost timezone set America/Chicago")]
    Set {
        /// An IANA name, as `timedatectl list-timezones` gives them
        zone: String,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Show the time zone, which is UTC until it is set
    #[command(after_help = "\
Example:
  roost timezone show")]
    Show,
}

impl Timezone {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { zone, change } => {
                let ledger = &mut change.open_or_create(context)?;
                let set = |ledger: &mut Ledger, by: &_| ledger.set_time_zone(zone.trim(), by);
                if let Some(set) = change.make(context, ledger, set)? {
                    let name = set.iana_name().unwrap_or(&zone);
                    context.note(format_args!("the time zone is {name}"));
                }
                Ok(())
            }
            Self::Show => {
                let zone = context.open()?.time_zone()?;
                let mut table = Table::new(["timezone"]);
                table.push([zone.iana_name().into()]);
                context.rows(table)
            }
        }
    }
}
