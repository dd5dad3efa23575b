//! Reads what a schedd has recorded since it was last read.
//!
//! Its epoch history has every run as soon as it ends. A schedd without one gives its history,
//! which has a job's last run once the job has left the queue.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use roost_model::{JobId, Timestamp};

use super::{Options, ReadError, Reader, record};
use crate::attributes::Attributes;
use crate::schedd::{ALL_ADS, history};
use crate::{Ad, Tool, ToolError, quote};

/// For a pause in the output. A reading of a long backlog may take any time in all.
const TIMEOUT: Duration = Duration::from_secs(300);
/// Records are dated before they are written, and so are a little out of order.
const OVERLAP: Duration = Duration::from_secs(60);
/// A finished job can wait this long in the queue, as for its output to be fetched.
const MAX_STAY: Duration = Duration::from_secs(10 * 24 * 3600);

/// Why a schedd's records could not be fetched or read.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Spill(#[from] super::SpillError),
    #[error("cannot take condor_history's output: {0}")]
    Pipe(#[from] io::Error),
}

/// The newest record that has been read of each kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bookmark {
    epoch: Option<Timestamp>,
    job: Option<JobId>,
}

impl Bookmark {
    /// Reads what it displays as. Anything else is the beginning.
    pub fn parse(text: &str) -> Self {
        let (epoch, job) = text.split_once(' ').unwrap_or_default();
        Self { epoch: epoch.parse().ok().and_then(crate::date), job: job.parse().ok() }
    }

    /// A date from a clock that was ahead would hide every record until then.
    pub fn no_later_than(self, now: Timestamp) -> Self {
        Self { epoch: self.epoch.map(|epoch| epoch.min(now)), ..self }
    }
}

impl fmt::Display for Bookmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = self.job.map_or("-".to_owned(), |job| job.to_string());
        write!(f, "{} {job}", self.epoch.map_or(0, Timestamp::seconds))
    }
}

/// What a schedd has newly recorded, and where the next reading should take up.
pub struct Reading {
    /// It holds the records, on disk if they are many.
    pub reader: Reader,
    pub bookmark: Bookmark,
}

/// The names of the pool's schedds.
pub fn schedds() -> Result<Vec<String>, ToolError> {
    let text =
        Tool::new("condor_status").args(["-schedd", "-long", "-attributes", "Name"]).run()?;
    let names = Ad::parse_all(&text).into_iter().filter_map(|ad| ad.string("Name"));
    // The tools would take an option or a network address in a name's place.
    Ok(names.filter(|name| !name.starts_with(['-', '<'])).collect())
}

/// Reads all the records of `schedd` after `bookmark`, and none from before `earliest`.
pub fn read(schedd: &str, bookmark: Bookmark, earliest: Timestamp) -> Result<Reading, RemoteError> {
    let attributes = record::wanted().collect::<Vec<_>>().join(",");
    read_through(bookmark, earliest, |arguments| {
        history(ALL_ADS)
            // The tool refuses -epochs unless its own host keeps them, even for another's schedd.
            .variable("_CONDOR_JOB_EPOCH_HISTORY", "/dev/null")
            .args(["-name", schedd, "-long", "-attributes", &attributes])
            .args(arguments)
            .timeout(TIMEOUT)
    })
}

fn read_through(
    bookmark: Bookmark,
    earliest: Timestamp,
    mut tool: impl FnMut(&[&str]) -> Tool,
) -> Result<Reading, RemoteError> {
    let mut reader = Reader::new(Options { zone: jiff::tz::TimeZone::UTC, year: None });
    let from = bookmark.epoch.unwrap_or(earliest).max(earliest) - OVERLAP;
    let stop = format!("EpochWriteDate < {}", from.seconds());
    let runs = format!("(EpochAdType ?: {0}) == {0} && EpochWriteDate > 0", quote("EPOCH"));
    match pour(&tool(&["-epochs", "-since", &stop, "-constraint", &runs]), &mut reader) {
        Ok(Some(newest)) => {
            let epoch = newest.date("EpochWriteDate");
            return Ok(Reading { reader, bookmark: Bookmark { epoch, ..bookmark } });
        }
        // It keeps no epochs, is too old to date them, or has had no run.
        Ok(None) | Err(RemoteError::Tool(ToolError::Failed { .. })) => {}
        Err(error) => return Err(error),
    }
    // No date in these ads follows the file's order, so a job marks the place.
    let mut stop = format!("EnteredCurrentStatus < {}", (from - MAX_STAY).seconds());
    if let Some(JobId { cluster, proc }) = bookmark.job {
        stop = format!("(ClusterId == {cluster} && ProcId == {proc}) || {stop}");
    }
    let recent = format!("EnteredCurrentStatus >= {}", from.seconds());
    let newest = pour(&tool(&["-since", &stop, "-constraint", &recent]), &mut reader)?;
    let job = newest.and_then(|ad| ad.job_id()).or(bookmark.job);
    Ok(Reading { reader, bookmark: Bookmark { job, ..bookmark } })
}

