//! An ad of `Name = value` lines, closed by a `***` banner in a history file and by a blank line
//! in a tool's output.

use super::order::{Order, Place};
use super::scan::{Found, find_near, line};
use crate::literal::is_name;
use crate::past::record::{Key, Quoted, Record};

pub(super) fn read(
    bytes: &[u8],
    at_end: bool,
    record: &mut Record,
    order: &mut Order,
) -> Option<(Found, usize)> {
    let (first, after_first) = line(bytes, 0, at_end)?;
    // Condor_q's heading, an event's closing dots, and a banner whose ad was in the last file.
    if [&b"-- "[..], b"...", b"***"].iter().any(|mark| first.starts_with(mark)) {
        return Some((Found::Filler, after_first));
    }
    if !split(first).is_some_and(|(name, _)| is_name(name)) {
        return Some((Found::Stray, after_first));
    }
    let identity = [Key::known("ClusterId"), Key::known("ProcId")];
    let (mut at, mut place, mut first_repeat) = (0, Place::default(), None);
    let (found, length) = loop {
        (at, place) = order.follow(bytes, (at, place), record);
        let (text, next) = line(bytes, at, at_end)?;
        if let Some(ending) = ending(text, bytes[at..next].ends_with(b"\n")) {
            break (ending, if ending == Found::Broken { at } else { next });
        }
        let (name, value) = split(text).unwrap_or_default();
        let (key, value) = (record.key(name), value.trim_ascii_start());
        let (label, before) = (text.len() - value.len(), place);
        place = Place::after(name);
        if !name.is_empty() && !is_jobs_own(name) {
            order.learn(before, &text[..label], key, place);
        }
        if is_open(name, value) {
            at = match rest_of_string(bytes, next, at_end)? {
                Rest::Ends(after) if value.starts_with(b"\"") => after,
                Rest::CutOff => break (Found::Unfinished, bytes.len()),
                _ => break (Found::Torn { is_jobs_own: is_jobs_own(name) }, next),
            };
            continue;
        }
        if let Some(key) = key
            && let Some(earlier) = record.point(key, at + label..at + text.len())
        {
            let repeat = *first_repeat.get_or_insert(at);
            // Another job's ad began where this one was cut off.
            if identity.contains(&key) && bytes[earlier] != *value {
                break (Found::Broken, repeat);
            }
        }
        at = next;
    };
    record.copy_from(bytes);
    if found == Found::Bannered {
        note_banner(bytes[at + 3..length].trim_ascii_end(), record);
    }
    Some((found, length))
}

/// What the ad is, if it ends at this line. A broken one ends before it.
fn ending(text: &[u8], whole: bool) -> Option<Found> {
    Some(match text.first() {
        Some(b'*') if text.starts_with(b"***") => Found::Bannered,
        None if whole => Found::Record,
        None => Found::Unclosed,
        // The last line may have lost the end of its value, unless that is a closed string.
        _ if !whole && !text.ends_with(b"\"") => Found::Unfinished,
        Some(b'{' | b'<' | b'0'..=b'9') => Found::Broken,
        _ => return None,
    })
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
