//! Reads a daemon's TOML file, with errors that name the file, the line and the key.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::{Failure, files};

/// Reads the file at `path`; with no file, every setting has its default.
///
/// `T` should deny unknown fields, so that a misspelt key is an error.
pub fn load<T: DeserializeOwned + Default>(path: Option<&Path>) -> Result<T, Failure> {
    let Some(path) = path else { return Ok(T::default()) };
    parse(path, &files::read_text(path)?)
}

/// As [`load`], for the `text` of the file at `path`.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Failure> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    toml::from_str(&text).map_err(|error| {
        let place = error.span().map_or_else(String::new, |span| place(&text, span.start));
        let cause = error.message().replace("unknown field", "unknown key");
        let hint = error.span().and_then(|span| pasted(line_at(&text, span.start).1));
        let hint = hint.unwrap_or_default();
        Failure::bad_input(format!("{}{place}: {}{hint}", path.display(), cause.trim_end()))
    })
}

/// The file that a check should read: the one given, or else the one that the daemon's unit names.
pub fn or_installed(given: Option<PathBuf>, name: &str) -> Option<PathBuf> {
    // One that cannot be looked for is tried, so that the check says why.
    let is_there = |path: &PathBuf| path.try_exists().unwrap_or(true);
    given.or_else(|| Some(Path::new("/etc/roost").join(name)).filter(is_there))
}

/// What `check-config` prints once the settings have passed.
pub fn print_valid(path: Option<&Path>) -> Result<(), Failure> {
    crate::table::print_text(&match path {
        Some(path) => format!("the settings in {} are valid\n", path.display()),
        None => "there is no file of settings; the flags and defaults are valid\n".to_owned(),
    })
}

/// The line number and key at `offset`. The value is left out, since it may be a secret.
fn place(text: &str, offset: usize) -> String {
    let (number, line) = line_at(text, offset);
    match line.split_once('=') {
        Some((key, _)) => format!(", line {number}, key `{}`", key.trim()),
        None => format!(", line {number}"),
    }
}

fn line_at(text: &str, offset: usize) -> (usize, &str) {
    let number = text.get(..offset).unwrap_or(text).matches('\n').count() + 1;
    (number, text.lines().nth(number - 1).unwrap_or_default())
}

/// Names what a web page or a word processor put into `line`, and the eye does not catch.
fn pasted(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '“' | '”' | '„' | '‘' | '’' => {
            Some("; the line has curly quotes, so type plain ones")
        }
        _ if c.is_whitespace() && !c.is_ascii() => {
            Some("; the line has a no-break space, so type a plain one")
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Settings {
        pue: Option<roost_model::Pue>,
    }

    fn load_bytes(bytes: &[u8]) -> Result<Settings, String> {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("roost.toml");
        std::fs::write(&path, bytes).unwrap();
        load(Some(&path)).map_err(|e| e.to_string().replace(dir.path().to_str().unwrap(), ""))
    }

    #[test]
    fn an_error_names_the_file_the_key_and_the_fix() {
        assert_eq!(
            load_bytes(b"# room 1\npue = 0.9\n").unwrap_err(),
            "/roost.toml, line 2, key `pue`: `0.9` is not valid as a PUE: \
             give a number from 1 to 10, such as 1.4"
        );
        assert_eq!(
            load_bytes(b"peu = 1.2").unwrap_err(),
            "/roost.toml, line 1, key `peu`: unknown key `peu`, expected `pue`"
        );
    }

    #[test]
    fn what_was_pasted_from_a_page_is_named() {
        let error = |text: &str| load_bytes(text.as_bytes()).unwrap_err();
        assert!(error("pue =\u{a0}1.2").ends_with("has a no-break space, so type a plain one"));
        assert!(error("pue = “1.2”").ends_with("has curly quotes, so type plain ones"));
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let clean = load_bytes(b"pue = 1.2\n");
        assert!(clean.is_ok());
        assert_eq!(load_bytes(b"\xef\xbb\xbfpue = 1.2\r\n"), clean);
        assert_eq!(load_bytes(b"# caf\xe9\r\npue = 1.2\r\n"), clean);
        assert_eq!(load_bytes(b"# room 1\rpue = 1.2\r"), clean);
        let utf16 = "\u{feff}pue = 1.2\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        assert_eq!(load_bytes(&utf16.collect::<Vec<_>>()), clean);
    }
}
