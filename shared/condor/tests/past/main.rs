//! The readers of past attempts. `tests/pool/record.sh` made the files in `tests/recorded`.

mod damage;
mod dates;
mod field_data;
mod forgery;
mod on_25;
mod overlap;
mod recorded;

use roost_condor::past::{Options, Past, PastAttempt, ReadError, Reader};

fn options(zone: &str, year: Option<i16>) -> Options {
    Options { zone: jiff::tz::TimeZone::posix(zone).unwrap(), year }
}

fn try_read(options: Options, inputs: &[impl AsRef<[u8]>]) -> Result<Past, ReadError> {
    let mut reader = Reader::new(options);
    for (index, input) in inputs.iter().enumerate() {
        reader.read(&format!("input{index}"), input.as_ref(), |_| {})?;
    }
    Ok(reader.finish().unwrap())
}

fn read(inputs: &[impl AsRef<[u8]>]) -> Past {
    try_read(options("UTC0", Some(2026)), inputs).unwrap()
}

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/recorded/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn seconds(attempt: &PastAttempt) -> Option<u64> {
    Some(attempt.end?.since(attempt.start).as_secs())
}

fn warnings(past: &Past) -> Vec<String> {
    past.warnings.iter().map(ToString::to_string).collect()
}

/// Each attempt as `job#number outcome seconds`.
fn summary(past: &Past) -> Vec<String> {
    let line = |a: &PastAttempt| {
        let seconds = seconds(a).map_or("-".to_owned(), |seconds| seconds.to_string());
        format!("{}#{} {} {seconds}", a.job.id, a.number, a.outcome)
    };
    past.attempts.iter().map(line).collect()
}

/// A text log of job 1.0, from `(event number, date)`.
fn log(events: &[(u16, &str)]) -> String {
    let event = |&(number, date): &(u16, &str)| {
        let title = match number {
            0 => "Job submitted from host: <10.0.0.1:9618>",
            1 => "Job executing on host: <10.0.0.2:9618>",
            _ => "Something happened.",
        };
        format!("{number:03} (001.000.000) {date} {title}\n...\n")
    };
    events.iter().map(event).collect()
}
