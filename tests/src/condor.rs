//! The release of HTCondor that the test pools run, and the Debian root that holds it.

use std::path::{Path, PathBuf};
use std::process::Command;

const BUILD_ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/build-root");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condor {
    V23,
    V25,
}

impl Condor {
    /// The one that `ROOST_CONDOR` names, else the newest.
    pub fn under_test() -> Self {
        match std::env::var("ROOST_CONDOR").as_deref() {
            Ok("23") => Self::V23,
            Ok("25") | Err(_) => Self::V25,
            Ok(other) => panic!("ROOST_CONDOR is {other}: give 23 or 25"),
        }
    }

    /// Builds the root under `cache`, unless it is there already.
    pub(crate) fn debian_root(self, cache: &Path) -> PathBuf {
        let suite = match self {
            Self::V23 => "trixie",
            Self::V25 => "forky",
        };
        let root = cache.join(suite);
        let built = Command::new("bash").arg(BUILD_ROOT).arg(&root).arg(suite).output().unwrap();
        let (stdout, stderr) = (&built.stdout, &built.stderr);
        let said = String::from_utf8_lossy(stdout) + String::from_utf8_lossy(stderr);
        assert!(built.status.success(), "cannot build {}:\n{said}", root.display());
        root
    }
}
