//! The flags that name HTCondor's files and declare the machines' draw, and what they lead to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use roost_condor::past::{Options, Past, Problem, ReadError, Reader};
use roost_core::past::{Machines, Recorded, shared_time};
use roost_model::{InvalidValue, NodeName, Pue, Watts};
use roost_program::Failure;

use super::machines;
use super::progress::Progress;
use crate::operations::Context;

/// Enough names to see the pattern.
const MAX_NAMES_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Files {
    /// Job event logs and history files, gzipped or not; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A table with the columns node and watts, and optionally pue, cores and kflops
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
    /// The draw of each machine that is not listed
    #[arg(long, value_name = "W", value_parser = watts)]
    watts: Option<Watts>,
    /// The PUE of each machine that is not listed
    #[arg(long, value_name = "P")]
    pue: Option<Pue>,
    /// The zone of an event log's times, such as Europe/Madrid [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = zone)]
    pub timezone: Option<TimeZone>,
    /// The year of a log's first event, if its dates have none [default: by the file's date]
    #[arg(long, value_parser = clap::value_parser!(i16).range(1970..=9000))]
    year: Option<i16>,
}

fn watts(text: &str) -> Result<Watts, InvalidValue> {
    let fix = "give more than 0, or leave it out if the draw is not known";
    Some(text.parse::<Watts>()?)
        .filter(|watts| watts.get() > 0.0)
        .ok_or_else(|| InvalidValue::new("watts", text, fix))
}

fn zone(text: &str) -> Result<TimeZone, InvalidValue> {
    let fix = "give a name such as UTC or Europe/Madrid";
    TimeZone::get(text).map_err(|_| InvalidValue::new("a time zone", text, fix))
}

impl Files {
    /// The attempts in the files, by job number, each with its machine's declared draw.
    pub fn attempts(&self, context: &Context, zone: &TimeZone) -> Result<Vec<Recorded>, Failure> {
        let mut machines = Machines::new(self.watts, self.pue);
        if let Some(path) = &self.machines {
            machines::read(context, path, &mut machines)?;
        }
        let mut past = self.read(context, zone).map_err(|error| match &error.problem {
            Problem::Io(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                Failure::failed(error)
            }
            _ => Failure::bad_input(error),
        })?;
        context.warn(std::mem::take(&mut past.warnings));
        let mut attempts = crate::recorded(past);
        let mut known = BTreeMap::new();
        for one in &mut attempts {
            let place = (one.node.clone(), one.address.clone());
            let machine = known.entry(place).or_insert_with(|| machines.of(one));
            (one.draw, one.pue) = (machine.draw(), machine.pue);
        }
        Ok(attempts)
    }

    fn read(&self, context: &Context, zone: &TimeZone) -> Result<Past, ReadError> {
        let is_stdin = |path: &Path| path == Path::new("-");
        let size = |path: &PathBuf| {
            let file = path.metadata().ok().filter(|file| file.is_file() && !is_stdin(path));
            file.map(|file| file.len())
        };
        let mut progress = Progress::new(context, self.files.iter().map(size).sum());
        let mut reader = Reader::new(Options { zone: zone.clone(), year: self.year });
        let mut done = 0;
        for path in &self.files {
            let before = done;
            let show = |bytes| {
                done = before + bytes;
                progress.show(done);
            };
            match is_stdin(path) {
                true => reader.read("standard input", std::io::stdin().lock(), show)?,
                false => reader.read_file(path, show)?,
            }
        }
        Ok(reader.finish())
    }

    /// The files, for the log of changes.
    pub fn describe(&self, context: &Context) -> String {
        some_of(self.files.iter().map(|path| context.with_names(path.display())).collect())
    }
}

pub fn by_node(attempts: &[Recorded]) -> BTreeMap<NodeName, Vec<&Recorded>> {
    let mut nodes = BTreeMap::<_, Vec<_>>::new();
    attempts.iter().for_each(|one| nodes.entry(one.node_name()).or_default().push(one));
    nodes
}

/// What the files and the declared draws leave unknown about `attempts`.
pub fn shortfalls(nodes: &BTreeMap<NodeName, Vec<&Recorded>>) -> Vec<String> {
    let count = |is: fn(&Recorded) -> bool| {
        let attempts = nodes.values().flatten().filter(|one| is(one));
        Some(attempts.map(|one| u64::from(one.attempts())).sum::<u64>()).filter(|&n| n > 0)
    };
    let names = |is: fn(&[&Recorded]) -> bool| {
        let found = nodes.iter().filter(|(_, attempts)| is(attempts));
        let names: BTreeSet<String> = found.map(|(name, _)| name.to_string()).collect();
        (!names.is_empty()).then(|| some_of(names))
    };
    let warnings = [
        nodes.is_empty().then(|| "the files show no attempt".to_owned()),
        names(|all| all.iter().any(|one| one.draw.is_none())).map(|names| {
            format!(
                "no watts are known for {names}, so their energy is unknown and not in the sums; \
                 list them in --machines, or give --watts"
            )
        }),
        names(|all| !shared_time(all.iter().copied()).is_empty()).map(|names| {
            format!(
                "attempts ran side by side on {names}, and each is charged the whole machine; \
                 give `cores` in --machines to share it"
            )
        }),
        count(|one| one.untold.is_some()).map(|count| {
            format!(
                "a history gives only the total time of a job's earlier attempts ({count} here), \
                 not their nodes or dates; add the event log or the epoch history for those"
            )
        }),
        count(Recorded::has_assumed_cores).map(|count| {
            format!("attempts whose cores are not recorded are charged one core: {count}")
        }),
        count(|one| one.end.is_none()).map(|count| {
            format!("attempts whose end is in no file have no time or energy: {count}")
        }),
    ];
    warnings.into_iter().flatten().collect()
}

fn some_of(names: BTreeSet<String>) -> String {
    let shown = names.iter().take(MAX_NAMES_SHOWN).map(|name| name.escape_debug().to_string());
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
