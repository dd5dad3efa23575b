//! The flags that name HTCondor's files and declare the machines' draw, and what they lead to.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use roost_condor::past::{Folder, Options, Problem, ReadError, Reader, SpillError};
use roost_core::accounts::past::{Machine, Machines, Recorded};
use roost_model::{InvalidValue, Pue, Split, Watts};
use roost_program::{Failure, progress};

use super::machines;
use super::recorded::declared;
use super::shortfalls::some_of;
use crate::{Context, Warning};

/// What messages and the ledger call the file `-`.
pub const STANDARD_INPUT: &str = "standard input";

#[derive(Debug, clap::Args)]
pub struct Files {
    /// Job event logs and history files, gzipped or not, or folders of them; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A table with the columns node and watts or cpu, and optionally pue, cores, gpus, gpu_watts,
    /// sockets, threads, memory_gib and hs23
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
    /// The draw of each machine that is not listed
    #[arg(long, value_name = "W", value_parser = watts)]
    watts: Option<Watts>,
    /// The PUE of each machine that is not listed
    #[arg(long, value_name = "P")]
    pue: Option<Pue>,
    /// The cores of each machine that is not listed [default: jobs side by side divide it]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cores: Option<u32>,
    /// share, or whole-node to charge each attempt its whole machine [default: share]
    #[arg(long)]
    split: Option<Split>,
    /// The zone of an event log's times, such as Europe/Madrid [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = zone)]
    timezone: Option<TimeZone>,
    /// The year of a log's first event, if its dates have none [default: by the file's date]
    #[arg(long, value_parser = clap::value_parser!(i16).range(1970..=9000))]
    year: Option<i16>,
    /// The attribute that holds a job's project
    #[arg(long, value_name = "NAME", default_value = roost_condor::PROJECT_ATTRIBUTE)]
    project_attribute: String,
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

/// `path`, or the logs in it if it is a folder, with a warning of what else is there.
pub fn logs_at(path: &Path) -> Result<(Vec<PathBuf>, Option<Warning>), Failure> {
    if is_stdin(path) || !path.is_dir() {
        return Ok((vec![path.to_owned()], None));
    }
    let Folder { logs, others } = Folder::read(path).map_err(unread)?;
    if logs.is_empty() {
        let path = path.display();
        return Err(Failure::bad_input(format!("{path} holds no HTCondor event log or history")));
    }
    let others = some_of(others.iter().map(|path| path.display().to_string()).collect());
    Ok((logs, (!others.is_empty()).then_some(Warning::NotLogs(others))))
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn unread(error: ReadError) -> Failure {
    match &error.problem {
        Problem::Io(cause) if cause.kind() == ErrorKind::PermissionDenied => Failure::failed(error),
        _ => Failure::bad_input(error),
    }
}

impl Files {
    /// The zone in which an event log's times are read.
    pub(crate) fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or_else(TimeZone::system)
    }

    /// The files to read, with each folder's logs in its place.
    pub(crate) fn paths(&self, context: &Context) -> Result<Vec<PathBuf>, Failure> {
        let mut all = Vec::new();
        for path in &self.files {
            let (logs, warning) = logs_at(path)?;
            context.warn(warning);
            all.extend(logs);
        }
        Ok(all)
    }

    /// Gives the attempts in `paths`, one job number at a time and in order, each with its
    /// machine's declared draw. `gave` is then told which of the paths gave it, if the reader says.
    pub(crate) fn each_job(
        &self,
        context: &Context,
        (paths, reader): (&[PathBuf], fn(Options) -> Reader),
        mut gave: impl FnMut(&mut Recorded, &[usize]),
        mut take: impl FnMut(Vec<Recorded>),
    ) -> Result<(), Failure> {
        let (reader, mut draws) = self.read(context, paths, reader)?;
        let finished = reader.finish_by_job(|past| {
            take(declared(past, |one, inputs| {
                draws.declare(one);
                gave(one, inputs);
            }));
        });
        warn_of_files(context, finished)
    }

    /// A reader that has read `paths`, and what is declared of the machines.
    pub(super) fn read(
        &self,
        context: &Context,
        paths: &[PathBuf],
        reader: fn(Options) -> Reader,
    ) -> Result<(Reader, Draws), Failure> {
        let Self { watts, pue, cores, .. } = *self;
        let mut machines = Machines::new(Machine { watts, pue, cores, ..Machine::default() });
        if let Some(path) = &self.machines {
            machines::read(context, path, &mut machines)?;
        }
        let options = Options { zone: self.zone(), year: self.year };
        let mut reader = reader(options).with_project(&self.project_attribute);
        read(paths, &mut reader).map_err(unread)?;
        let (machines, split) = (Arc::new(machines), self.split.unwrap_or_default());
        Ok((
            reader,
            Draws { machines, split, has_table: self.machines.is_some(), known: HashMap::new() },
        ))
    }
}

/// Passes on what a reader gave as it finished.
pub(super) fn warn_of_files(
    context: &Context,
    finished: Result<Vec<roost_condor::past::Warning>, SpillError>,
) -> Result<(), Failure> {
    let warnings = finished.map_err(Failure::failed)?;
    context.warn(warnings.iter().map(|warning| Warning::InLog(warning.to_string())));
    Ok(())
}

/// What the flags and the table of machines declare.
#[derive(Clone)]
pub(super) struct Draws {
    machines: Arc<Machines>,
    split: Split,
    has_table: bool,
    /// By node and address, which matter only with a table.
    known: HashMap<[Option<Arc<str>>; 2], Machine>,
}

impl Draws {
    /// Gives an attempt its machine's figures.
    pub fn declare(&mut self, one: &mut Recorded) {
        let place = match self.has_table {
            true => [one.node.clone(), one.address.clone()],
            false => [None, None],
        };
        let machine = self.known.entry(place).or_insert_with(|| self.machines.of(one));
        (one.draw, one.pue) = (machine.draw(self.split), machine.pue);
        one.hs23 = machine.hs23;
        one.details.footprint.node_mib_per_core =
            machine.memory_mib.zip(machine.cores).map(|(mib, cores)| mib / cores);
        if one.has_computed_gpus && machine.has_no_gpus {
            one.gpus.get_or_insert(0);
        }
    }
}

fn read(paths: &[PathBuf], reader: &mut Reader) -> Result<(), ReadError> {
    let size = |path: &PathBuf| {
        let file = path.metadata().ok().filter(|file| file.is_file() && !is_stdin(path));
        file.map(|file| file.len())
    };
    let bar = progress::bytes("reading", paths.iter().map(size).sum());
    let mut done = 0;
    for path in paths {
        let before = done;
        let show = |bytes| {
            done = before + bytes;
            bar.set_position(done);
        };
        match is_stdin(path) {
            true => reader.read(STANDARD_INPUT, std::io::stdin(), show)?,
            false => reader.read_file(path, show)?,
        }
    }
    Ok(())
}
