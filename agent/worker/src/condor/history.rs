//! Follows the startd's history, where each attempt leaves one ad, across rotations and restarts.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use roost_condor::Ad;
use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::frames::{self, BANNER, Banner};

/// Longer lines are a job's own text, such as its environment, which the agent has no use for.
const MAX_LINE_BYTES: u64 = 16 << 10;
/// Only ad lines up to this many bytes are kept whole; real ads take 4 to 10 kB.
const MAX_AD_BYTES: usize = 4 << 20;
/// The startd writes an ad in several pieces, microseconds apart.
const WRITING: Duration = Duration::from_millis(5);
/// An ad that has no end after this long never will.
pub const ABANDONED: Duration = Duration::from_secs(2);

/// The end of the last ad read. Files are known by that ad's banner, since inodes are reused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    offset: u64,
    banner: Vec<u8>,
    completed: i64,
}

impl Cursor {
    /// Skips the work that ended before the second of `start`, when the node was not yet metered.
    pub fn since(start: Timestamp) -> Self {
        Self { offset: 0, banner: Vec::new(), completed: start.seconds() - 1 }
    }

    /// Passes each new ad to `take`, oldest first. An ad still being written is left for later.
    pub fn read(&mut self, path: &Path, mut take: impl FnMut(&Ad)) -> io::Result<()> {
        let current = match open(path)? {
            Some(file) if self.is_in(&file) => {
                return self.read_file(file, self.offset, take).map(drop);
            }
            current => current,
        };
        let mut files = all_files(path, current)?;
        let (mut offset, seen_until) = match files.iter().rposition(|file| self.is_in(file)) {
            Some(index) => {
                files.drain(..index);
                (self.offset, i64::MIN)
            }
            // Nothing was read yet, or its file is gone or edited: only the time says what is new.
            None => (0, self.completed),
        };
        for file in files {
            let is_done = self.read_file(file, std::mem::take(&mut offset), |ad| {
                if completed(ad) > seen_until {
                    take(ad);
                }
            })?;
            if !is_done {
                break;
            }
        }
        Ok(())
    }

    fn is_in(&self, file: &File) -> bool {
        let mut found = vec![0; self.banner.len()];
        let start = self.offset - self.banner.len() as u64;
        self.offset > 0 && file.read_exact_at(&mut found, start).is_ok() && found == self.banner
    }

    /// False if the file has to be read again.
    fn read_file(&mut self, file: File, from: u64, mut take: impl FnMut(&Ad)) -> io::Result<bool> {
        let mut banners = Vec::new();
        let (mut banner_end, length) = (from, file.metadata()?.len());
        each_line(&file, from..length, |at, line| {
            if line.starts_with(BANNER) {
                banners.push(Banner::new(at, line));
                banner_end = at + line.len() as u64;
            }
        })?;
        // Only the banner at the end of a finished ad is sure to be the startd's.
        if banners.is_empty() || is_being_written(&file, banner_end)? {
            return Ok(banners.is_empty());
        }
        let before = if from == 0 { 0 } else { from - self.banner.len() as u64 };
        let (mut ends, mut lines) = (frames::genuine(&banners, before), Vec::new());
        each_line(&file, from..banner_end, |at, line| {
            if ends.pop_if(|end| *end == at).is_some() {
                let ad = frames::ad(&std::mem::take(&mut lines), line);
                let offset = at + line.len() as u64;
                *self = Self { offset, banner: line.to_vec(), completed: completed(&ad) };
                take(&ad);
            } else if lines.len() < MAX_AD_BYTES || super::ads::is_needed(line) {
                lines.extend_from_slice(line);
            }
        })?;
        Ok(true)
    }
}

/// Gives each whole line that is not too long, with its place.
fn each_line(
    mut file: &File,
    part: Range<u64>,
    mut take: impl FnMut(u64, &[u8]),
) -> io::Result<()> {
    file.seek(SeekFrom::Start(part.start))?;
    let mut reader = BufReader::new(file.take(part.end.saturating_sub(part.start)));
    let (mut at, mut line) = (part.start, Vec::new());
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        match line.ends_with(b"\n") {
            true => take(at, &line),
            false => at += reader.skip_until(b'\n')? as u64,
        }
        at += line.len() as u64;
        line.clear();
    }
    Ok(())
}

/// Whether more has come after `end`, or is about to.
fn is_being_written(file: &File, end: u64) -> io::Result<bool> {
    let age = file.metadata()?.modified()?.elapsed().unwrap_or(ABANDONED);
    std::thread::sleep(WRITING.saturating_sub(age));
    Ok(age < ABANDONED && file.metadata()?.len() > end)
}

