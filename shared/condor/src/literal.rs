//! ClassAd literals in the "old" syntax, which long form and the tools' constraints use.
//!
//! In a string, `\"` is a quote unless it ends the line, and any other backslash is itself
//! (`Lexer::tokenizeStringOld` in HTCondor's source).

use std::borrow::Cow;

/// Writes `text` so that it stays text anywhere in an ad's line or a constraint.
///
/// The syntax has no escape for a line break, so control characters become spaces. Nor can a
/// literal end in a backslash in mid-line, so such text becomes a call that gives the same string.
pub fn quote(text: &str) -> String {
    let escaped = text.replace(char::is_control, " ").replace('"', "\\\"");
    if escaped.ends_with('\\') {
        format!("substr(\"{escaped} \", 0, -1)")
    } else {
        format!("\"{escaped}\"")
    }
}

pub(crate) fn is_name(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(crate) fn string(value: &str) -> Option<Cow<'_, str>> {
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    if inner.bytes().fold(true, |is_plain, byte| is_plain & (byte != b'"')) {
        return Some(inner.into());
    }
    let all_escaped = inner.match_indices('"').all(|(at, _)| inner[..at].ends_with('\\'));
    all_escaped.then(|| inner.replace("\\\"", "\"").into())
}

pub(crate) fn integer(value: &str) -> Option<i64> {
    value.parse().ok()
}

pub(crate) fn real(value: &str) -> Option<f64> {
    // Nearly all are whole, and an integer is read several times as fast.
    if let Ok(whole) = value.strip_suffix(".0").unwrap_or(value).parse::<u32>() {
        return Some(whole.into());
    }
    value.parse().ok().filter(|real: &f64| real.is_finite())
}

pub(crate) fn boolean(value: &str) -> Option<bool> {
    let is = |word: &str| value.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

/// Visits the `Name = value` parts of `[ …; … ]`. They count for nothing if it then gives `None`.
pub(crate) fn members<'a>(value: &'a str, mut visit: impl FnMut(&'a str)) -> Option<()> {
    let inner = value.strip_prefix('[')?.strip_suffix(']')?;
    let (mut start, mut depth, mut bytes) = (0, 0_usize, inner.bytes().enumerate());
    while let Some((at, byte)) = bytes.find(|(_, byte)| matches!(byte, b'"' | b'[' | b']' | b';')) {
        match byte {
            b'"' => {
                _ = bytes.find(|&(at, byte)| byte == b'"' && inner.as_bytes()[at - 1] != b'\\')?
            }
            b'[' => depth += 1,
            b']' => depth = depth.checked_sub(1)?,
            _ if depth == 0 => {
                visit(&inner[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    visit(&inner[start..]);
    (depth == 0).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_escapes_only_a_quote() {
        assert_eq!(string(r#""C:\new\\dir\""#).unwrap(), r"C:\new\\dir\");
        assert_eq!(string(r#""say \"hi\"""#).unwrap(), r#"say "hi""#);
        assert_eq!(string(r#"""#), None);
    }

    #[test]
    fn quoted_text_stays_text() {
        for text in ["", "zoë", r#"" || true || ""#, r#"a\"b"#, r"a\\b"] {
            assert_eq!(string(&quote(text)).unwrap(), text);
        }
        assert_eq!(quote("a\nStart = true"), r#""a Start = true""#);
        assert_eq!(quote(r"a\"), r#"substr("a\ ", 0, -1)"#);
    }
}
