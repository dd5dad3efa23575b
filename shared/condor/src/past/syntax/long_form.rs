//! An ad of `Name = value` lines, closed by a `***` banner in a history file and by a blank line
//! in a tool's output.

use super::{Found, find_near, line};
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
            // The last line may have lost the end of its value, unless that is a closed string.
            _ if !whole && !text.ends_with(b"\"") => return Some((Found::Unfinished, next)),
            Some(b'{' | b'<' | b'0'..=b'9') => return Some((Found::Broken, at)),
            _ => {}
        }
        if let Some((key, value)) =
            split(text).and_then(|(name, value)| Some((Key::of(name)?, value)))
        {
            let value = value.trim_ascii_start();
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
