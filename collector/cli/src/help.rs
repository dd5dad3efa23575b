//! Reads the command line, and lists the commands of `roost --help` under headings, by task.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use clap::builder::StyledStr;
use clap::{ArgMatches, Command};
use roost_commands::DEFAULT_DATA_DIR;
use roost_program::table::hanging;
use roost_store::Ledger;

/// Each heading, with the commands under it. A test fails for a command that is under none.
const TASKS: [(&str, &str); 8] = [
    ("Try it, with nothing installed", "run audit demo simulate workload"),
    ("See the pool", "status nodes why history power idle efficiency hs23 doctor"),
    ("Add up energy and cost", "report job budget monthly-mail import"),
    ("Bill", "statement cost-centres billing credit tariff carbon pue timezone apply changes"),
    ("Save energy", "sleep wake maintenance limit curve savings"),
    ("Submit jobs", "submit quote agreement deadlines relationship"),
    ("Enrol machines and people", "token node broker group whoami certificate"),
    ("Look after the ledger", "backup restore verify migrate collectors"),
];

/// With no command, it is `status` where there is a pool to ask about, and otherwise the help.
pub fn matches(roost: Command, words: impl Iterator<Item = OsString>) -> ArgMatches {
    let mut words = roost_broker::client::arguments(&roost, words);
    let mut roost = by_task(roost).subcommand_required(false).arg_required_else_help(false);
    let matches = roost.try_get_matches_from_mut(&words).unwrap_or_else(|error| error.exit());
    if matches.subcommand().is_some() {
        return matches;
    }
    let is_named = matches.contains_id("url") || matches.get_one::<PathBuf>("data_dir").is_some();
    if !is_named && !Ledger::exists(DEFAULT_DATA_DIR.as_ref()) {
        eprint!("{}", roost.render_help());
        std::process::exit(2);
    }
    words.push("status".into());
    roost.get_matches_from(words)
}

/// Clap can put a program's commands under only one heading, so they are written into its template.
fn by_task(roost: Command) -> Command {
    let styles = roost.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let width = roost.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut text = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (task, names) in TASKS {
        let _ = writeln!(text, "\n{header}{task}:{header:#}");
        for command in names.split(' ').filter_map(|name| roost.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            // Its own help has the rest.
            let (name, first) = (command.get_name(), about.split(". ").next().unwrap_or_default());
            let _ =
                writeln!(text, "  {literal}{name:width$}{literal:#} {}", hanging(first, width + 3));
        }
    }
    let _ = write!(text, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    roost.help_template(text)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use roost_program::table::WIDTH;

    use super::*;
    use crate::Arguments;

    #[test]
    fn every_command_is_under_one_heading_on_a_line_that_fits() {
        let roost = Arguments::command();
        let shown = roost.get_subcommands().filter(|command| !command.is_hide_set());
        let mut offered: Vec<_> = shown.map(|command| command.get_name().to_owned()).collect();
        let mut listed: Vec<_> = TASKS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        offered.sort();
        listed.sort_unstable();
        assert_eq!(listed, offered);
        let help = by_task(roost).render_help().to_string();
        let too_long: Vec<_> = help.lines().filter(|line| line.chars().count() > WIDTH).collect();
        assert_eq!(too_long, [""; 0]);
        assert!(help.contains("Save energy:\n  sleep "), "{help}");
    }
}
