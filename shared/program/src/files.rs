//! Reads the small text files that people save, and writes files whole or not at all.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::Failure;

pub use crate::text::decode;

/// Far above any configuration file or table; it stops a wrong path from filling memory.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Reads a file of settings or secrets, as [`decode`] does.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    only_text(path.display(), decode(&read_bytes(path)?))
}

/// Reads a file that may name people and places in any code page.
#[cfg(feature = "any-text")]
pub fn read_any_text(path: &Path) -> Result<String, Failure> {
    only_text(path.display(), crate::text::decode_any(&read_bytes(path)?))
}

/// Reads a file of up to [`MAX_TEXT_BYTES`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|f| f.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Ok(length) if length as u64 <= MAX_TEXT_BYTES => Ok(bytes),
        Ok(_) => Err(Failure::bad_input(format!("{} is over 64 MiB", path.display()))),
        Err(error) => Err(unreadable(path, &error)),
    }
}

/// Refuses what was decoded from `file` if it has a zero byte, which no text has.
pub fn only_text(file: impl Display, text: String) -> Result<String, Failure> {
    if text.contains('\0') {
        return Err(Failure::bad_input(format!(
            "{file} is not text, or is UTF-16 with no byte order mark; save it as UTF-8"
        )));
    }
    Ok(text)
}

/// The failure for a file that cannot be read, which names it.
pub fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let message = format!("cannot read {}: {error}", path.display());
    match error.kind() {
        io::ErrorKind::PermissionDenied => Failure::Failed(message),
        _ => Failure::BadInput(message),
    }
}

/// Replaces the file at `path`, with permissions `mode`. A power cut leaves the old or the new.
pub fn replace(path: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(".new");
    let mut options = OpenOptions::new();
    let mut file = options.write(true).create(true).truncate(true).mode(mode).open(&draft)?;
    // The umask, or a draft left by a crash, may have given it another mode.
    file.set_permissions(Permissions::from_mode(mode))?;
    file.write_all(contents)?;
    file.sync_all()?;
    fs::rename(&draft, path)?;
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    File::open(folder.unwrap_or(Path::new(".")))?.sync_all()
}
