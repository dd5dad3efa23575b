//! The flags that name HTCondor's files and declare the machines' draw, and what they lead to.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use roost_condor::past::{Options, Problem, ReadError, Reader};
use roost_core::past::{Machines, Recorded};
use roost_model::{InvalidValue, Pue, Watts};
use roost_program::Failure;

use super::machines;
use super::progress::Progress;
use super::shortfalls::some_of;
use crate::operations::Context;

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
    /// Gives the attempts in the files, by job number, each with its machine's declared draw.
    pub fn each_attempt(
        &self,
        context: &Context,
        zone: &TimeZone,
        mut take: impl FnMut(Recorded),
    ) -> Result<(), Failure> {
        let mut machines = Machines::new(self.watts, self.pue);
        if let Some(path) = &self.machines {
            machines::read(context, path, &mut machines)?;
        }
        let reader = self.read(context, zone).map_err(|error| match &error.problem {
            Problem::Io(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                Failure::failed(error)
            }
            _ => Failure::bad_input(error),
        })?;
        let mut known = HashMap::new();
        let warnings = reader.finish_by_job(|past| {
            for mut one in crate::recorded(past) {
                let place = (one.node.clone(), one.address.clone());
                let machine = known.entry(place).or_insert_with(|| machines.of(&one));
                (one.draw, one.pue) = (machine.draw(), machine.pue);
                take(one);
            }
        });
        context.warn(warnings.map_err(Failure::failed)?);
        Ok(())
    }

    fn read(&self, context: &Context, zone: &TimeZone) -> Result<Reader, ReadError> {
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
        Ok(reader)
    }

    /// The files, for the log of changes.
    pub fn describe(&self, context: &Context) -> String {
        some_of(self.files.iter().map(|path| context.with_names(path.display())).collect())
    }
}
