//! The `roost` command.

mod centres;
mod context;
mod credit;
mod group;
mod past;
mod power;
mod pue;
mod rates;
mod reports;
mod run;
mod selection;
mod statement;
mod tariff;
mod timezone;
mod token;
mod verify;
mod words;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use roost_program::Failure;

use crate::context::Context;

/// Tells what every job of an HTCondor pool cost in energy
#[derive(Debug, Parser)]
#[command(
    name = "roost",
    version,
    after_help = "\
Example:
  roost report --by user --period last-month --format csv"
)]
struct Arguments {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(run::Run),
    Report(reports::Report),
    Job(reports::Job),
    Idle(reports::Idle),
    Efficiency(reports::Efficiency),
    Statement(statement::Statement),
    Nodes(reports::Nodes),
    #[command(flatten)]
    Power(power::Command),
    #[command(flatten)]
    Past(past::Command),
    #[command(subcommand)]
    Token(token::Token),
    #[command(subcommand)]
    Pue(pue::PueCommand),
    #[command(subcommand)]
    Group(group::Group),
    #[command(subcommand)]
    Tariff(tariff::Tariff),
    #[command(subcommand)]
    Carbon(tariff::Carbon),
    #[command(subcommand, alias = "cost-centers")]
    CostCentres(centres::CostCentres),
    #[command(subcommand)]
    Credit(credit::Credit),
    #[command(subcommand)]
    Billing(statement::Billing),
    #[command(subcommand)]
    Timezone(timezone::Timezone),
    Changes(reports::Changes),
    Verify(verify::Verify),
}

fn main() -> ExitCode {
    let Arguments { context, command } = Arguments::parse();
    roost_program::exit_code("roost", dispatch(command, &context))
}

fn dispatch(command: Command, context: &Context) -> Result<ExitCode, Failure> {
    match command {
        Command::Run(command) => return command.run(context),
        Command::Report(command) => command.run(context)?,
        Command::Job(command) => command.run(context)?,
        Command::Idle(command) => command.run(context)?,
        Command::Efficiency(command) => command.run(context)?,
        Command::Nodes(command) => command.run(context)?,
        Command::Power(command) => command.run(context)?,
        Command::Past(command) => command.run(context)?,
        Command::Token(command) => command.run(context)?,
        Command::Pue(command) => command.run(context)?,
        Command::Group(command) => command.run(context)?,
        Command::Tariff(command) => command.run(context)?,
        Command::Carbon(command) => command.run(context)?,
        Command::Statement(command) => command.run(context)?,
        Command::CostCentres(command) => command.run(context)?,
        Command::Credit(command) => command.run(context)?,
        Command::Billing(command) => command.run(context)?,
        Command::Timezone(command) => command.run(context)?,
        Command::Changes(command) => command.run(context)?,
        Command::Verify(command) => command.run(context)?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_has_an_example_of_its_own_command() {
        let mut commands = vec![Arguments::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let name = command.get_name();
            assert!(help.starts_with("Example") && help.contains(name), "{name}");
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
