//! `roost group`.

use roost_core::{GroupName, Membership, NodePattern};
use roost_model::Timestamp;
use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Ledger, LedgerError, Node};
use roost_terms::When;

use super::change::ChangeFlags;
use crate::rows::table_of;
use crate::{Context, Warning};

/// Keep groups of nodes, such as the machines of one room
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost group add machine-room 'rack*'")]
pub enum Group {
    /// Add nodes to a group, enrolled or not. Its PUEs apply to them while they are in it
    #[command(after_help = "\
Example:
  roost group add library 'lib-pc*' helpdesk-1")]
    Add {
        /// It is made if it is new
        group: GroupName,
        /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        members: Vec<NodePattern>,
        #[command(flatten)]
        flags: MoveFlags,
    },
    /// Remove names or globs from a group
    #[command(after_help = "\
Example:
  roost group remove library helpdesk-1")]
    Remove {
        /// The group's name
        group: GroupName,
        /// As they were added
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        members: Vec<NodePattern>,
        #[command(flatten)]
        flags: MoveFlags,
    },
    /// List each group's members with their dates, and how many enrolled nodes each matches
    #[command(after_help = "\
Example:
  roost group list")]
    List,
}

#[derive(Debug, clap::Args)]
pub struct MoveFlags {
    /// When they moved; the beginning is 1970-01-01 [default: now, or the beginning while the
    /// group has no PUE]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl MoveFlags {
    fn date(&self, ledger: &Ledger) -> Result<Option<Timestamp>, Failure> {
        let zone = ledger.time_zone()?;
        Ok(self.from.map(|from| from.in_zone(&zone)).transpose()?)
    }

    fn confirm(&self, context: &Context, made: Option<Timestamp>) {
        if self.from.is_none() && made.is_some_and(|from| from != Timestamp::MIN) {
            context.note("it holds from now; --from gives an earlier date");
        }
    }
}

impl Group {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Add { group, members, flags } => {
                let mut ledger = flags.change.open_or_create(context)?;
                let from = flags.date(&ledger)?;
                let add =
                    |ledger: &mut Ledger, by: &_| ledger.add_to_group(&group, &members, from, by);
                flags.confirm(context, flags.change.make(context, &mut ledger, add)?);
                let nodes = ledger.nodes()?;
                let unmatched = members.iter().filter(|member| matched(member, &nodes) == 0);
                context.warn(unmatched.map(|member| Warning::UnmatchedMember(member.to_string())));
                Ok(())
            }
            Self::Remove { group, members, flags } => {
                let mut ledger = context.open()?;
                let from = flags.date(&ledger)?;
                let remove = |ledger: &mut Ledger, by: &_| {
                    ledger.remove_from_group(&group, &members, from, by)
                };
                flags.confirm(context, flags.change.make(context, &mut ledger, remove)?);
                Ok(())
            }
            Self::List => context.rows(list(&context.open()?)?),
        }
    }
}

fn list(ledger: &Ledger) -> Result<Table, LedgerError> {
    let nodes = ledger.nodes()?;
    Ok(table_of! {
        for Membership { group, member, period } in ledger.group_members()?;
        "group": group.as_str(),
        "member": member.as_str(),
        "nodes": matched(&member, &nodes),
        "from": Some(period.since).filter(|&since| since != Timestamp::MIN),
        "until": Some(period.until).filter(|&until| until != Timestamp::MAX),
    })
}

fn matched(member: &NodePattern, nodes: &[Node]) -> u64 {
    nodes.iter().filter(|node| member.matches(&node.name)).count() as u64
}