/// Feeds `reader` the ads as `tool` prints them. Gives the first, which is the newest.
fn pour(tool: &Tool, reader: &mut Reader) -> Result<Option<Ad>, RemoteError> {
    let (output, sink) = io::pipe()?;
    std::thread::scope(|scope| {
        let running = std::thread::Builder::new().spawn_scoped(scope, || tool.run_into(sink))?;
        // This closes the pipe, so a failure here stops the tool too.
        let newest = take(BufReader::new(output), reader);
        let ran = running.join().expect("running a tool does not panic");
        let newest = newest?;
        ran?;
        Ok(newest)
    })
}

fn take(mut output: impl BufRead + Send, reader: &mut Reader) -> Result<Option<Ad>, RemoteError> {
    let mut first = Vec::new();
    while !first.ends_with(b"\n\n") && output.read_until(b'\n', &mut first)? > 0 {}
    let newest = Ad::parse_all(&String::from_utf8_lossy(&first)).pop();
    if newest.is_some() {
        reader.read("condor_history", first.as_slice().chain(output), |_| {})?;
    }
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;

    /// Prints the jobs from `newest` down to `oldest`. Each ran for a second, and has `own` as well.
    fn history_of(newest: i64, oldest: i64, own: &str) -> Tool {
        let script = format!(
            r#"BEGIN {{ for (job = {newest}; job >= {oldest}; job--) {{ end = {START} + job + 1
                printf "ClusterId = %d\nProcId = 0\nNumJobStarts = 1\n", job
                printf "JobCurrentStartDate = %d\nLastRemoteWallClockTime = 1\n", end - 1
                printf "EpochWriteDate = %d\nEnteredCurrentStatus = %d\n{own}\n\n", end, end }} }}"#
        );
        Tool::new("awk").args([script])
    }

    /// How many attempts were read, and the bookmark as the ledger gives it back.
    fn read(bookmark: Bookmark, schedd: impl FnMut(&[&str]) -> Tool) -> (usize, Bookmark) {
        let reading = read_through(bookmark, Timestamp::from_seconds(START), schedd).unwrap();
        let mut count = 0;
        reading.reader.finish_by_job(|job| count += job.attempts.len()).unwrap();
        (count, Bookmark::parse(&reading.bookmark.to_string()))
    }

    #[test]
    fn a_long_backlog_is_read_whole_and_the_next_reading_stops_near_its_newest() {
        let schedd = |arguments: &[&str]| {
            let stop: i64 = arguments[2].rsplit(' ').next().unwrap().parse().unwrap();
            history_of(210_000, (stop - START - 1).max(1), r#"RemoteHost = \"slot1@w\""#)
        };
        let (count, bookmark) = read(Bookmark::default(), schedd);
        assert_eq!(count, 210_000);
        assert_eq!(read(bookmark, schedd), (61, bookmark));
    }

    #[test]
    fn without_epochs_the_history_is_read_back_to_the_last_job_seen() {
        let mut stops = Vec::new();
        let mut schedd = |arguments: &[&str]| {
            if arguments[0] == "-epochs" {
                return Tool::new("false");
            }
            stops.push(arguments[1].to_owned());
            history_of(9, 8, "JobStatus = 4")
        };
        let (count, bookmark) = read(Bookmark::default(), &mut schedd);
        assert_eq!(count, 2);
        read(bookmark, &mut schedd);
        assert!(stops[1].starts_with("(ClusterId == 9 && ProcId == 0) || "), "{stops:?}");
    }

    #[test]
    fn a_listing_that_breaks_off_moves_no_bookmark() {
        let broken = |_: &[&str]| {
            let ad = "ClusterId = 1\nProcId = 0\nEpochWriteDate = 1800000009\n";
            Tool::new("sh").args(["-c", r#"yes "$0" | head -n 40000; exit 1"#, ad])
        };
        let reading = read_through(Bookmark::default(), Timestamp::from_seconds(START), broken);
        assert!(matches!(reading, Err(RemoteError::Tool(ToolError::Failed { .. }))));
    }
}
