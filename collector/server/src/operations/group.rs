//! `roost group`.

use crate::ledger_failure;
use roost_core::{GroupName, NodePattern};
use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Node, Store, StoreError};

use super::Context;

/// Keep groups of nodes, such as the machines of one room
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost group add machine-room 'rack*'")]
pub enum Group {
    /// Add nodes to a group, enrolled or not. The group's PUEs then apply to their past too
    #[command(after_help = "\
Example:
  roost group add library 'lib-pc*' helpdesk-1")]
    Add {
        /// It is made if it is new
        group: GroupName,
        /// Names, or globs with *, ? and […]
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        members: Vec<NodePattern>,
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
    },
    /// List each group's members, with how many enrolled nodes each matches
    #[command(after_help = "\
Example:
  roost group list")]
    List,
}

impl Group {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Add { group, members } => {
                add(context, &mut context.open_or_create()?, &group, &members)
                    .map_err(ledger_failure)
            }
            Self::Remove { group, members } => {
                let absent = context.open()?.remove_from_group(&group, &members, &context.author());
                match absent.map_err(ledger_failure)? {
                    None => Ok(()),
                    Some(absent) => Err(Failure::bad_input(format!(
                        "group {group} does not list {absent}, so nothing was removed: give \
                         members as `roost group list` shows them"
                    ))),
                }
            }
            Self::List => context.rows(list(&context.open()?).map_err(ledger_failure)?),
        }
    }
}

fn add(
    context: &Context,
    store: &mut Store,
    group: &GroupName,
    members: &[NodePattern],
) -> Result<(), StoreError> {
    store.add_to_group(group, members, &context.author())?;
    let nodes = store.nodes()?;
    let unmatched = members.iter().filter(|member| matched(member, &nodes) == 0);
    context.warn(unmatched.map(|member| format!("{member} matches no enrolled node yet")));
    Ok(())
}

fn list(store: &Store) -> Result<Table, StoreError> {
    let nodes = store.nodes()?;
    let mut table = Table::new(["group", "member", "nodes"]);
    for (group, member) in store.group_members()? {
        table.push([
            group.as_str().into(),
            member.as_str().into(),
            matched(&member, &nodes).into(),
        ]);
    }
    Ok(table)
}

fn matched(member: &NodePattern, nodes: &[Node]) -> u64 {
    nodes.iter().filter(|node| member.matches(&node.name)).count() as u64
}
