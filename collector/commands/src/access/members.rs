//! `roost node` and `roost broker`: who is enrolled.

use std::time::Duration;

use roost_core::NodePattern;
use roost_link::{CERTIFICATE_LIFETIME, Fingerprint, Validity};
use roost_model::{NodeName, Timestamp};
use roost_program::table::{Cell, Table};
use roost_program::{Failure, clock, duration};
use roost_store::access::Member;
use roost_store::{Ledger, LedgerError};

use crate::{Context, Warning};

/// A name that is open for longer is one that somebody forgot.
const MAX_ALLOWANCE: Duration = Duration::from_secs(90 * 86_400);

/// See how nodes are enrolled, and revoke, retire, rename or re-enrol them
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost node allow 'lib-pc*' --expires 3d")]
pub enum NodeCommand {
    /// List every node that was ever enrolled, with its key and certificate
    #[command(after_help = "\
Example:
  roost node list")]
    List,
    /// Let reinstalled machines join under their old names, once each, and keep their history
    #[command(after_help = "\
Example:
  roost node allow 'lib-pc*' --expires 3d")]
    Allow {
        /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        nodes: Vec<NodePattern>,
        /// How long they have to join; 0s takes the permission back
        #[arg(long, value_name = "DURATION", value_parser = duration::parse, default_value = "24h")]
        expires: Duration,
    },
    /// Disconnect nodes at once, and never let their keys in again
    #[command(after_help = "\
Example:
  roost node revoke lib-pc07")]
    Revoke {
        /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        nodes: Vec<NodePattern>,
    },
    /// Revoke nodes that are gone for good, and leave them only in the reports of the past
    #[command(after_help = "\
Example:
  roost node retire 'rack3-*'")]
    Retire {
        /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
        #[arg(value_name = "NODE-OR-GLOB", required = true)]
        nodes: Vec<NodePattern>,
    },
    /// Give a node a new name, with its history and its own PUEs
    #[command(after_help = "\
Example:
  roost node rename lib-pc07 helpdesk-2")]
    Rename {
        /// Its present name
        node: NodeName,
        /// A name that no node has
        new_name: NodeName,
    },
}

/// List and revoke the submit hosts' brokers
#[derive(Debug, clap::Subcommand)]
#[command(after_help = "\
Example:
  roost broker list")]
pub enum BrokerCommand {
    /// List the enrolled brokers, with their keys and certificates
    #[command(after_help = "\
Example:
  roost broker list")]
    List,
    /// Disconnect brokers at once, never let their keys in again, and free their names
    #[command(after_help = "\
Example:
  roost broker revoke submit1.example.org")]
    Revoke {
        /// Names, globs such as 'lab-*', or ranges such as 'wn[02,10-12]'
        #[arg(value_name = "BROKER-OR-GLOB", required = true)]
        brokers: Vec<NodePattern>,
    },
}

impl NodeCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if let Self::Allow { expires, .. } = self
            && expires > MAX_ALLOWANCE
        {
            return Err(Failure::bad_input("--expires must be at most 90d"));
        }
        let table = self.carry_out(context, &mut context.open()?)?;
        context.rows(table)
    }

    /// Gives the nodes that it was about, as they then are.
    fn carry_out(self, context: &Context, ledger: &mut Ledger) -> Result<Table, LedgerError> {
        let by = context.author();
        let named = match self {
            Self::List => None,
            Self::Allow { nodes, expires } => {
                Some(ledger.allow_reenrolment(&nodes, by.at + expires, &by)?)
            }
            Self::Revoke { nodes } => {
                let revoked = ledger.revoke_nodes(&nodes, &by)?;
                warn_of_tokens(context, ledger, false)?;
                Some(revoked)
            }
            Self::Retire { nodes } => Some(ledger.retire_nodes(&nodes, &by)?),
            Self::Rename { node, new_name } => {
                ledger.rename_node(&node, &new_name, &by)?;
                Some(vec![new_name])
            }
        };
        let mut table = Table::new([
            "node",
            "state",
            "key",
            "enrolled",
            "certificate_expires",
            "allowed_until",
        ]);
        for node in ledger.enrolled_nodes()? {
            if named.as_ref().is_none_or(|names| names.binary_search(&node.name).is_ok()) {
                let allowed = node.reenrol_until.filter(|&until| until > by.at);
                let [name, state, key, enrolled, expires] = cells(&node, by.at);
                table.push([name, state, key, enrolled, expires, allowed.into()]);
            }
        }
        Ok(table)
    }
}

impl BrokerCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let mut ledger = context.open()?;
        match self {
            Self::List => {
                let mut table =
                    Table::new(["broker", "state", "key", "enrolled", "certificate_expires"]);
                for broker in ledger.enrolled_brokers()? {
                    table.push(cells(&broker, clock::now()));
                }
                context.rows(table)
            }
            Self::Revoke { brokers } => {
                for name in ledger.revoke_brokers(&brokers, &context.author())? {
                    context.note(format_args!("revoked broker {name}"));
                }
                warn_of_tokens(context, &ledger, true).map_err(Failure::from)
            }
        }
    }
}

fn cells(member: &Member, now: Timestamp) -> [Cell; 5] {
    let expires = member.certified + CERTIFICATE_LIFETIME;
    let state = match member {
        Member { retired: Some(_), .. } => "retired",
        Member { is_revoked: true, .. } => "revoked",
        _ if Validity::of(expires, now) == Validity::Lapsed => "lapsed",
        _ => "enrolled",
    };
    [
        member.name.as_str().into(),
        state.into(),
        Cell::text(format_args!("{:.16}", Fingerprint(member.fingerprint).to_string())),
        member.enrolled.into(),
        (!member.is_revoked).then_some(expires).into(),
    ]
}

/// Whoever has a machine may have the token with which it joined.
fn warn_of_tokens(
    context: &Context,
    ledger: &Ledger,
    for_brokers: bool,
) -> Result<(), LedgerError> {
    let mut tokens = ledger.tokens()?;
    tokens.retain(|token| token.role.is_none() && token.is_for_brokers == for_brokers);
    let valid = tokens.iter().filter(|token| !token.has_expired(clock::now()));
    context.warn(valid.map(|token| Warning::JoinTokenValid(token.id())));
    Ok(())
}
