//! The commands that go through the broker on a submit host, where users have no ledger.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches, ValueEnum};
use roost_broker::client::{self, Keep};
use roost_commands::{Brokered, DEFAULT_DATA_DIR};
use roost_link::broker::Command;
use roost_program::Failure;
use roost_program::table::View;
use roost_store::Ledger;

use crate::context::Context;
use crate::{remote, view};

/// Adds what only a broker can do.
pub fn with_keep(agreement: clap::Command) -> clap::Command {
    agreement.subcommand(Keep::augment_args(clap::Command::new("keep")))
}

/// `None` unless the command is one for this host's broker.
pub fn through_broker(matches: &ArgMatches) -> Option<Result<(), Failure>> {
    let (name, own) = remote::command(matches);
    if name == "agreement keep" {
        return Some(Keep::from_arg_matches(own).map_err(Failure::bad_input).and_then(Keep::run));
    }
    let (route, context) = (Brokered::route(&name)?, Context::from_arg_matches(matches).ok()?);
    let is_for_a_ledger = context.data_dir.is_some() || context.url() != Ok(None);
    let has_ledger = || {
        std::env::var_os("ROOST_BROKER_SOCKET").is_none()
            && Ledger::open(DEFAULT_DATA_DIR.as_ref()).is_ok()
    };
    if is_for_a_ledger || !client::is_installed() || has_ledger() {
        return None;
    }
    let given = route.parameters().into_iter().filter_map(|parameter| {
        let is_given = own.value_source(&parameter.id) == Some(ValueSource::CommandLine);
        let values = own.get_raw(&parameter.id).filter(|_| is_given)?;
        Some((parameter.name, values.map(|value| value.to_string_lossy().into_owned()).collect()))
    });
    let format = context.format.to_possible_value()?.get_name().to_owned();
    let (arguments, View { columns, wide, sort, limit }) = (given.collect(), view::asked(matches));
    Some(client::run(Command { name, arguments, format, columns, wide, sort, limit }))
}
