//! An operation's parameters, read off its command line's definition, and the way back to it.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, FromArgMatches, Subcommand};
use roost_program::Failure;

use super::Route;
use crate::operation::Operation;

/// What sort of value a parameter takes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Text,
    Choice(Vec<String>),
    /// It is uploaded: no caller can name a file on the collector.
    File,
}

/// A flag or an argument of a command, as the API takes it.
#[derive(Debug, Clone)]
pub struct Parameter {
    /// The flag's or the argument's name, with `_` for `-`.
    pub name: String,
    /// What clap calls it.
    pub id: String,
    pub kind: Kind,
    pub is_required: bool,
    pub is_list: bool,
    pub help: String,
    pub default: Option<String>,
    flag: Option<String>,
}

impl Parameter {
    fn of(argument: &Arg) -> Self {
        let choices = argument.get_possible_values();
        let kind = if !argument.get_action().takes_values() {
            Kind::Switch
        } else if argument.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
            Kind::File
        } else if choices.is_empty() {
            Kind::Text
        } else {
            Kind::Choice(choices.iter().map(|choice| choice.get_name().to_owned()).collect())
        };
        let id = argument.get_id().as_str();
        let default = argument.get_default_values().first().filter(|_| kind != Kind::Switch);
        Self {
            name: argument.get_long().unwrap_or(id).replace('-', "_"),
            id: id.to_owned(),
            is_required: argument.is_required_set(),
            is_list: matches!(argument.get_action(), ArgAction::Append),
            help: argument.get_help().map(ToString::to_string).unwrap_or_default(),
            default: default.map(|value| value.to_string_lossy().into_owned()),
            flag: argument.get_long().map(|long| format!("--{long}")),
            kind,
        }
    }
}

fn commands() -> clap::Command {
    Operation::augment_subcommands(clap::Command::new("roost"))
}

impl Route {
    fn definition(&self) -> clap::Command {
        self.command.split(' ').fold(commands(), |parent, word| {
            parent.find_subcommand(word).expect("a route names a command").clone()
        })
    }

    /// The command line that it stands for, before any parameter.
    pub fn line(&self) -> String {
        let switch = self.implies.map(|switch| format!(" --{switch}")).unwrap_or_default();
        format!("roost {}{switch}", self.command)
    }

    /// The first line of the command's help.
    pub fn summary(&self) -> String {
        self.definition().get_about().map(ToString::to_string).unwrap_or_default()
    }

    /// The command's parameters, less those that the route fixes or leaves out.
    pub fn parameters(&self) -> Vec<Parameter> {
        let command = self.definition();
        let all = command.get_arguments().map(Parameter::of);
        let is_fixed = |name: &str| self.without.contains(&name) || self.implies == Some(name);
        all.filter(|parameter| !is_fixed(&parameter.name)).collect()
    }

    /// Reads the values as the command line would. A switch is on if it has any value.
    pub fn operation(&self, values: &[(Parameter, Vec<OsString>)]) -> Result<Operation, Failure> {
        let mut line: Vec<OsString> = self.line().split(' ').map(Into::into).collect();
        // After `--`, and joined to its flag, no value can be taken for a flag.
        let mut arguments = vec![OsString::from("--")];
        for (parameter, values) in values {
            for value in values {
                match &parameter.flag {
                    None => arguments.push(value.clone()),
                    Some(flag) if parameter.kind == Kind::Switch => line.push(flag.into()),
                    Some(flag) => line.push([flag.as_ref(), &**value].join("=".as_ref())),
                }
            }
        }
        (commands().try_get_matches_from(line.into_iter().chain(arguments)))
            .and_then(|matches| Operation::from_arg_matches(&matches))
            .map_err(|error| Failure::bad_input(cause(&error)))
    }
}

/// Clap's message without its advice on usage, which is about the command line.
fn cause(error: &clap::Error) -> String {
    let source = std::error::Error::source(error);
    if let (ErrorKind::ValueValidation, Some(argument), Some(source)) =
        (error.kind(), error.get(ContextKind::InvalidArg), source)
    {
        let argument = argument.to_string();
        return format!("{}: {source}", argument.split(' ').next().unwrap_or_default());
    }
    let text = error.to_string();
    let first = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    first.split_whitespace().collect::<Vec<_>>().join(" ")
}
