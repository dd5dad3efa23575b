//! `roost cost-centres`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use roost_core::accounts::{Assignment, KnownNames, Payer};
use roost_program::Failure;
use roost_program::table::Cell;
use roost_sheets::{Column, Row, Sheet};

use super::change::ChangeFlags;
use crate::rows::table_of;
use crate::text::shortlist;
use crate::{Context, Warning};

/// How many rows a remark names.
const NAMED: usize = 20;

const COLUMNS: [Column; 6] = [
    Column::text("cost centre").free_form().aliases(&[
        "cost center",
        "cost centre code",
        "cost center code",
        "centre",
        "center",
        "cost code",
    ]),
    Column::text("user").aliases(&["user name", "login", "owner"]).optional(),
    Column::text("group").aliases(&["accounting group", "acct group", "group name"]).optional(),
    Column::date("from")
        .aliases(&["first day", "valid from", "effective from", "since", "start", "start date"])
        .optional(),
    Column::date("to").aliases(&["last day", "valid to", "through", "end", "end date"]).optional(),
    Column::date("until").aliases(&["valid until"]).optional(),
];

/// Load and list the table that gives users and accounting groups to cost centres
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost cost-centres load centres.csv")]
pub enum CostCentres {
    /// Replace the table. Closed months keep the rows that they had
    #[command(after_help = "\
Example:
  roost cost-centres load centres.csv

  user,group,cost centre,from,to
  ann,,Physics,,2026-11-15
  ann,,Chemistry,2026-11-16,
  ,group_bio,Biology,,")]
    Load {
        /// A table with `cost centre`, `user` or `group`, and optionally the first and last day as
        /// `from` and `to`
        file: PathBuf,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// List the table, in a form that loads again
    #[command(after_help = "\
Example:
  roost cost-centres list --format csv > centres.csv")]
    List,
}

impl CostCentres {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Load { file, change } => load(context, &file, &change),
            Self::List => context.rows(table_of! {
                for row in context.open()?.cost_centres()?;
                "user": row.user,
                "group": row.group,
                "cost_centre": Cell::text(row.payer),
                "from": row.first_day.map(Cell::text),
                "to": row.last_day.map(Cell::text),
            }),
        }
    }
}

fn load(context: &Context, file: &Path, change: &ChangeFlags) -> Result<(), Failure> {
    let mut ledger = change.open_or_create(context)?;
    let (lines, table) = read(context, file)?;
    let kept = change.make(context, &mut ledger, |ledger, by| {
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

/// The rows, with the line of each.
fn read(context: &Context, file: &Path) -> Result<(Vec<String>, Vec<Assignment>), Failure> {
    let sheet = Sheet::read(file, &COLUMNS)?;
    sheet.notes.iter().for_each(|note| context.note(note));
    let (mut spellings, mut seen) = (BTreeMap::<String, Payer>::new(), BTreeMap::new());
    let (mut lines, mut table) = (Vec::new(), Vec::new());
    for row in &sheet.rows {
        let mut new = assignment(row)?;
        new.payer =
            spellings.entry(new.payer.to_string().to_lowercase()).or_insert(new.payer).clone();
        match seen.entry((new.subject(), new.first_day)) {
            Entry::Vacant(place) => {
                place.insert((row.line, new.payer.clone(), new.last_day));
                lines.push(row.line.to_string());
                table.push(new);
            }
            Entry::Occupied(earlier) => {
                let (line, payer, last_day) = earlier.get();
                if (payer, last_day) != (&new.payer, &new.last_day) {
                    return Err(row.refuse(format_args!(
                        "line {line} says otherwise of the same user or group from the same day; \
                         keep one of the two, or give them different `from` dates"
                    )));
                }
            }
        }
    }
    Ok((lines, table))
}

fn assignment(row: &Row) -> Result<Assignment, Failure> {
    // Roost's own CSV guards text that looks like a formula with an apostrophe.
    let text = |column| {
        let text = row.text(column)?;
        let guarded = text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
        Some(guarded.unwrap_or(&text).to_owned())
    };
    let (user, group) = (text("user"), text("group"));
    if user.is_none() && group.is_none() {
        return Err(row.refuse("the row has neither a `user` nor a `group`; give one of them"));
    }
    if let Some(name) = user.iter().chain(&group).find(|name| name.contains([',', ';', '*', '\n']))
    {
        let name = name.escape_debug();
        return Err(row.refuse(format_args!("`{name}` is not one name; give a row to each")));
    }
    if row.date("to").and(row.date("until")).is_some() {
        return Err(row.refuse("the row has both `to` and `until`; keep one of them"));
    }
    let first_day = row.date("from");
    let last_day = row.date("to").or_else(|| row.date("until")?.yesterday().ok());
    if first_day.zip(last_day).is_some_and(|(first, last)| last < first) {
        return Err(row.refuse("it ends before it starts"));
    }
    let payer =
        text("cost centre").unwrap_or_default().parse().map_err(|error| row.refuse(error))?;
    Ok(Assignment { user, group, first_day, last_day, payer })
}
