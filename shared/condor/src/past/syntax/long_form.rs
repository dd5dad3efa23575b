//! An ad of `Name = value` lines, closed by a `***` banner in a history file and by a blank line
//! in a tool's output.

use super::scan::{Found, find_near, line};
use crate::literal::is_name;
use crate::past::record::{Key, Quoted, Record};

pub(super) fn read(bytes: &[u8], at_end: bool, record: &mut Record) -> Option<(Found, usize)> {
    let (first, after_first) = line(bytes, 0, at_end)?;
    // Condor_q's heading, an event's closing dots, and a banner whose ad was in the last file.
    if [&b"-- "[..], b"...", b"***"].iter().any(|mark| first.starts_with(mark)) {
        return Some((Found::Filler, after_first));
    }
    if !split(first).is_some_and(|(name, _)| is_name(name)) {
        return Some((Found::Stray, after_first));
    }
    let identity = [Key::known("ClusterId"), Key::known("ProcId")];
    let (mut at, mut first_repeat) = (0, None);
    loop {
        let (text, next) = line(bytes, at, at_end)?;
        let whole = bytes[at..next].ends_with(b"\n");
        match text.first() {
            Some(b'*') if text.starts_with(b"***") => {
                note_banner(&text[3..], record);
                return Some((Found::Bannered, next));
            }
            None if whole => return Some((Found::Record, next)),
            None => return Some((Found::Unclosed, next)),
            // The last line may have lost the end of its value, unless that is a closed string.
            _ if !whole && !text.ends_with(b"\"") => return Some((Found::Unfinished, next)),
            Some(b'{' | b'<' | b'0'..=b'9') => return Some((Found::Broken, at)),
            _ => {}
        }
        let (name, value) = split(text).unwrap_or_default();
        let value = value.trim_ascii_start();
        if is_open(name, value) {
            at = match rest_of_string(bytes, next, at_end)? {
                Rest::Ends(after) if value.starts_with(b"\"") => after,
                Rest::CutOff => return Some((Found::Unfinished, bytes.len())),
                _ => return Some((Found::Torn { is_jobs_own: is_jobs_own(name) }, next)),
            };
            continue;
        }
        if let Some(key) = record.key(name) {
            // The strict check is several times as fast.
            let value =
                str::from_utf8(value).map_or_else(|_| String::from_utf8_lossy(value), Into::into);
            if let Some(earlier) = record.get(key) {
                let repeat = *first_repeat.get_or_insert(at);
                // Another job's ad began where this one was cut off.
                if identity.contains(&key) && earlier != value {
                    return Some((Found::Broken, repeat));
                }
            }
            record.set_text(key, &value);
        }
        at = next;
    }
}

/// Whether a running job can set this attribute, with `condor_chirp`.
fn is_jobs_own(name: &[u8]) -> bool {
    matches!(name, [b'C' | b'c', b'H' | b'h', b'I' | b'i', b'R' | b'r', b'P' | b'p', ..])
}

/// Whether the line may end inside a string.
///
/// HTCondor writes a line break in a string as it is, so a job can write lines that look like
/// attributes, or like the banner that ends its ad. It puts a backslash before each quote in a
/// string, but not before a backslash.
#[inline]
fn is_open(name: &[u8], value: &[u8]) -> bool {
    let is_string = value.first() == Some(&b'"');
    if !is_jobs_own(name) {
        // An expression can begin with a string too.
        return is_string
            && (value.len() == 1 || !value.ends_with(b"\""))
            && closing(&value[1..]).is_none();
    }
    if is_string && closing(&value[1..]) == Some(value.len().wrapping_sub(2)) {
        return false;
    }
    let quotes = value.iter().filter(|&&byte| byte == b'"').count();
    quotes % 2 == 1 || value.contains(&b'\'') || (quotes > 0 && value.contains(&b'\\'))
}

/// The place of the first quote with no backslash before it.
fn closing(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'"', text).find(|&at| at == 0 || text[at - 1] != b'\\')
}

enum Rest {
    /// The string closes at the end of a line, and the next line begins here.
    Ends(usize),
    /// Its first quote is in the middle of a line, so it is not known where the string ends.
    Unclear,
    CutOff,
}

/// Follows an open string from the line at `at`. `None` asks for more bytes.
fn rest_of_string(bytes: &[u8], at: usize, at_end: bool) -> Option<Rest> {
    let Some(quote) = closing(&bytes[at..]) else { return at_end.then_some(Rest::CutOff) };
    let (after, next) = line(bytes, at + quote + 1, at_end)?;
    Some(if after.is_empty() { Rest::Ends(next) } else { Rest::Unclear })
}

#[inline]
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let equals = find_near(b'=', line)?;
    Some((line[..equals].trim_ascii(), &line[equals + 1..]))
}

/// In an epoch history, the banner's first word is the record's type, in capitals.
fn note_banner(banner: &[u8], record: &mut Record) {
    let word = banner.trim_ascii_start().split(|&byte| byte == b' ').next().unwrap_or_default();
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_') {
        record.set(Key::known("EpochAdType"), Quoted(&String::from_utf8_lossy(word)));
    }
}
