//! The file by which a data directory names its PostgreSQL database.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use roost_program::files;
use serde::Deserialize;

use super::file::{create_private_file, io_error};
use crate::error::Result;
use crate::{Database, LedgerError};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pointer {
    url: String,
    password_file: Option<PathBuf>,
}

pub(crate) fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("database.toml")
}

pub(crate) fn read(data_dir: &Path) -> Result<Option<Database>> {
    let path = path(data_dir);
    let text = match fs::read(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        bytes => files::decode(&bytes.map_err(|error| io_error(&path, error))?),
    };
    let refused = |cause: &str| LedgerError::Refused(format!("{}: {cause}", path.display()));
    let Pointer { url, password_file } =
        toml::from_str(&text).map_err(|error| refused(error.message()))?;
    Database::new(&url, password_file.as_deref()).map(Some).map_err(|cause| refused(&cause))
}

/// Replaces it whole, so that no reader finds half of it.
pub(crate) fn write(data_dir: &Path, database: &Database) -> Result<()> {
    if read(data_dir).ok().flatten().as_ref() == Some(database) {
        return Ok(());
    }
    // A JSON string is a TOML string too.
    let quoted = |text: &str| serde_json::Value::from(text);
    let mut text = format!(
        "# Written by Roost: this directory's ledger is in PostgreSQL.\nurl = {}\n",
        quoted(&database.to_string())
    );
    if let Some(file) = database.password_file() {
        text += &format!("password_file = {}\n", quoted(&file.to_string_lossy()));
    }
    let (path, draft) = (path(data_dir), data_dir.join("database.toml.new"));
    let replace = || {
        let _ = fs::remove_file(&draft);
        create_private_file(&draft)?;
        let mut file = File::options().write(true).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, &path)?;
        File::open(std::path::absolute(data_dir)?)?.sync_all()
    };
    replace().map_err(|error| io_error(&path, error))
}
