//! `roost relationship`.

use roost_core::NodePattern;
use roost_model::InvalidValue;
use roost_program::Failure;
use roost_program::table::{Cell, Table};
use roost_store::agreements::RelationshipVersion;
use roost_terms::agreement::{Priority, Relationship, Subject};

use crate::Context;
use crate::rows::table_of;

/// Say which users may use which priorities
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost relationship set urgent --group oncall --priorities low,normal,high")]
pub enum RelationshipCommand {
    /// Make a relationship, or a new version of one. A user's outranks a group's, and a group's
    /// outranks everyone's
    #[command(after_help = "\
Examples:
  roost relationship set ann --user ann --priorities low,normal,high,highest
  roost relationship set students --group students --host 'lab-*' --priorities low")]
    Set {
        /// Any short name
        #[arg(value_parser = name)]
        name: String,
        /// For this user, with or without @domain [default: everyone]
        #[arg(long, value_name = "NAME", value_parser = account, conflicts_with = "group")]
        user: Option<String>,
        /// For this Unix group of the submit host
        #[arg(long, value_name = "NAME", value_parser = account)]
        group: Option<String>,
        /// On the submit hosts whose broker has this name
        #[arg(long, value_name = "HOST-OR-GLOB", default_value = "*")]
        host: NodePattern,
        /// Any of low, normal, high and highest; or none, to refuse every submission
        #[arg(long, value_name = "LIST", value_parser = priorities)]
        priorities: Priorities,
        /// For a submission that names none, and for adopted jobs [default: normal, or else the
        /// lowest]
        #[arg(long, value_name = "PRIORITY")]
        default: Option<Priority>,
    },
    /// List the relationships. A user who has none may use low and normal
    #[command(after_help = "\
Example:
  roost relationship list --history")]
    List {
        /// Also show earlier versions, and those that were removed
        #[arg(long)]
        history: bool,
    },
    /// Remove a relationship. Submissions that were made under it keep their terms
    #[command(after_help = "\
Example:
  roost relationship remove urgent")]
    Remove {
        /// As the list shows it
        #[arg(value_parser = name)]
        name: String,
    },
}

/// In rising order.
#[derive(Debug, Clone)]
pub struct Priorities(Vec<Priority>);

fn priorities(text: &str) -> Result<Priorities, InvalidValue> {
    let words = text.split(',').filter(|_| !text.trim().eq_ignore_ascii_case("none"));
    let given: Vec<Priority> = words.map(str::parse).collect::<Result<_, _>>()?;
    Ok(Priorities(Priority::ALL.iter().copied().filter(|one| given.contains(one)).collect()))
}

fn name(text: &str) -> Result<String, InvalidValue> {
    let named = text.trim().parse::<roost_model::NodeName>();
    named.map(String::from).map_err(|error| InvalidValue { what: "a name", ..error })
}

/// A glob or a list would match nobody, and so neither grant nor withhold what was meant.
fn account(text: &str) -> Result<String, InvalidValue> {
    if text.contains(['*', '?', ',']) {
        let fix = "give one name and no glob; with neither --user nor --group, it is for everyone";
        return Err(InvalidValue::new("a user or group", text, fix));
    }
    name(text)
}

impl RelationshipCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Set { name, user, group, host, priorities: Priorities(priorities), default } => {
                if let Some(default) = default.filter(|default| !priorities.contains(default)) {
                    let cause = format!("the default, {default}, must be one of --priorities");
                    return Err(Failure::bad_input(cause));
                }
                let normal = Some(Priority::Normal).filter(|normal| priorities.contains(normal));
                let default = default.or(normal).or(priorities.first().copied());
                let subject = user.map(Subject::User).or(group.map(Subject::Group));
                let new = Relationship {
                    name: name.clone(),
                    version: 0,
                    subject: subject.unwrap_or(Subject::Everyone),
                    hosts: host.to_string(),
                    priorities,
                    default: default.unwrap_or(Priority::Low),
                };
                let mut ledger = context.open_or_create()?;
                let book = ledger.edit_agreements()?;
                let version = book.set_relationship(new, &context.author())?;
                book.commit()?;
                context.note(format_args!("relationship {name} is at version {version}"));
                Ok(())
            }
            Self::List { history } => {
                let ledger = context.open()?;
                let mut all = ledger.read_agreements()?.relationship_versions()?;
                all.retain(|one| history || one.is_latest && one.terms.is_some());
                context.rows(list(all))
            }
            Self::Remove { name } => {
                let mut ledger = context.open()?;
                let book = ledger.edit_agreements()?;
                book.remove_relationship(&name, &context.author())?;
                Ok(book.commit()?)
            }
        }
    }
}

fn list(versions: Vec<RelationshipVersion>) -> Table {
    let priorities = |terms: &Relationship| {
        let names: Vec<&str> = terms.priorities.iter().map(|one| one.name()).collect();
        if names.is_empty() { "none".to_owned() } else { names.join(",") }
    };
    table_of! {
        for RelationshipVersion { name, version, by, terms, .. } in versions;
        let usable = terms.as_ref().filter(|terms| !terms.priorities.is_empty());
        "name": name,
        "version": u64::from(version),
        "for": terms.as_ref().map(|terms| Cell::text(&terms.subject)),
        "hosts": terms.as_ref().map(|terms| terms.hosts.as_str()),
        "priorities": terms.as_ref().map_or("removed".to_owned(), priorities),
        "default": usable.map(|terms| terms.default.name()),
        "since": by.at,
        "by": by.name,
    }
}
