//! A test's folder: removed if the test passes, kept and pointed to if it fails.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;

use tempfile::TempDir;

/// Enough of a log to see why a daemon failed where the folder is out of reach, as in CI.
const TAIL_LINES: usize = 30;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new(parent: &Path) -> Self {
        let test = thread::current().name().unwrap_or("test").replace("::", "-");
        // Kept short, because a Unix socket's path has room for 107 bytes.
        let prefix = format!("{test:.40}-");
        let made = fs::create_dir_all(parent).and_then(|()| {
            tempfile::Builder::new()
                .prefix(&prefix)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)
        });
        let folder = made.unwrap_or_else(|e| panic!("cannot write in {}: {e}", parent.display()));
        fs::create_dir(folder.path().join("logs")).unwrap();
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        self.0.disable_cleanup(true);
        for entry in fs::read_dir(self.path().join("logs")).into_iter().flatten().flatten() {
            let text = fs::read_to_string(entry.path()).unwrap_or_default();
            let lines: Vec<&str> = text.lines().collect();
            if !lines.is_empty() {
                let tail = lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n");
                eprintln!("--- {}\n{tail}", entry.file_name().display());
            }
        }
        eprintln!("The test's files and logs are kept in {}", self.path().display());
    }
}
