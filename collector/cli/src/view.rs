//! Gives `--columns`, `--wide`, `--sort` and `--limit` to the commands that list things.

use clap::{Arg, ArgMatches, Args, Command};
use roost_commands::{Method, ROUTES};
use roost_program::table::View;

/// Those that list things but have no route.
const LOCAL_LISTS: [&str; 2] = ["audit", "simulate"];

/// Adds the flags to a command of `roost`, or to those under it.
pub fn with_flags(command: Command) -> Command {
    under("", command)
}

fn under(parent: &str, command: Command) -> Command {
    let line = format!("{parent}{}", command.get_name());
    if command.has_subcommands() {
        return command.mut_subcommands(|inner| under(&format!("{line} "), inner));
    }
    let is_list = ROUTES.iter().any(|route| route.method == Method::Get && route.command == line)
        || LOCAL_LISTS.iter().any(|name| line.starts_with(name));
    let flags = View::augment_args(Command::new("view"));
    // A simulation's `--limit` is one of power.
    let is_free =
        |flag: &&Arg| command.get_arguments().all(|own| own.get_long() != flag.get_long());
    let flags: Vec<Arg> =
        flags.get_arguments().filter(|_| is_list).filter(is_free).cloned().collect();
    command.args(flags)
}

/// What the command line gave of them.
pub fn asked(mut matches: &ArgMatches) -> View {
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    // A command that lacks a flag has no value for it.
    let columns = matches.try_get_many("view_columns").ok().flatten();
    View {
        columns: columns.into_iter().flatten().cloned().collect(),
        wide: matches.try_get_one("view_wide").ok().flatten() == Some(&true),
        sort: matches.try_get_one("view_sort").ok().flatten().cloned(),
        limit: matches.try_get_one("view_limit").ok().flatten().copied(),
    }
}
