//! `roost pue`.

use std::collections::BTreeSet;

use roost_core::accounts::{PueSetting, Scope};
use roost_core::{GroupName, NodePattern};
use roost_model::{Pue, Timestamp};
use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Ledger, LedgerError};
use roost_terms::When;

use super::change::ChangeFlags;
use crate::rows::table_of;
use crate::{Context, Warning};

/// Set, list and remove the PUE of the pool, of groups and of nodes
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost pue set 1.4")]
pub enum PueCommand {
    Set(Set),
    /// List every PUE with the time for which it holds
    #[command(after_help = "\
Example:
  roost pue list")]
    List,
    /// Remove a PUE, so that the one before it, or that of a wider scope, holds
    #[command(after_help = "\
Example:
  roost pue remove --group machine-room --from 2026-11-01")]
    Remove {
        #[command(flatten)]
        scope: ScopeFlags,
        /// When it starts, if that scope has several; the beginning is 1970-01-01
        #[arg(long, value_name = "TIME")]
        from: Option<When>,
        #[command(flatten)]
        change: ChangeFlags,
    },
}

#[derive(Debug, clap::Args)]
pub struct ScopeFlags {
    /// For this node, or each of a range such as 'wn[02,10-12]', in place of the whole pool
    #[arg(long, value_name = "NAME", conflicts_with = "group")]
    node: Option<NodePattern>,
    /// For this group of nodes, in place of the whole pool
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
}

impl ScopeFlags {
    fn scopes(&self) -> Result<Vec<Scope>, Failure> {
        scopes(self.node.as_ref(), self.group.as_ref())
    }
}

/// Each node of a range has a PUE of its own.
pub(super) fn scopes(
    nodes: Option<&NodePattern>,
    group: Option<&GroupName>,
) -> Result<Vec<Scope>, Failure> {
    Ok(match nodes {
        Some(nodes) => nodes.names()?.into_iter().map(Scope::Node).collect(),
        None => vec![group.cloned().map_or(Scope::Pool, Scope::Group)],
    })
}

/// Set a PUE. A node's own outranks its group's, which outranks the pool's
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost pue set 1.25 --group machine-room --from 2026-11-01")]
pub struct Set {
    /// From 1 to 10
    #[arg(allow_negative_numbers = true)]
    value: Pue,
    #[command(flatten)]
    scope: ScopeFlags,
    /// When it starts to hold; a past time re-prices the reports [default: now; for the first
    /// PUE of that node, group or pool, the end of the closed months or else the beginning]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl PueCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set(set) => {
                let mut ledger = set.change.open_or_create(context)?;
                let zone = ledger.time_zone()?;
                let from = set.from.map(|from| from.in_zone(&zone)).transpose()?;
                let scopes = set.scope.scopes()?;
                let made = set.change.make(context, &mut ledger, |ledger, by| {
                    let known: BTreeSet<Scope> =
                        ledger.pue_settings()?.into_iter().map(|old| old.scope).collect();
                    let earliest = set.change.earliest(ledger)?;
                    let dates = scopes.iter().map(|scope| {
                        let first = Some(earliest).filter(|_| !known.contains(scope));
                        Ok((scope, ledger.set_pue(scope, set.value, from.or(first), by)?))
                    });
                    dates.collect::<Result<Vec<_>, LedgerError>>()
                })?;
                set.confirm(context, &ledger, &made.unwrap_or_default()).map_err(Failure::from)
            }
            Self::Remove { scope, from, change } => {
                let mut ledger = context.open()?;
                let zone = ledger.time_zone()?;
                let from = from.map(|from| from.in_zone(&zone)).transpose()?;
                let scopes = scope.scopes()?;
                let remove = |ledger: &mut Ledger, by: &_| {
                    scopes.iter().try_for_each(|scope| ledger.remove_pue(scope, from, by))
                };
                change.make(context, &mut ledger, remove).map(drop)
            }
            Self::List => context.rows(list(&context.open()?.pue_settings()?)),
        }
    }
}

impl Set {
    fn confirm(
        &self,
        context: &Context,
        ledger: &Ledger,
        made: &[(&Scope, Timestamp)],
    ) -> Result<(), LedgerError> {
        let (settings, stays) = (ledger.pue_settings()?, ledger.group_members()?);
        let nodes: BTreeSet<_> = ledger.nodes()?.into_iter().map(|node| node.name).collect();
        let open_from = ledger.open_from()?;
        for &(scope, from) in made {
            let since = match self.from {
                _ if from == Timestamp::MIN => "the beginning".to_owned(),
                None if from == open_from => format!("the end of the closed months ({from})"),
                None => format!("now ({from})"),
                Some(_) => from.to_string(),
            };
            let later =
                settings.partition_point(|other| (&other.scope, other.from) <= (scope, from));
            let next = settings.get(later).filter(|next| next.scope == *scope);
            let until =
                next.map(|next| format!(" until {}, when {} takes over", next.from, next.pue));
            let (pue, until) = (self.value, until.unwrap_or_default());
            context.note(format_args!("the PUE of {scope} is {pue} from {since}{until}"));
            context.warn(match scope {
                Scope::Node(name) if !nodes.contains(name) => {
                    Some(Warning::NotEnrolled(name.clone()))
                }
                Scope::Group(name) if !stays.iter().any(|stay| stay.group == *name) => {
                    Some(Warning::EmptyGroup(name.clone()))
                }
                _ => None,
            });
        }
        Ok(())
    }
}

fn list(settings: &[PueSetting]) -> Table {
    table_of! {
        for (index, PueSetting { scope, from, pue }) in settings.iter().enumerate();
        let next = settings.get(index + 1).filter(|next| next.scope == *scope);
        "scope": scope.kind(),
        "name": scope.name(),
        "pue": pue.get(),
        "from": Some(*from).filter(|&from| from != Timestamp::MIN),
        "until": next.map(|next| next.from),
    }
}
