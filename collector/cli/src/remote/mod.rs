//! Has a collector elsewhere run a command, through its HTTP API, and prints what it printed.

mod client;
mod multipart;

use std::ffi::OsStr;

use clap::parser::ValueSource;
use clap::{ArgMatches, ValueEnum};
use jiff::tz::TimeZone;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use roost_commands::{Kind, PREFIX, ROUTES, Route};
use roost_program::table::{self, View};
use roost_program::{Failure, note};
use serde_json::Value;

use self::client::{Client, Content};
use self::multipart::{Given, Multipart};
use crate::context::Context;

/// The command's words, such as `token create`, and its own arguments.
pub fn command(mut matches: &ArgMatches) -> (String, &ArgMatches) {
    let mut words = Vec::new();
    while let Some((word, inner)) = matches.subcommand() {
        words.push(word);
        matches = inner;
    }
    (words.join(" "), matches)
}

/// Sends the command in `matches` to its route at `url`.
pub fn run(url: &str, context: &Context, matches: &ArgMatches) -> Result<(), Failure> {
    let (command, matches) = command(matches);
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let route = route(&command, is_given)?;
    let client = Client::new(url, context.ca_file.as_deref())?;
    let own_zone = TimeZone::system();
    let given = route.parameters().into_iter().filter_map(|parameter| {
        let values = match own_zone.iana_name() {
            _ if is_given(&parameter.id) => matches.get_raw(&parameter.id)?.collect(),
            // Its default is the zone of the machine that has the files.
            Some(zone) if parameter.name == "timezone" => vec![OsStr::new(zone)],
            _ => return None,
        };
        Some((parameter, values))
    });
    let (in_path, others): (Vec<Given>, Vec<Given>) =
        given.partition(|(parameter, _)| route.has_in_path(&parameter.name));

    let format = context.format.to_possible_value().expect("no format is hidden");
    let mut target = format!("{PREFIX}{}?format={}", path(route, &in_path), format.get_name());
    target += &query(&context.view);
    let content = if !route.method.has_body() {
        for (parameter, values) in &others {
            target.extend(values.iter().map(|v| format!("&{}={}", parameter.name, encoded(v))));
        }
        Content::None
    } else if others.iter().any(|(parameter, _)| parameter.kind == Kind::File) {
        Content::Files(Multipart::of(&others)?)
    } else {
        Content::Json(others.iter().map(|given| (given.0.name.as_str(), json(given))).collect())
    };

    let reply = client.send(route.method, &target, content)?;
    table::print_text(&reply.output)?;
    table::print_lines(std::io::BufReader::new(reply.more))?;
    reply.remarks.iter().for_each(note);
    reply.failure.map_or(Ok(()), Err)
}

/// The table's flags, which are the same for every route.
fn query(View { columns, wide, sort, limit }: &View) -> String {
    let given = [
        ("columns", (!columns.is_empty()).then(|| columns.join(","))),
        ("wide", wide.then(|| true.to_string())),
        ("sort", sort.clone()),
        ("limit", limit.map(|limit| limit.to_string())),
    ];
    let pair =
        |(name, value): (_, Option<String>)| Some(format!("&{name}={}", encoded(value?.as_ref())));
    given.into_iter().filter_map(pair).collect()
}

fn route(command: &str, is_given: impl Fn(&str) -> bool) -> Result<&'static Route, Failure> {
    let mut barred = None;
    for route in ROUTES.iter().filter(|route| route.command == command) {
        match route.without.iter().find(|id| is_given(id)) {
            None if route.implies.is_none_or(&is_given) => return Ok(route),
            flag => barred = barred.or(flag),
        }
    }
    let flag = barred.map(|id| format!(" --{}", id.replace('_', "-"))).unwrap_or_default();
    Err(Failure::bad_input(format!(
        "`roost {command}{flag}` works only on this machine: leave out --url"
    )))
}

fn path(route: &Route, given: &[Given]) -> String {
    let value = |name| given.iter().find(|(parameter, _)| parameter.name == name)?.1.first();
    let segments = route.segments().map(|segment| match segment {
        Ok(name) => format!("/{}", value(name).map(|value| encoded(value)).unwrap_or_default()),
        Err(word) => format!("/{word}"),
    });
    segments.collect()
}

fn encoded(value: &OsStr) -> String {
    utf8_percent_encode(&value.to_string_lossy(), NON_ALPHANUMERIC).to_string()
}

fn json((parameter, values): &Given) -> Value {
    let mut texts = values.iter().map(|value| Value::from(value.to_string_lossy()));
    match parameter.kind {
        Kind::Switch => true.into(),
        _ if parameter.is_list => texts.collect(),
        _ => texts.next_back().unwrap_or_default(),
    }
}
