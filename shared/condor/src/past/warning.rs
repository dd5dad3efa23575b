//! What a reader skipped or had to assume.

use std::fmt;
use std::sync::Arc;

/// More warnings about one file than this are only counted.
pub const MAX_WARNINGS_PER_FILE: usize = 20;

/// Something that was skipped or assumed, and where in which file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    pub file: Arc<str>,
    /// In the unpacked text. `None` for a warning about the whole file.
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// One file's warnings.
pub(super) struct Warnings {
    file: Arc<str>,
    kept: Vec<Warning>,
    more: u64,
}

impl Warnings {
    pub fn new(file: &str) -> Self {
        Self { file: file.into(), kept: Vec::new(), more: 0 }
    }

    /// Those about the whole file are few, and always kept.
    pub fn add(&mut self, line: Option<u64>, message: impl fmt::Display) {
        if line.is_some() && self.kept.len() >= MAX_WARNINGS_PER_FILE {
            self.more += 1;
        } else {
            self.kept.push(Warning { file: self.file.clone(), line, message: message.to_string() });
        }
    }

    /// Those about the whole file come first, since they may explain the others.
    pub fn finish(mut self) -> Vec<Warning> {
        self.kept.sort_by_key(|warning| warning.line.is_some());
        let more = self.more;
        if more > 0 {
            self.add(None, format_args!("{more} more warnings are not shown"));
        }
        self.kept
    }
}

pub(super) const IMPOSSIBLE_DATES: &str =
    "its dates are impossible, so the record is damaged and is left out";

/// The records of one input that are no attempts.
#[derive(Default)]
pub(super) struct LeftOut {
    pub damaged: u64,
    pub off_workers: u64,
}
