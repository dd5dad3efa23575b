//! An event in the log's text form, put into the attributes that its JSON and XML forms have.

use super::scan::{Found, line};
use crate::past::record::{Key, Quoted, Record};

pub(super) fn read(bytes: &[u8], at_end: bool, record: &mut Record) -> Option<(Found, usize)> {
    let (first, mut at) = line(bytes, 0, at_end)?;
    let first = String::from_utf8_lossy(first);
    let Some(header) = Header::parse(&first) else {
        let found = if begins_event(first.as_bytes()) { Found::Broken } else { Found::Stray };
        return Some((found, at));
    };
    header.store(record);
    loop {
        let (text, next) = line(bytes, at, at_end)?;
        // A file with no final line break may have the next file joined to these dots.
        if text.starts_with(b"...") {
            return Some((Found::Record, at + 3));
        }
        if begins_event(text) {
            return Some((Found::Unfinished, at));
        }
        if !bytes[at..next].ends_with(b"\n") {
            return Some((Found::Unfinished, next));
        }
        store_line(header.number, String::from_utf8_lossy(text).trim_start(), record);
        at = next;
    }
}

fn begins_event(line: &[u8]) -> bool {
    matches!(line, [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ', b'(', ..])
}

/// `001 (012.000.000) 2026-12-25 05:48:51 Job executing on host: <…>`
struct Header<'a> {
    number: u16,
    cluster: i64,
    proc: i64,
    time: &'a str,
    title: &'a str,
}

impl<'a> Header<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (number, rest) = line.split_once(" (")?;
        let (job, rest) = rest.split_once(") ")?;
        let mut job = job.split('.').map(|part| part.parse().ok());
        // A title shows that the time before it is whole.
        let colon = rest.find(':')?;
        let (time, title) = rest.split_at(colon + rest[colon..].find(' ')?);
        let (cluster, proc) = (job.next()??, job.next()??);
        Some(Self { number: number.parse().ok()?, cluster, proc, time, title: title.trim() })
    }

    fn store(&self, record: &mut Record) {
        record.set(Key::known("MyType"), Quoted("Event"));
        record.set(Key::known("EventTypeNumber"), self.number);
        record.set(Key::known("Cluster"), self.cluster);
        record.set(Key::known("Proc"), self.proc);
        record.set(Key::known("EventTime"), Quoted(self.time));
        let detail = self.title.split_once(": ").map(|(_, detail)| detail);
        match (self.number, detail) {
            (0, Some(host)) => record.set(Key::known("SubmitHost"), Quoted(host)),
            (1, Some(host)) => record.set(Key::known("ExecuteHost"), Quoted(host)),
            (4, _) => {
                store_after("Code ", "ReasonCode", self.title, record);
                store_after("Subcode ", "ReasonSubCode", self.title, record);
            }
            (14 | 15, host) => {
                store_after("Node ", "Node", self.title, record);
                if let Some(host) = host {
                    record.set(Key::known("ExecuteHost"), Quoted(host));
                }
            }
            (8, _) => record.set(Key::known("Info"), Quoted(self.title)),
            (40, _) if self.title == "Finished transferring output files" => {
                record.set(Key::known("Type"), crate::past::event::OUTPUT_FINISHED);
            }
            _ => {}
        }
    }
}

fn store_line(event: u16, line: &str, record: &mut Record) {
    match event {
        1 | 14 | 28 => {
            if let Some(slot) = line.strip_prefix("SlotName: ") {
                record.set(Key::known("SlotName"), Quoted(slot));
            } else if let Some((name, value)) = line.split_once(" = ")
                && let Some(key) = record.key(name.as_bytes())
                && record.get(key).is_none()
            {
                record.set(key, value);
            }
        }
        4 | 5 | 15 => store_usage(line, record),
        12 if line.starts_with("Code ") => store_after("Code ", "HoldReasonCode", line, record),
        _ => {}
    }
}

/// Stores the word after `label`, as in `… Code 21 Subcode 0`.
fn store_after(label: &str, name: &str, text: &str, record: &mut Record) {
    if let Some(code) = text.split_once(label).and_then(|(_, rest)| rest.split(' ').next()) {
        record.set(Key::known(name), code);
    }
}

fn store_usage(line: &str, record: &mut Record) {
    if let Some(usage) = line.strip_suffix("Run Remote Usage") {
        record.set(Key::known("RunRemoteUsage"), Quoted(usage.trim_end_matches([' ', '-'])));
    } else if line == "(0) Job terminated and was requeued" {
        record.set(Key::known("TerminatedAndRequeued"), true);
    } else if let Some(code) = line.strip_prefix("(1) Normal termination (return value ") {
        record.set(Key::known("ReturnValue"), code.trim_end_matches(')'));
    } else if let Some(signal) = line.strip_prefix("(0) Abnormal termination (signal ") {
        record.set(Key::known("TerminatedBySignal"), signal.trim_end_matches(')'));
    } else if line == "(1) Job was checkpointed." {
        record.set(Key::known("Checkpointed"), true);
    } else if let Some(rest) = line.strip_prefix("Job terminated of its own accord at ") {
        record
            .set(Key::known("OwnExitTime"), Quoted(rest.split([' ', '.']).next().unwrap_or(rest)));
    } else if let Some((name, columns)) = line.split_once(':') {
        match name.trim_end() {
            "Cpus" => store_resource(&["Cpus", "RequestCpus"], columns, record),
            "Memory (MB)" => {
                store_resource(&["Memory", "RequestMemory", "MemoryUsage"], columns, record);
            }
            "GPUs" | "Gpus" | "GPUs (Average)" | "Gpus (Average)" => {
                store_resource(&["GPUs", "RequestGPUs", "GPUsAverageUsage"], columns, record);
            }
            _ => {}
        }
    }
}

/// The columns are usage, request, allocated and the names assigned. Any but allocated may be blank.
/// `names` are the attributes for allocated and the columns before it, from right to left.
fn store_resource(names: &[&str], columns: &str, record: &mut Record) {
    /// Each column is right-aligned in about ten places, so a wider gap holds a blank one.
    const WIDEST_COLUMN: usize = 15;
    let (mut rest, mut stored) = (columns.trim_end(), 0);
    while let Some(((before, word), name)) = rest.rsplit_once(' ').zip(names.get(stored)) {
        let before = before.trim_end();
        if stored > 0 || word.parse::<f64>().is_ok() {
            record.set(Key::known(name), word);
            stored += 1;
            if rest.len() - before.len() > WIDEST_COLUMN {
                return;
            }
        }
        rest = before;
    }
}
