//! Where a simulation's jobs come from: a file, standard input, or the collector's ledger.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use roost_model::Period;
use roost_program::{Failure, files, note};
use roost_sim::report::Section;
use roost_sim::trace::{self, Attempts, Trace};
use roost_store::Ledger;

use crate::context::Context;

#[derive(Debug, clap::Args)]
pub struct Source {
    /// A trace in the Standard Workload Format, or an HTCondor history or event log, gzipped or
    /// not; - is standard input. Without it, the ledger in --data-dir is replayed
    #[arg(value_name = "TRACE")]
    trace: Option<PathBuf>,
}

impl Source {
    pub fn name(&self) -> String {
        match &self.trace {
            None => "the collector's ledger".to_owned(),
            Some(path) if path == Path::new("-") => "standard input".to_owned(),
            Some(path) => path.display().to_string(),
        }
    }

    /// `None` stands for the ledger.
    pub fn open(&self) -> Result<Option<Box<dyn Read + Send>>, Failure> {
        let Some(path) = &self.trace else { return Ok(None) };
        Ok(Some(match path == Path::new("-") {
            true => Box::new(std::io::stdin()),
            false => Box::new(File::open(path).map_err(|error| files::unreadable(path, &error))?),
        }))
    }

    /// Prints its warnings. It has at least one job.
    pub fn load(&self, context: &Context) -> Result<Trace, Failure> {
        match (self.open()?, &context.data_dir) {
            (Some(source), _) => parse(&self.name(), source),
            (None, Some(data_dir)) => checked(&self.name(), from_ledger(data_dir)?),
            (None, None) => Err(Failure::bad_input(
                "give a trace, or --data-dir to replay a collector's own record",
            )),
        }
    }

    /// The same, less the jobs that are too wide for the pool, with the pool's size.
    pub fn load_for(&self, cpus: Option<u32>, context: &Context) -> Result<(Trace, u32), Failure> {
        let mut trace = self.load(context)?;
        let cpus = cpus.or(trace.cpus).ok_or_else(|| {
            Failure::bad_input(format!(
                "{} does not state the pool's size: give --cpus",
                self.name()
            ))
        })?;
        let told = trace.warnings.len();
        trace.keep_within(cpus);
        warn(&trace.warnings[told..]);
        match trace.jobs.is_empty() {
            true => Err(Failure::bad_input(format!("every job is wider than {cpus} CPUs"))),
            false => Ok((trace, cpus)),
        }
    }

    /// Says in a report what was replayed.
    pub fn describe(&self, trace: &Trace) -> Section {
        let (jobs, hours) = (trace.jobs.len(), trace.core_seconds() / 3600.0);
        let since = trace.zero.map(|zero| format!(" Its time starts at {zero}."));
        let summary = format!(
            "From {}: {jobs} jobs of {hours:.1} core-hours in all, and {} records skipped.{}",
            self.name(),
            trace.skipped,
            since.unwrap_or_default()
        );
        let warnings = trace.warnings.iter().map(|warning| format!("Warning: {warning}."));
        warnings.fold(Section::new("The trace").text(summary), Section::text)
    }
}

pub fn parse(name: &str, source: impl Read + Send) -> Result<Trace, Failure> {
    checked(name, trace::read(name, source).map_err(Failure::bad_input)?)
}

fn from_ledger(data_dir: &Path) -> Result<Trace, Failure> {
    let (mut ledger, mut attempts) = (Ledger::open(data_dir)?, Attempts::default());
    ledger.snapshot()?.each_attempt(Period::ALL, |account| attempts.add(&account))?;
    Ok(attempts.into_trace())
}

fn checked(name: &str, trace: Trace) -> Result<Trace, Failure> {
    warn(&trace.warnings);
    match trace.jobs.is_empty() {
        true => Err(Failure::bad_input(format!("{name} has no job that ran"))),
        false => Ok(trace),
    }
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
}
