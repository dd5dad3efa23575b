//! Reads what a schedd has recorded since it was last read.
//!
//! Its epoch history has every run as soon as it ends. A schedd without one gives its history,
//! which has a job's last run once the job has left the queue.

use std::fmt;
use std::time::Duration;

use roost_model::{JobId, Timestamp};

use super::{Options, Past, ReadError, Reader, record};
use crate::attributes::Attributes;
use crate::{Ad, Tool, ToolError, quote};

/// About 10 MB of output.
const PAGE_ADS: usize = 10_000;
/// How far back one reading goes. A busier schedd has rotated its records away by then.
pub const MAX_ADS_PER_READING: usize = 20 * PAGE_ADS;
const TIMEOUT: Duration = Duration::from_secs(300);
/// Records are dated before they are written, and so are a little out of order.
const OVERLAP: Duration = Duration::from_secs(60);
/// A finished job can wait this long in the queue, as for its output to be fetched.
const MAX_STAY: Duration = Duration::from_secs(10 * 24 * 3600);

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Spill(#[from] super::SpillError),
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

#[derive(Debug)]
pub struct Reading {
    pub past: Past,
    pub bookmark: Bookmark,
    /// There were more than [`MAX_ADS_PER_READING`], and the oldest were not read.
    pub is_cut_short: bool,
}

/// The names of the pool's schedds.
pub fn schedds() -> Result<Vec<String>, ToolError> {
    let text =
        Tool::new("condor_status").args(["-schedd", "-long", "-attributes", "Name"]).run()?;
    let names = Ad::parse_all(&text).into_iter().filter_map(|ad| ad.string("Name"));
    // The tools would take an option or a network address in a name's place.
    Ok(names.filter(|name| !name.starts_with(['-', '<'])).collect())
}

/// Reads the records of `schedd` after `bookmark`, and none from before `earliest`.
pub fn read(schedd: &str, bookmark: Bookmark, earliest: Timestamp) -> Result<Reading, RemoteError> {
    read_through(bookmark, earliest, |arguments| {
        let attributes = record::wanted().collect::<Vec<_>>().join(",");
        crate::schedd::history()
            // The tool refuses -epochs unless its own host keeps them, even for another's schedd.
            .variable("_CONDOR_JOB_EPOCH_HISTORY", "/dev/null")
            .args(["-name", schedd, "-long", "-attributes", &attributes])
            .args(["-match", &PAGE_ADS.to_string()])
            .args(["-scanlimit", &(2 * MAX_ADS_PER_READING).to_string()])
            .args(arguments)
            .timeout(TIMEOUT)
            .run()
    })
}

fn read_through(
    mut bookmark: Bookmark,
    earliest: Timestamp,
    mut run: impl FnMut(&[&str]) -> Result<String, ToolError>,
) -> Result<Reading, RemoteError> {
    let mut reader = Reader::new(Options { zone: jiff::tz::TimeZone::UTC, year: None });
    let from = bookmark.epoch.unwrap_or(earliest).max(earliest) - OVERLAP;
    let stop = format!("EpochWriteDate < {}", from.seconds());
    let runs = format!("(EpochAdType ?: {0}) == {0}", quote("EPOCH"));
    let epochs = pages(&mut reader, "EpochWriteDate", |dates| {
        run(&["-epochs", "-since", &stop, "-constraint", &format!("{runs} && {dates}")])
    });
    let is_cut_short = match epochs {
        Ok((Some(newest), is_cut_short)) => {
            bookmark.epoch = newest.date("EpochWriteDate");
            is_cut_short
        }
        Err(error @ RemoteError::Tool(ToolError::TimedOut { .. })) => return Err(error),
        // It keeps no epochs, is too old to date them, or has had no run.
        _ => {
            // No date in these ads follows the file's order, so a job marks the place.
            let mut stop = format!("EnteredCurrentStatus < {}", (from - MAX_STAY).seconds());
            if let Some(JobId { cluster, proc }) = bookmark.job {
                stop = format!("(ClusterId == {cluster} && ProcId == {proc}) || {stop}");
            }
            let recent = format!("EnteredCurrentStatus >= {}", from.seconds());
            let (newest, is_cut_short) = pages(&mut reader, "EnteredCurrentStatus", |dates| {
                run(&["-since", &stop, "-constraint", &format!("{recent} && {dates}")])
            })?;
            bookmark.job = newest.and_then(|ad| ad.job_id()).or(bookmark.job);
            is_cut_short
        }
    };
    Ok(Reading { past: reader.finish()?, bookmark, is_cut_short })
}

/// Reads pages, newest first, each up to the `date` at which the last one ended. Gives the newest
/// ad, and whether some were left unread.
fn pages(
    reader: &mut Reader,
    date: &str,
    mut page: impl FnMut(&str) -> Result<String, ToolError>,
) -> Result<(Option<Ad>, bool), RemoteError> {
    let (mut newest, mut until) = (None, Timestamp::MAX);
    for _ in 0..MAX_ADS_PER_READING / PAGE_ADS {
        let text = page(&format!("{date} <= {}", until.seconds()))?;
        let ads = Ad::parse_all(&text);
        if !ads.is_empty() {
            reader.read("condor_history", text.as_bytes(), |_| {})?;
        }
        // The latest of its last ads, in case one is dated long before its neighbours.
        let reached = ads.iter().rev().take(PAGE_ADS / 100).filter_map(|ad| ad.date(date)).max();
        let is_last = ads.len() < PAGE_ADS;
        newest = newest.or(ads.into_iter().next());
        match reached {
            _ if is_last => return Ok((newest, false)),
            Some(reached) if reached < until => until = reached,
            _ => break,
        }
    }
    Ok((newest, true))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;

    /// A job that ran for a second, as an epoch history or a history has it.
    fn ad(cluster: i64, own: &str) -> String {
        let (start, end) = (START + cluster, START + cluster + 1);
        format!(
            "ClusterId = {cluster}\nProcId = 0\nNumJobStarts = 1\nJobCurrentStartDate = {start}\n\
             LastRemoteWallClockTime = 1\nEpochWriteDate = {end}\nEnteredCurrentStatus = {end}\n\
             {own}\n\n"
        )
    }

    #[test]
    fn a_backlog_is_read_in_pages_and_the_next_reading_stops_near_its_newest() {
        let mut stops = Vec::new();
        let mut schedd = |arguments: &[&str]| {
            let number = |at: usize| arguments[at].rsplit(' ').next().unwrap().parse::<i64>();
            let dates = number(2).unwrap()..=number(4).unwrap();
            stops.push(*dates.start() - START);
            let runs = (1..=10_500).rev().filter(|cluster| dates.contains(&(START + cluster + 1)));
            Ok(runs.take(PAGE_ADS).map(|run| ad(run, "RemoteHost = \"slot1@w\"")).collect())
        };
        let earliest = Timestamp::from_seconds(START);
        let first = read_through(Bookmark::default(), earliest, &mut schedd).unwrap();
        assert_eq!((first.past.attempts.len(), first.is_cut_short), (10_500, false));
        let bookmark = Bookmark::parse(&first.bookmark.to_string());
        let second = read_through(bookmark, earliest, &mut schedd).unwrap();
        assert_eq!((second.past.attempts.len(), second.bookmark), (61, bookmark));
        assert_eq!(stops, [-60, -60, 10_441]);
    }

    #[test]
    fn without_epochs_the_history_is_read_back_to_the_last_job_seen() {
        let mut stops = Vec::new();
        let mut schedd = |arguments: &[&str]| {
            if arguments[0] == "-epochs" {
                return Err(ToolError::NotInstalled { tool: "epochs".into() });
            }
            stops.push(arguments[1].to_owned());
            Ok([9, 8].map(|job| ad(job, "JobStatus = 4")).concat())
        };
        let earliest = Timestamp::from_seconds(START);
        let first = read_through(Bookmark::default(), earliest, &mut schedd).unwrap();
        assert_eq!(first.past.attempts.len(), 2);
        read_through(Bookmark::parse(&first.bookmark.to_string()), earliest, &mut schedd).unwrap();
        assert!(stops[1].starts_with("(ClusterId == 9 && ProcId == 0) || "), "{stops:?}");
    }
}
