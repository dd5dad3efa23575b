//! Follows the startd's history, where each attempt leaves one ad, across rotations and restarts.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use roost_condor::Ad;
use roost_model::Timestamp;
use serde::{Deserialize, Serialize};

/// Longer lines are a job's own text, such as its environment, which the agent has no use for.
const MAX_LINE_BYTES: u64 = 16 << 10;
/// Only ad lines up to this many bytes are kept whole; real ads take 4 to 10 kB.
const MAX_AD_BYTES: usize = 4 << 20;
/// The line that ends each ad, with its offset, job and time.
const BANNER: &[u8] = b"*** ";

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
            Some(file) if self.is_in(&file) => return self.read_file(file, self.offset, take),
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
            self.read_file(file, std::mem::take(&mut offset), |ad| {
                if completed(ad) > seen_until {
                    take(ad);
                }
            })?;
        }
        Ok(())
    }

    fn is_in(&self, file: &File) -> bool {
        let mut found = vec![0; self.banner.len()];
        let start = self.offset - self.banner.len() as u64;
        self.offset > 0 && file.read_exact_at(&mut found, start).is_ok() && found == self.banner
    }

    fn read_file(
        &mut self,
        mut file: File,
        from: u64,
        mut take: impl FnMut(&Ad),
    ) -> io::Result<()> {
        file.seek(SeekFrom::Start(from))?;
        let mut reader = BufReader::new(file);
        let (mut offset, mut ad, mut line) = (from, Vec::new(), Vec::new());
        loop {
            line.clear();
            offset += reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") {
                match reader.skip_until(b'\n')? {
                    skipped if skipped > 0 && line.len() as u64 == MAX_LINE_BYTES => {
                        offset += skipped as u64
                    }
                    _ => return Ok(()),
                }
            } else if line.starts_with(BANNER) {
                let parsed = Ad::parse(&String::from_utf8_lossy(&std::mem::take(&mut ad)));
                *self = Self { offset, banner: line.clone(), completed: completed(&parsed) };
                take(&parsed);
            } else if ad.len() < MAX_AD_BYTES || super::ads::is_needed(&line) {
                ad.extend_from_slice(&line);
            }
        }
    }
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
            "ClusterId = {cluster}\nCompletionDate = {cluster}\n*** Offset = 0 ClusterId = {cluster}\n"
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
        assert_eq!(history.news(), [2]);
        history.append(&third[third.len() - 3..]);
        assert_eq!(history.news(), [3]);
        assert_eq!(history.news(), [0; 0]);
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
