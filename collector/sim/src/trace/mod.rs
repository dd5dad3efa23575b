//! Traces of real jobs, and their replay.

mod attempts;
mod curve;
mod job;
mod kind;
pub mod power;
mod schedule;
pub mod swf;

use std::io::Read;

use roost_condor::past::{Options, Reader};

pub use attempts::Attempts;
pub use curve::Curve;
pub use job::{Job, MAX_JOBS, Trace, TraceError};
pub use kind::{Kind, sniff};
pub use schedule::{Discipline, Schedule};

/// Reads SWF or HTCondor's records, gzipped or not. `name` is for messages.
pub fn read(name: &str, source: impl Read + Send) -> Result<Trace, TraceError> {
    match sniff(source).map_err(|error| TraceError::Io(name.to_owned(), error))? {
        (Kind::Swf, text) => swf::read(name, text),
        (Kind::Condor, text) => {
            let mut reader =
                Reader::new(Options { zone: jiff::tz::TimeZone::system(), year: None });
            reader.read(name, text, drop)?;
            let left_out = reader.left_out();
            let mut trace = attempts::of_reader(reader)?;
            trace.skip(left_out, "damaged, or of jobs that never ran on a worker");
            Ok(trace)
        }
        (Kind::Other, _) => Err(TraceError::UnknownKind(name.to_owned())),
    }
}
