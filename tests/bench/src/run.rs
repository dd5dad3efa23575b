//! One run of a benchmark.

use std::path::Path;

/// What a row is given.
pub struct Run<'a> {
    pub is_smoke: bool,
    pub is_long: bool,
    /// Empty, on the disk of `TMPDIR` or else of `/var/tmp`, and removed afterwards.
    pub folder: &'a Path,
}

impl Run<'_> {
    /// A size or a time: the one to measure with, or the one for `--smoke`.
    pub fn size<T>(&self, full: T, smoke: T) -> T {
        if self.is_smoke { smoke } else { full }
    }
}
