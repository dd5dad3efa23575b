//! Reads and writes the Standard Workload Format of the Parallel Workloads Archive.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::time::Duration;

use roost_condor::past::MAX_WARNINGS_PER_FILE;
use roost_model::Timestamp;

use super::job::MAX_LINE_BYTES;
use super::{Job, MAX_JOBS, Trace, TraceError};

/// Some 300 years: room for dates given as Unix times, and no sum of times can overflow.
const MAX_SECONDS: f64 = 1e10;
const FIELDS: usize = 18;

/// The fields that are used, numbered from 1 as the format numbers them.
const NUMBER: usize = 1;
const SUBMIT: usize = 2;
const WAIT: usize = 3;
const RUN: usize = 4;
const CPUS: usize = 5;
const ESTIMATE: usize = 9;
const STATUS: usize = 11;
const USER: usize = 12;
/// The statuses of a line that is one stretch of a job which was swapped out or checkpointed.
const PARTIAL: std::ops::RangeInclusive<f64> = 2.0..=4.0;

/// One line of a job that ran.
struct Record {
    number: i64,
    is_partial: bool,
    job: Job,
}

pub(super) fn read(name: &str, source: impl Read) -> Result<Trace, TraceError> {
    let mut lines = Lines { source: BufReader::new(source), is_after_return: false };
    let (mut trace, mut line) = (Trace::default(), Vec::new());
    let (mut malformed, mut never_ran, mut partial, mut nodes) = (0, 0, 0, None);
    let (mut numbers, mut parts) = (Vec::new(), BTreeMap::<i64, Job>::new());
    for number in 1.. {
        match lines.next(&mut line) {
            Ok(true) if line.len() > MAX_LINE_BYTES => {
                return Err(TraceError::LineTooLong(name.to_owned(), number));
            }
            Ok(true) => {}
            Ok(false) => break,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                let problem = "the gzipped data is cut off here; what came before is counted";
                trace.warnings.push(format!("{name}:{number}: {problem}"));
                break;
            }
            Err(error) => return Err(TraceError::Io(name.to_owned(), error)),
        }
        let text = String::from_utf8_lossy(&line);
        let (record, comment) = text.split_once(';').unwrap_or((&text, ""));
        if record.trim().is_empty() {
            note_header(comment, &mut trace, &mut nodes);
            continue;
        }
        match job(record) {
            Ok(Some(_)) if trace.jobs.len() + parts.len() == MAX_JOBS => {
                return Err(TraceError::TooManyJobs(name.to_owned()));
            }
            Ok(Some(Record { number, is_partial: true, job })) => {
                partial += 1;
                parts.entry(number).and_modify(|sum| sum.run += job.run).or_insert(job);
            }
            Ok(Some(Record { number, job, .. })) => {
                numbers.push(number);
                trace.jobs.push(job);
            }
            Ok(None) => never_ran += 1,
            Err(problem) => {
                malformed += 1;
                if malformed <= MAX_WARNINGS_PER_FILE as u64 {
                    trace.warnings.push(format!("{name}:{number}: malformed line: {problem}"));
                }
            }
        }
    }
    // A job's parts stand in for it only if it has no line that sums them.
    let summed: HashSet<i64> = numbers.into_iter().filter(|job| parts.contains_key(job)).collect();
    parts.retain(|job, _| !summed.contains(job));
    trace.skip(partial - parts.len() as u64, "parts of a job that counts whole");
    trace.jobs.extend(parts.into_values());
    // A job wider than the count of nodes shows that each has several processors.
    let fits = |&nodes: &u32| trace.jobs.iter().all(|job| job.cpus <= nodes);
    trace.cpus = trace.cpus.or(nodes.filter(fits));
    trace.skip(malformed, "malformed");
    trace.skip(never_ran, "having no run time or no processors");
    trace.jobs.sort_by_key(|job| job.submit);
    Ok(trace)
}

