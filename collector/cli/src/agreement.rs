//! `roost agreement` on a submit host, where users have a broker and no ledger.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use roost_broker::client::{self, Keep};
use roost_commands::{DEFAULT_DATA_DIR, Kind, ROUTES};
use roost_link::broker::Printout;
use roost_program::Failure;
use roost_store::Ledger;

use crate::context::Context;

/// Adds what only a broker can do.
pub fn with_keep(agreement: clap::Command) -> clap::Command {
    agreement.subcommand(Keep::augment_args(clap::Command::new("keep")))
}

/// `None` unless the command is one for this host's broker.
pub fn through_broker(matches: &ArgMatches) -> Option<Result<(), Failure>> {
    let (name, own) = matches.subcommand_matches("agreement")?.subcommand()?;
    let context = Context::from_arg_matches(matches).ok()?;
    let is_for_a_ledger = context.data_dir.is_some() || context.url() != Ok(None);
    if name == "keep" {
        return Some(Keep::from_arg_matches(own).map_err(Failure::bad_input).and_then(Keep::run));
    }
    let has_ledger = || {
        std::env::var_os("ROOST_BROKER_SOCKET").is_none()
            && Ledger::open(DEFAULT_DATA_DIR.as_ref()).is_ok()
    };
    if is_for_a_ledger || name == "import" || !client::is_listening() || has_ledger() {
        return None;
    }
    Some(client::print(Printout(words(name, own)?), context.format))
}

/// The subcommand with its own arguments, and none of the global ones.
fn words(name: &str, matches: &ArgMatches) -> Option<Vec<String>> {
    let route = ROUTES.iter().find(|route| route.command == format!("agreement {name}"))?;
    let mut words = vec![name.to_owned()];
    for parameter in route.parameters() {
        if matches.value_source(&parameter.id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let flag = parameter.name.replace('_', "-");
        words.extend(matches.get_raw(&parameter.id)?.map(|value| match value.to_string_lossy() {
            _ if parameter.kind == Kind::Switch => format!("--{flag}"),
            value if route.has_in_path(&parameter.name) => value.into_owned(),
            value => format!("--{flag}={value}"),
        }));
    }
    Some(words)
}
