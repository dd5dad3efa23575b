//! A service's token, which is read from a file and kept out of every message.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use roost_program::{Failure, files};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// It has no `Debug` or `Display`, so that it cannot be printed by mistake.
pub(crate) struct Token(String);

impl Token {
    /// No message quotes what is in the file.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let text = files::read_text(path)?;
        let lines = text.split(['\r', '\n']).map(str::trim);
        let lines: Vec<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.~+/=".contains(c);
        match lines[..] {
            [token] if token.len() <= 2000 && token.chars().all(is_allowed) => {
                Ok(Self(token.into()))
            }
            _ => Err(Failure::bad_input(format!(
                "{} must hold the service's token alone, on one line",
                path.display()
            ))),
        }
    }

    pub fn in_header(&self) -> &str {
        &self.0
    }

    pub fn in_query(&self) -> String {
        utf8_percent_encode(&self.0, ESCAPED).to_string()
    }

    /// Services quote a bad request back, and the token with it.
    pub fn hidden_in(&self, text: &str) -> String {
        text.replace(&self.in_query(), "[token]").replace(&self.0, "[token]")
    }
}

/// Whether every user of this machine may read the file.
pub(crate) fn is_public(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0)
}
