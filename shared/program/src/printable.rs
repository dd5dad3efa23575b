//! Keeps users' text from driving a terminal, or from reordering the text around it.

use std::borrow::Cow;

/// A control character, a line or paragraph separator, or one of Unicode's `Bidi_Control`.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped<'a>(text: &'a str, kept: &[char], escape: fn(char) -> String) -> Cow<'a, str> {
    let is_escaped = |c: char| is_unsafe(c) && !kept.contains(&c);
    let is_plain = text.bytes().fold(true, |is, byte| is & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(is_escaped) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_escaped(c) { escape(c) } else { c.into() })
        .collect::<String>()
        .into()
}

/// One line, with each such character written as an escape like `\n` or `\u{1b}`.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    escaped(text, &[], |c| c.escape_default().to_string())
}

/// The same, but with its line breaks and tabs.
pub(crate) fn page(text: &str) -> Cow<'_, str> {
    escaped(text, &['\n', '\t'], |c| c.escape_default().to_string())
}

/// A JSON string, which reads back as `text`.
pub(super) fn json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    escaped(&quoted, &[], |c| format!("\\u{:04x}", u32::from(c))).into_owned()
}