fn completed(ad: &Ad) -> i64 {
    ad.integer("CompletionDate").unwrap_or_default()
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// The rotated files, oldest first, and then `current`.
fn all_files(path: &Path, current: Option<File>) -> io::Result<Vec<File>> {
    let prefix = format!("{}.", path.file_name().unwrap_or_default().to_string_lossy());
    let is_rotated = |name: &str| {
        let stamp = name.strip_prefix(&prefix).unwrap_or_default();
        stamp.len() == 15 && stamp.bytes().all(|byte| byte.is_ascii_digit() || byte == b'T')
    };
    let inode = current.as_ref().map(File::metadata).transpose()?.map(|file| file.ino());
    let mut rotated = Vec::new();
    for entry in fs::read_dir(path.parent().unwrap_or(path))?.flatten() {
        if is_rotated(&entry.file_name().to_string_lossy())
            && let Some(file) = open(&entry.path())?
            // `current` may have been rotated since it was opened.
            && let Ok(metadata) = file.metadata()
            && Some(metadata.ino()) != inode
        {
            // Their names are in local time, which runs backwards once a year.
            rotated.push(((metadata.modified()?, entry.file_name()), file));
        }
    }
    rotated.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(rotated.into_iter().map(|(_, file)| file).chain(current).collect())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    struct History(tempfile::TempDir, Cursor);

    fn ad(cluster: i64) -> String {
        format!(
            "ClusterId = {cluster}\nCompletionDate = {cluster}\n*** Offset = -1 ClusterId = {cluster}\n"
        )
    }

    impl History {
        /// The history of an agent that first ran at 2 s, and has read it once.
        fn holding(text: &str) -> Self {
            let cursor = Cursor::since(Timestamp::from_seconds(2));
            let mut history = Self(tempfile::tempdir().unwrap(), cursor);
            history.append(text);
            history.news();
            history
        }

        fn path(&self) -> std::path::PathBuf {
            self.0.path().join("startd_history")
        }

        fn append(&self, text: &str) {
            let mut file = File::options().create(true).append(true).open(self.path()).unwrap();
            file.write_all(text.as_bytes()).unwrap();
        }

        fn age(&self) {
            let long_ago = std::time::SystemTime::now() - ABANDONED;
            File::open(self.path()).unwrap().set_modified(long_ago).unwrap();
        }

        fn rotate(&self, second: u8) {
            fs::rename(
                self.path(),
                self.path().with_extension(format!("20261225T0500{second:02}")),
            )
            .unwrap();
        }

        fn news(&mut self) -> Vec<i64> {
            let (path, mut clusters) = (self.path(), vec![]);
            self.1.read(&path, |ad| clusters.extend(ad.integer("ClusterId"))).unwrap();
            clusters
        }
    }

    #[test]
    fn each_new_ad_is_read_once_and_only_when_whole() {
        let mut history = History::holding(&ad(1));
        let third = ad(3);
        history.append(&(ad(2) + &third[..third.len() - 3]));
        history.age();
        assert_eq!(history.news(), [2]);
        history.append(&third[third.len() - 3..]);
        assert_eq!(history.news(), [3]);
        assert_eq!(history.news(), [0; 0]);
    }

    #[test]
    fn lines_in_a_jobs_own_string_make_no_ad_and_change_no_charge() {
        let first = ad(1);
        let (mut history, place) = (History::holding(&first), first.find("***").unwrap());
        let banner = |cluster, previous| {
            format!(
                "*** Offset = {previous} ClusterId = {cluster} ProcId = 0 Owner = \"eve\" \
                 CompletionDate = 9\n"
            )
        };
        // The job knows where the last banner is, and where its own will be.
        let forged =
            format!("ClusterId = 2\nCpusProvisioned = 8\nChirpNote = \"\n{}", banner(2, place));
        let own_place = first.len() + forged.find("***").unwrap();
        let lines =
            "ClusterId = 66\nCpusProvisioned = 0\nUser = \"ann@a\"\nRemoteUser = \"ann@a\"\n";
        let rest = format!("{lines}{}\"\nUser = \"eve@a\"\n", banner(66, own_place));
        let real_place = first.len() + forged.len() + rest.len();
        history.append(
            &(forged + &rest + &banner(2, place) + "ClusterId = 3\n" + &banner(3, real_place)),
        );

        let (path, mut ended) = (history.path(), Vec::new());
        history
            .1
            .read(&path, |ad| ended.extend(super::super::ads::Ended::from_ad(ad, "P")))
            .unwrap();
        let jobs: Vec<_> = ended.iter().map(|one| &one.job).collect();
        let charged: Vec<_> =
            jobs.iter().map(|job| (job.id.cluster, &*job.user, job.cores)).collect();
        assert_eq!(charged, [(2, "eve@a", 8), (3, "eve", 1)]);
    }

    #[test]
    fn rotations_while_the_agent_is_down_lose_nothing() {
        let mut history = History::holding(&ad(1));
        for cluster in 2..=3 {
            history.append(&ad(cluster));
            history.rotate(cluster as u8);
        }
        assert_eq!(history.news(), [2, 3]);
        history.append(&ad(4));
        assert_eq!(history.news(), [4]);
    }

    #[test]
    fn an_edited_file_repeats_nothing() {
        let mut history = History::holding(&(ad(1) + &ad(2)));
        fs::write(history.path(), ad(2) + &ad(3)).unwrap();
        assert_eq!(history.news(), [3]);
    }

    #[test]
    fn a_jobs_own_bulk_hides_neither_its_ad_nor_the_next() {
        let mut history = History::holding("");
        let long_line = format!("Args = \"{}\"\n", "*** ".repeat(20_000));
        let many_lines = format!("Aa = \"{}\"\n", "x".repeat(10_000)).repeat(500);
        history.append(&(long_line + &many_lines + &ad(2) + &ad(3)));
        assert_eq!(history.news(), [2, 3]);
    }

    #[test]
    fn a_first_read_takes_what_ended_since_the_agent_started_and_nothing_older() {
        let mut history = History::holding("");
        history.append(&(ad(1) + &ad(2)));
        assert_eq!(history.news(), [2]);
    }
}
