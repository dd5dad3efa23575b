//! The `roost` command.
//!
//! Most commands are an [`Operation`], run on `--data-dir` or sent by `remote` to `--url`: add one
//! in `collector/commands`. [`Command`] adds those that work only on this machine.

mod broker;
mod context;
mod demo;
mod help;
mod manuals;
mod remote;
mod run;
mod simulate;
mod view;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use roost_commands::Operation;
use roost_program::Failure;

use crate::context::Context;

/// Tells what every job of an HTCondor pool cost in energy
#[derive(Debug, Parser)]
#[command(
    name = "roost",
    version,
    max_term_width = roost_program::table::WIDTH,
    after_help = "\
Example:
  roost report --by user --period last-month --format csv"
)]
#[command(mut_subcommand("agreement", broker::with_keep))]
#[command(mut_subcommands(view::with_flags))]
struct Arguments {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(run::Run),
    Demo(demo::Demo),
    Submit(roost_broker::client::Submit),
    Quote(roost_broker::client::Quote),
    Migrate(roost_commands::ledger::Migrate),
    #[command(subcommand)]
    Simulate(simulate::Simulate),
    Workload(simulate::Workload),
    #[command(hide = true)]
    WriteManuals(manuals::WriteManuals),
    #[command(flatten)]
    Operation(Box<Operation>),
}

/// The command line of each of Roost's programs.
fn programs() -> [clap::Command; 4] {
    let agent = roost_worker::cli::Args::command();
    [Arguments::command(), agent, roost_broker::command(), roost_server::command()]
}

fn main() -> ExitCode {
    let matches = help::matches(Arguments::command(), std::env::args_os());
    roost_program::progress::show();
    if let Some(done) = broker::through_broker(&matches) {
        return roost_program::exit_code("roost", done.map(|()| ExitCode::SUCCESS));
    }
    let mut arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    arguments.context.view = view::asked(&matches);
    roost_program::exit_code("roost", dispatch(arguments, &matches))
}

fn dispatch(arguments: Arguments, matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let Arguments { context, command } = arguments;
    match (context.url()?, command) {
        (Some(url), _) => remote::run(url, &context, matches)?,
        (None, Command::Run(command)) => return command.run(&context),
        (None, Command::Demo(command)) => command.run()?,
        (None, Command::Submit(command)) => return command.run(context.format),
        (None, Command::Quote(command)) => return command.run(context.format),
        (None, Command::Migrate(command)) => command.run(&context.local())?,
        (None, Command::Simulate(command)) => command.run(&context)?,
        (None, Command::Workload(command)) => command.run(&context)?,
        (None, Command::WriteManuals(command)) => command.run(&programs())?,
        (None, Command::Operation(operation)) => operation.run(&context.local())?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use roost_commands::ROUTES;

    use super::*;

    #[test]
    fn every_operation_has_a_route_but_the_audit_of_files() {
        let all = Operation::augment_subcommands(clap::Command::new("roost"));
        let lines = all.get_subcommands().flat_map(|command| {
            let name = command.get_name();
            let inner = command.get_subcommands().map(move |c| format!("{name} {}", c.get_name()));
            inner.chain((!command.has_subcommands()).then(|| name.to_owned()))
        });
        let unserved = lines.filter(|line| ROUTES.iter().all(|route| route.command != line));
        assert_eq!(unserved.collect::<Vec<_>>(), ["audit", "backup", "restore"]);
    }

    /// What can be typed after `command`, such as `pue set`.
    fn lines_under(command: &clap::Command) -> Vec<String> {
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        let lines = shown.flat_map(|inner| match (inner.get_name(), lines_under(inner)) {
            (name, rest) if rest.is_empty() => vec![name.to_owned()],
            (name, rest) => rest.iter().map(|rest| format!("{name} {rest}")).collect(),
        });
        lines.collect()
    }

    #[test]
    fn the_reference_lists_exactly_the_commands_of_each_program() {
        let reference = include_str!("../../../docs/reference/commands.md");
        for program in programs() {
            let heading = format!("{}\n", program.get_name());
            let section = reference.split("\n## ").find(|text| text.starts_with(&heading)).unwrap();
            let first_cells = section.lines().filter_map(|row| row.split('|').nth(1));
            let mut listed: Vec<_> =
                first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
            let mut offered = lines_under(&program);
            listed.sort_unstable();
            offered.sort();
            assert_eq!(listed, offered);
        }
    }

    #[test]
    fn every_help_has_an_example_of_its_own_command() {
        let mut commands = programs().to_vec();
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(help.starts_with("Example") && help.contains(name), "{name}");
            commands.extend(command.get_subcommands().filter(|c| !c.is_hide_set()).cloned());
        }
    }
}
