//! `roost pue`.

use crate::ledger_failure;
use roost_core::{GroupName, PueSetting, Scope, When};
use roost_model::{NodeName, Pue, Timestamp};
use roost_program::Failure;
use roost_program::table::Table;
use roost_store::{Store, StoreError};

use super::Context;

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
    },
}

#[derive(Debug, clap::Args)]
pub struct ScopeFlags {
    /// For this node, in place of the whole pool
    #[arg(long, value_name = "NAME", conflicts_with = "group")]
    node: Option<NodeName>,
    /// For this group of nodes, in place of the whole pool
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
}

impl ScopeFlags {
    fn scope(self) -> Scope {
        (self.node.map(Scope::Node).or(self.group.map(Scope::Group))).unwrap_or(Scope::Pool)
    }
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
    /// When it starts to hold; a past time re-prices the reports [default: now, or the beginning
    /// for the first PUE of that node, group or pool]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
}

impl PueCommand {
    pub fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set(set) => {
                let mut store = context.open_or_create()?;
                let zone = store.time_zone().map_err(ledger_failure)?;
                let from = set.from.map(|from| from.in_zone(&zone)).transpose()?;
                set.apply(context, &mut store, from).map_err(ledger_failure)
            }
            Self::Remove { scope, from } => {
                let mut store = context.open()?;
                let zone = store.time_zone().map_err(ledger_failure)?;
                let from = from.map(|from| from.in_zone(&zone)).transpose()?;
                store.remove_pue(&scope.scope(), from, &context.author()).map_err(ledger_failure)
            }
            Self::List => {
                context.rows(list(&context.open()?.pue_settings().map_err(ledger_failure)?))
            }
        }
    }
}

impl Set {
    fn apply(
        self,
        context: &Context,
        store: &mut Store,
        from: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let scope = self.scope.scope();
        let from = store.set_pue(&scope, self.value, from, &context.author())?;
        let since = match (from, self.from) {
            (Timestamp::MIN, _) => "the beginning".to_owned(),
            (now, None) => format!("now ({now})"),
            (from, Some(_)) => from.to_string(),
        };
        let settings = store.pue_settings()?;
        let next = settings.iter().find(|other| other.scope == scope && other.from > from);
        let until = next.map(|next| format!(" until {}, when {} takes over", next.from, next.pue));
        context.note(format_args!(
            "the PUE of {scope} is {} from {since}{}",
            self.value,
            until.unwrap_or_default()
        ));
        context.warn(match &scope {
            Scope::Node(name) if !store.nodes()?.iter().any(|node| node.name == *name) => {
                Some(format!("no node named {name} is enrolled yet"))
            }
            Scope::Group(name)
                if !store.group_members()?.iter().any(|(group, _)| group == name) =>
            {
                Some(format!("group {name} has no members yet: see `roost group add`"))
            }
            _ => None,
        });
        Ok(())
    }
}

fn list(settings: &[PueSetting]) -> Table {
    let mut table = Table::new(["scope", "name", "pue", "from", "until"]);
    for (index, PueSetting { scope, from, pue }) in settings.iter().enumerate() {
        let next = settings.get(index + 1).filter(|next| next.scope == *scope);
        table.push([
            scope.kind().into(),
            scope.name().into(),
            pue.get().into(),
            Some(*from).filter(|&from| from != Timestamp::MIN).into(),
            next.map(|next| next.from).into(),
        ]);
    }
    table
}