fn note_header(comment: &str, trace: &mut Trace, nodes: &mut Option<u32>) {
    let Some((key, value)) = comment.split_once(':') else { return };
    let value = value.split_whitespace().next().unwrap_or_default();
    match key.trim() {
        "MaxProcs" => trace.cpus = value.parse().ok().filter(|&cpus| cpus > 0),
        "MaxNodes" => *nodes = value.parse().ok().filter(|&nodes| nodes > 0),
        "UnixStartTime" => {
            trace.zero = value.parse::<u32>().ok().map(|at| Timestamp::from_seconds(at.into()));
        }
        _ => {}
    }
}

/// `None` is a sound record of a job that did not run.
fn job(record: &str) -> Result<Option<Record>, String> {
    let (mut fields, mut count) = ([0.0; FIELDS + 1], 0);
    for word in record.split_whitespace() {
        count += 1;
        // Some generators add columns of their own.
        let Some(field) = fields.get_mut(count) else { break };
        *field = number(word).ok_or_else(|| {
            let shown: String = word.chars().take(20).collect();
            format!("field {count} is {shown:?}, which is not a number")
        })?;
    }
    if count < FIELDS {
        return Err(format!("it has {count} fields, and a record has {FIELDS}"));
    }
    let time = |at: usize| match fields[at] {
        seconds if seconds > MAX_SECONDS => Err(format!("field {at} is over {MAX_SECONDS} s")),
        seconds => Ok(Duration::from_micros((seconds.max(0.0) * 1e6).round() as u64)),
    };
    let (run, cpus) = (time(RUN)?, fields[CPUS].ceil());
    if run.is_zero() || cpus <= 0.0 {
        return Ok(None);
    }
    if fields[SUBMIT] < 0.0 {
        return Err(format!("field {SUBMIT}, the time of submission, is negative"));
    }
    let job = Job {
        submit: time(SUBMIT)?,
        wait: time(WAIT)?,
        run,
        cpus: cpus as u32,
        estimate: Some(time(ESTIMATE)?).filter(|estimate| !estimate.is_zero()),
        user: (fields[USER] >= 0.0).then_some(fields[USER] as u32),
    };
    Ok(Some(Record {
        number: fields[NUMBER] as i64,
        is_partial: PARTIAL.contains(&fields[STATUS]),
        job,
    }))
}

fn number(word: &str) -> Option<f64> {
    // Nearly all are whole, and those parse faster.
    let whole = word.parse::<i32>().ok().map(f64::from);
    whole.or_else(|| word.parse().ok().filter(|number: &f64| number.is_finite()))
}

/// Lines that end in LF, CRLF or CR.
struct Lines<R> {
    source: R,
    is_after_return: bool,
}

impl<R: BufRead> Lines<R> {
    /// False at the end. Stops early in a line that is over the limit.
    fn next(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        while line.len() <= MAX_LINE_BYTES {
            let bytes = self.source.fill_buf()?;
            let Some(&first) = bytes.first() else { return Ok(!line.is_empty()) };
            if std::mem::take(&mut self.is_after_return) && first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(bytes.len());
            line.extend_from_slice(&bytes[..length]);
            self.is_after_return = bytes.get(length) == Some(&b'\r');
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                break;
            }
        }
        Ok(true)
    }
}

/// Writes `jobs` for a pool of `cpus`, in whole seconds as other readers expect.
pub fn write(jobs: &[Job], cpus: u32, note: &str, out: &mut impl Write) -> io::Result<()> {
    let count = jobs.len();
    writeln!(out, "; Version: 2.2\n; MaxJobs: {count}\n; MaxRecords: {count}")?;
    writeln!(out, "; MaxNodes: {cpus}\n; MaxProcs: {cpus}")?;
    for line in note.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        writeln!(out, "; Note: {line}")?;
    }
    let whole = |time: Duration| time.as_secs_f64().round() as i64;
    for (number, job) in (1..).zip(jobs) {
        let (submit, wait, run) = (whole(job.submit), whole(job.wait), whole(job.run).max(1));
        let estimate = job.estimate.map_or(-1, |estimate| whole(estimate).max(1));
        let (cpus, user) = (job.cpus, job.user.map_or(-1, i64::from));
        writeln!(
            out,
            "{number} {submit} {wait} {run} {cpus} -1 -1 {cpus} {estimate} -1 1 {user} \
             -1 -1 -1 -1 -1 -1"
        )?;
    }
    out.flush()
}
