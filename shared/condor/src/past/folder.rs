//! Finds the event logs and histories in a folder, among whatever else it holds.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::record::Record;
use super::{MAX_PREAMBLE_BYTES, ReadError, event, syntax, unpack};
use crate::attributes::Attributes;

/// A schedd's spool has this file. The folders in there hold what jobs and their owners wrote.
const SPOOL_MARK: &str = "job_queue.log";

/// The files in a folder and in those below it, in order of name. Hidden and empty ones are neither.
#[derive(Debug, Default)]
pub struct Folder {
    pub logs: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
}

impl Folder {
    /// It follows links to files, but not to folders, which could lead round in a circle.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let (mut found, mut folders) = (Self::default(), vec![path.to_owned()]);
        while let Some(folder) = folders.pop() {
            let is_spool = folder.join(SPOOL_MARK).exists();
            for entry in fs::read_dir(&folder).map_err(unreadable(&folder))? {
                let entry = entry.map_err(unreadable(&folder))?;
                let path = entry.path();
                if entry.file_name().as_encoded_bytes().starts_with(b".") {
                    continue;
                }
                if entry.file_type().map_err(unreadable(&path))?.is_dir() {
                    folders.extend((!is_spool).then_some(path));
                } else if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                    match is_log(File::open(&path).map_err(unreadable(&path))?) {
                        true => found.logs.push(path),
                        false => found.others.push(path),
                    }
                }
            }
        }
        found.logs.sort();
        found.others.sort();
        Ok(found)
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ReadError {
    move |error| ReadError { file: path.display().to_string(), problem: error.into() }
}

/// Whether an event or a job's ad comes within the text that a reader would look through.
fn is_log(file: File) -> bool {
    let (mut head, mut record) = (Vec::new(), Record::new(crate::PROJECT_ATTRIBUTE));
    // What was read before a fault still shows the kind, and the reader then reports the fault.
    let _ =
        unpack(file).and_then(|text| text.take(MAX_PREAMBLE_BYTES as u64).read_to_end(&mut head));
    let (mut rest, mut order) = (head.as_slice(), syntax::Order::default());
    while let Some((_, length)) = syntax::next(rest, true, &mut record, &mut order) {
        if event::is_event(&record) || record.job_id().is_some() {
            return true;
        }
        rest = &rest[length..];
    }
    false
}
