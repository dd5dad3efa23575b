//! `roost cost-centres`.

mod list;
mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use roost_core::accounts::{Assignment, KnownNames, Payer, Shares};
use roost_program::Failure;
use roost_program::table::Cell;
use roost_store::Ledger;

use super::change::ChangeFlags;
use crate::rows::table_of;
use crate::text::shortlist;
use crate::{Context, Warning};

/// How many rows a remark names.
const NAMED: usize = 20;

/// Load and list the table that gives users and accounting groups to cost centres
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost cost-centres load centres.csv")]
pub enum CostCentres {
    /// Replace the table. Closed months keep the rows that they had
    #[command(after_help = "\
Examples:
  roost cost-centres load centres.csv

  user,group,cost centre,share,from,to
  ann,,Physics,,,2026-11-15
  ann,,Chemistry,60%,2026-11-16,
  ann,,Biology,40%,2026-11-16,
  ,group_bio,Biology,,,

  roost cost-centres load finance.xlsx --centres

  code,name,mail
  4100,Physics,physics-office@example.org")]
    Load {
        /// A table with `cost centre`, `user` or `group`, and optionally a `share` and the first
        /// and last day as `from` and `to`
        file: PathBuf,
        /// The file lists the centres themselves, with `code`, `name` and `mail`. It replaces that
        /// list, and leaves the table
        #[arg(long)]
        centres: bool,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// List the table, in a form that loads again
    #[command(after_help = "\
Example:
  roost cost-centres list --format csv > centres.csv")]
    List {
        /// List the centres' codes, names and addresses instead
        #[arg(long)]
        centres: bool,
    },
}

impl CostCentres {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Load { file, centres: false, change } => load(context, &file, &change),
            Self::Load { file, centres: true, change } => load_list(context, &file, &change),
            Self::List { centres: true } => context.rows(table_of! {
                for centre in context.open()?.centre_directory()?.centres();
                "code": &*centre.code,
                "name": centre.name.as_deref(),
                "mail": Some(centre.mail.join("; ")).filter(|mail| !mail.is_empty()),
            }),
            Self::List { centres: false } => {
                let table = context.open()?.cost_centres()?;
                let rows =
                    table.iter().flat_map(|row| row.payers.iter().map(move |one| (row, one)));
                context.rows(table_of! {
                    for (row, (payer, share)) in rows;
                    "user": row.user.as_deref(),
                    "group": row.group.as_deref(),
                    "cost_centre": Cell::text(payer),
                    "from": row.first_day.map(Cell::text),
                    "to": row.last_day.map(Cell::text),
                    "share": Cell::Decimal(Shares::percent(share).to_string()),
                })
            }
        }
    }
}

fn load_list(context: &Context, file: &Path, change: &ChangeFlags) -> Result<(), Failure> {
    let (mut ledger, centres) = (change.open_or_create(context)?, list::read(context, file)?);
    let set = |ledger: &mut Ledger, by: &_| {
        ledger.set_centre_directory(&centres, !change.adjusts_closed(), by)
    };
    if change.make(context, &mut ledger, set)?.is_some() {
        context.note(format_args!("centres in the list: {}", centres.len()));
        note_unlisted(context, &ledger)?;
    }
    Ok(())
}

/// Names the centres of the table that a list of centres lacks, and that so get no mail.
fn note_unlisted(context: &Context, ledger: &Ledger) -> Result<(), Failure> {
    let (directory, table) = (ledger.centre_directory()?, ledger.cost_centres()?);
    let current = table.iter().filter(|row| row.last_day.is_none());
    let payers: BTreeSet<&Payer> =
        current.flat_map(|row| row.payers.iter()).map(|one| one.0).collect();
    let unlisted = payers
        .into_iter()
        .filter(|payer| matches!(payer, Payer::Centre(name) if directory.find(name).is_none()));
    if let Some(names) = shortlist(unlisted, NAMED).filter(|_| !directory.centres().is_empty()) {
        context.note(format_args!("in the table, and not in the list of centres: {names}"));
    }
    Ok(())
}

fn load(context: &Context, file: &Path, change: &ChangeFlags) -> Result<(), Failure> {
    let mut ledger = change.open_or_create(context)?;
    let table::Loaded { rows, centres } = table::read(context, file, &ledger.centre_directory()?)?;
    let (lines, table): (Vec<usize>, Vec<Assignment>) = rows.into_iter().unzip();
    let kept = change.make(context, &mut ledger, |ledger, by| {
        ledger.set_centre_directory(&centres, !change.adjusts_closed(), by)?;
        ledger.set_cost_centres(&table, !change.adjusts_closed(), by)
    })?;
    if let Some(kept) = kept {
        context.note(format_args!("rows in the table of cost centres: {}", kept.len()));
        if kept != table {
            context.note(
                "where it differs from the last table, it holds from the end of the closed months: \
                 see `roost cost-centres list`, or add --adjust-closed",
            );
        }
        note_unlisted(context, &ledger)?;
    }
    let known = ledger.known_names()?;
    let unknown = lines.iter().zip(&table);
    let unknown = unknown
        .filter_map(|(line, row)| Some(format!("{} (line {line})", unknown_owner(row, &known)?)));
    context.warn(shortlist(unknown, NAMED).map(Warning::NoSuchOwner));
    Ok(())
}

/// The user or group of `row` that has run no job, as after a slip in its spelling.
fn unknown_owner(row: &Assignment, known: &KnownNames) -> Option<String> {
    let user = row.user.as_ref().filter(|user| !known.has_user(user)).map(|name| ("user", name));
    let group = row.group.as_ref().filter(|group| !known.has_group(group));
    let (kind, name) = user.or(group.map(|name| ("group", name)))?;
    Some(format!("{kind} `{}`", name.escape_debug()))
}
