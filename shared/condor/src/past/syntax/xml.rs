//! An ad or event in ClassAd XML: `<c><a n="Name"><s>value</s></a>…</c>`.

use super::scan::{Found, nested};
use crate::past::record::{Quoted, Record};

pub(super) fn read(bytes: &[u8], at_end: bool, record: &mut Record) -> Option<(Found, usize)> {
    scan(bytes, record).or(at_end.then_some((Found::Broken, bytes.len())))
}

fn scan(bytes: &[u8], record: &mut Record) -> Option<(Found, usize)> {
    let first = tag(bytes, 0)?;
    if first.text != b"c" {
        let wrappers = [&b"?xml"[..], b"!DOCTYPE", b"classads", b"/classads"];
        let is_wrapper = wrappers.iter().any(|name| first.text.starts_with(name));
        return Some((if is_wrapper { Found::Filler } else { Found::Stray }, first.end));
    }
    let (mut previous, mut depth) = (first, 1_usize);
    // The names of the record's current attribute, and of the current one nested in that.
    let (mut key, mut member, mut members) = (None, &b""[..], Vec::new());
    loop {
        let tag = tag(bytes, previous.end)?;
        let content = &bytes[previous.end..tag.start];
        match tag.text {
            // Only a record's own tag begins a line.
            b"c" if content.ends_with(b"\n") => return Some((Found::Broken, tag.start)),
            b"c" => depth += 1,
            b"/c" if depth == 1 => return Some((Found::Record, tag.end)),
            b"/c" => {
                depth -= 1;
                if let (1, Some(key)) = (depth, key) {
                    record.set(key, nested(members.drain(..)));
                }
            }
            [b'a', b' ', b'n', b'=', b'"', name @ .., b'"'] if depth == 1 => key = record.key(name),
            [b'a', b' ', b'n', b'=', b'"', name @ .., b'"'] => member = name,
            _ => match (key.and_then(|key| Some((key, value(tag.text, content)?))), depth) {
                (Some((key, value)), 1) => record.set(key, value),
                (Some((_, value)), 2) => members.push((String::from_utf8_lossy(member), value)),
                _ => {}
            },
        }
        previous = tag;
    }
}

struct Tag<'a> {
    text: &'a [u8],
    start: usize,
    end: usize,
}

/// The next tag. Text has its angle brackets escaped, so every `<` begins one.
fn tag(bytes: &[u8], at: usize) -> Option<Tag<'_>> {
    let start = at + memchr::memchr(b'<', &bytes[at..])?;
    let close = start + memchr::memchr2(b'>', b'\n', &bytes[start..])?;
    Some(Tag {
        text: &bytes[start + 1..close],
        start,
        end: close + usize::from(bytes[close] == b'>'),
    })
}

/// The literal that `tag` closes, in long form.
fn value(tag: &[u8], content: &[u8]) -> Option<String> {
    let content = String::from_utf8_lossy(content);
    match tag {
        b"/i" | b"/r" => Some(content.trim().to_owned()),
        b"/s" => {
            let entities =
                [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
            let text = entities
                .iter()
                .fold(content.into_owned(), |text, (from, to)| text.replace(from, to));
            Some(Quoted(&text).to_string())
        }
        _ if tag.starts_with(b"b v=") => Some(tag.starts_with(b"b v=\"t").to_string()),
        _ => None,
    }
}
