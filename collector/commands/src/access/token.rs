//! `roost token`.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_link::{ApiToken, Kind};
use roost_model::Timestamp;
use roost_program::table::Table;
use roost_program::{Failure, clock, duration};

use roost_store::Ledger;
use roost_store::access::{Owner, Role, Token};
use roost_store::accounts::Author;

use crate::Context;
use crate::rows::table_of;

const JOIN_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// Above any name that HTCondor or a sign-on service gives.
pub const MAX_NAME_BYTES: usize = 256;

/// Make, list and revoke the tokens with which agents and brokers join and people call the API
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost token create --role viewer --name grafana")]
pub enum TokenCommand {
    Create(Create),
    /// List the tokens, without their secrets
    #[command(after_help = "\
Example:
  roost token list")]
    List,
    /// Make a token useless at once. Nodes that joined with it stay enrolled
    #[command(after_help = "\
Example:
  roost token revoke 3f9a01c27b54")]
    Revoke {
        /// As the list of tokens gives it
        id: String,
    },
}

/// Make a token and show it, this once. With no role it enrols any number of nodes
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost token create --expires 7d
  roost token create --role user --user ann@example.org --expires 90d")]
pub struct Create {
    /// What its holder may do through the API, or `broker` for a join token of submit hosts
    #[arg(long, value_enum)]
    role: Option<RoleName>,
    /// For the user role: HTCondor's name for the user, as reports show it. A name with no
    /// @domain is given the only one that it can have
    #[arg(long, value_name = "NAME", value_parser = name)]
    user: Option<String>,
    /// For the group role: an accounting group, which includes its subgroups
    #[arg(long, value_name = "NAME", value_parser = name)]
    group: Option<String>,
    /// For the centre role: a cost centre's code or name
    #[arg(long, value_name = "NAME", value_parser = name)]
    centre: Option<String>,
    /// Who or what holds it, for the list of tokens and the logs of changes and orders
    #[arg(long, value_name = "TEXT", value_parser = name, requires = "role")]
    name: Option<String>,
    /// How long it is good for [default: 24h for a join token; otherwise until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    expires: Option<Duration>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum RoleName {
    /// Sees and changes everything
    Admin,
    /// Sees everything but tokens, and changes nothing
    Viewer,
    /// Sees one user's jobs
    User,
    /// Sees one accounting group's jobs
    Group,
    /// Sees one cost centre's bills
    Centre,
    /// Enrols any number of brokers, and cannot call the API
    Broker,
}

fn name(text: &str) -> Result<String, String> {
    let text = text.trim();
    match (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.contains(char::is_control) {
        true => Ok(text.to_owned()),
        false => Err(format!("give 1 to {MAX_NAME_BYTES} bytes with no control character")),
    }
}

impl TokenCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Create(create) => create.run(context),
            Self::List => context.rows(list(&context.open()?.tokens()?)),
            Self::Revoke { id } => {
                let mut ledger = context.open()?;
                let tokens = ledger.tokens()?;
                // Not echoed, in case it is the token itself.
                let token = tokens.iter().find(|token| token.id().eq_ignore_ascii_case(id.trim()));
                let token = token.ok_or_else(|| {
                    Failure::Missing("no token has that id: see `roost token list`".to_owned())
                })?;
                ledger.revoke_token(token, &context.author())?;
                context.note(format_args!("revoked {token}"));
                Ok(())
            }
        }
    }
}

