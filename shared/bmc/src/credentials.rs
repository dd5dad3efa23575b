//! Reads the file that holds a BMC's user and password. No message quotes what is in it.

use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use roost_program::{Failure, files};

/// The value of the `Authorization` header.
pub fn authorization(path: &Path) -> Result<String, Failure> {
    Ok(format!("Basic {}", BASE64_STANDARD.encode(read(path)?)))
}

/// `user:password`.
pub fn read(path: &Path) -> Result<String, Failure> {
    refuse_if_public(path)?;
    pair(&files::read_text(path)?).ok_or_else(|| {
        Failure::bad_input(format!("{} must hold one line, user:password", path.display()))
    })
}

/// Refuses a file with a BMC's password that every user, and so every job, may read.
pub fn refuse_if_public(path: &Path) -> Result<(), Failure> {
    let is_public = |file: Metadata| file.is_file() && file.permissions().mode() & 0o004 != 0;
    if !path.metadata().is_ok_and(is_public) {
        return Ok(());
    }
    let path = path.display();
    Err(Failure::bad_input(format!(
        "everyone can read the BMC's password in {path}: change the password, give the file to \
         the daemon's group, and run chmod o-r {path}"
    )))
}

pub fn unencrypted() -> Failure {
    Failure::bad_input(
        "a BMC's password is never sent over http:// to another machine: use https://",
    )
}

/// `user:password`, or the two on a line each. Spaces at the ends of a line are dropped.
fn pair(text: &str) -> Option<String> {
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    match lines.skip_while(|line| line.starts_with('#')).collect::<Vec<_>>()[..] {
        [pair] if pair.find(':').is_some_and(|colon| colon > 0) => Some(pair.to_owned()),
        [user, password] if !user.contains([':', '=']) => Some(format!("{user}:{password}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_read_however_they_were_saved() {
        for text in ["ro:#a:b c", "ro:#a:b c \r\n\r\n", "# rack 4\nro:#a:b c\n", "ro\r\n#a:b c\r\n"]
        {
            assert_eq!(pair(text).as_deref(), Some("ro:#a:b c"), "{text}");
        }
        for text in ["", "secret", ":secret", "a:b\nc:d", "user=a\npassword=b"] {
            assert_eq!(pair(text), None, "{text}");
        }
    }
}
