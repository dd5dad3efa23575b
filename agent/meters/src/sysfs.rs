//! Reads the kernel's one-value files.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// What a folder holds, in order of name; nothing if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn text(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn number(file: &Path) -> Result<u64, String> {
    let text = fs::read_to_string(file).map_err(|error| {
        let denied = error.kind() == io::ErrorKind::PermissionDenied;
        let fix =
            if denied { "; as root, run `roost-agent grant-meters --group GROUP`" } else { "" };
        format!("cannot read {}: {error}{fix}", file.display())
    })?;
    text.trim().parse().map_err(|_| format!("{} does not hold a number", file.display()))
}