impl Create {
    fn run(self, context: &Context) -> Result<(), Failure> {
        if self.expires.is_some_and(|lifetime| lifetime.is_zero()) {
            return Err(Failure::bad_input("--expires must be more than zero, such as 24h"));
        }
        let is_for_brokers = matches!(self.role, Some(RoleName::Broker));
        if is_for_brokers && self.name.is_some() {
            return Err(Failure::bad_input(
                "a join token takes no --name: each broker has its own",
            ));
        }
        let role = match (self.role, self.user, self.group, self.centre) {
            (None | Some(RoleName::Broker), None, None, None) => None,
            (Some(RoleName::Admin), None, None, None) => Some(Role::Admin),
            (Some(RoleName::Viewer), None, None, None) => Some(Role::Viewer),
            (Some(RoleName::User), Some(user), None, None) => Some(Role::Own(Owner::User(user))),
            (Some(RoleName::Group), None, Some(group), None) => {
                Some(Role::Own(Owner::Group(group)))
            }
            (Some(RoleName::Centre), None, None, Some(centre)) => Some(Role::Centre(centre)),
            _ => {
                return Err(Failure::bad_input(
                    "--role user needs --user, --role group needs --group, --role centre needs \
                     --centre, and no other token takes any of them",
                ));
            }
        };
        let (mut ledger, by) = (context.open_or_create()?, context.author());
        let token = match role {
            None => {
                let kind = if is_for_brokers { Kind::Broker } else { Kind::Node };
                let expires = expiry(&by, self.expires.unwrap_or(JOIN_LIFETIME));
                super::authority::issue_token(&mut ledger, kind, expires, &by)?.to_string()
            }
            Some(role) => {
                let role = match role {
                    Role::Own(Owner::User(user)) if !user.contains('@') => {
                        let users = ledger.users_with_attempts()?;
                        let user = with_domain(&user, &users)?;
                        context.note(format_args!("the token is for {user}"));
                        Role::Own(Owner::User(user))
                    }
                    Role::Centre(centre) => Role::Centre(ledger.known_centre(&centre)?.code),
                    role => role,
                };
                create_api_token(&mut ledger, role, self.name.as_deref(), self.expires, &by)?
            }
        };
        context.value("token", &token)
    }
}

/// The one of `users` that `name` must mean: in the only domain that has the name, or else in the
/// only domain that there is. With no domain at all, the name must be one of them as it is.
fn with_domain(name: &str, users: &[String]) -> Result<String, Failure> {
    let domains = |is_wanted: &dyn Fn(&str) -> bool| -> BTreeSet<String> {
        let parts = users.iter().filter_map(|user| user.rsplit_once('@'));
        parts.filter(|(own, _)| is_wanted(own)).map(|(_, domain)| domain.to_lowercase()).collect()
    };
    let own = Some(domains(&|own| own == name)).filter(|own| !own.is_empty());
    let domains = own.unwrap_or_else(|| domains(&|_| true));
    let candidates: Vec<String> = domains.iter().map(|domain| format!("{name}@{domain}")).collect();
    match &candidates[..] {
        [only] => Ok(only.clone()),
        [] if users.iter().any(|user| user == name) => Ok(name.to_owned()),
        [] => Err(Failure::bad_input(format!(
            "the ledger has no job that gives {name}'s domain: give --user {name}@DOMAIN, with the \
             UID_DOMAIN of their submit host"
        ))),
        several => Err(Failure::bad_input(format!(
            "{name} could be {}: give --user with one domain",
            several[..several.len().min(5)].join(" or ")
        ))),
    }
}

/// A bearer token for the HTTP API. With no `lifetime` it is good until it is revoked.
pub fn create_api_token(
    ledger: &mut Ledger,
    role: Role,
    name: Option<&str>,
    lifetime: Option<Duration>,
    by: &Author,
) -> Result<String, Failure> {
    let token = ApiToken::generate();
    let record = Token {
        digest: token.digest(),
        name: name.map(str::to_owned),
        role: Some(role),
        is_for_brokers: false,
        created: by.at,
        expires: lifetime.map(|lifetime| expiry(by, lifetime)),
    };
    ledger.issue_token(&record, by)?;
    Ok(token.to_string())
}

fn expiry(by: &Author, lifetime: Duration) -> Timestamp {
    (by.at + lifetime).min(Timestamp::MAX)
}

fn list(tokens: &[Token]) -> Table {
    table_of! {
        for token in tokens;
        let role = token.role.as_ref();
        "id": token.id(),
        "name": token.name.as_deref(),
        "role": role.map_or(if token.is_for_brokers { "broker" } else { "join" }, Role::name),
        "user": role.and_then(Role::user),
        "group": role.and_then(Role::group),
        "created": token.created,
        "expires": token.expires,
        "state": if token.has_expired(clock::now()) { "expired" } else { "valid" },
        "centre": role.and_then(Role::centre),
    }
}
