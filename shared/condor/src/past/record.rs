//! The wanted attributes of one ad or event, in a buffer that is used again for the next.

use std::fmt::{self, Write};
use std::sync::LazyLock;

use crate::attributes::Attributes;
use crate::snapshot;

/// What is read of ads and events, beside what a snapshot reads.
#[rustfmt::skip]
const OWN: [&str; 50] = [
    "AccountingGroup", "AcctGroup", "BadputCausedByDraining", "BadputCausedByPreemption",
    "BytesSent", "ClusterId", "CompletionDate", "CpusProvisioned", "EnteredCurrentStatus",
    "EpochAdType", "ExitBySignal", "ExitCode", "ExitSignal", "GlobalJobId", "JobDuration",
    "JobLastCheckpointTime", "JobUniverse", "LastCkptTime", "LastPublicClaimId", "LastRemoteHost",
    "MyType", "Owner", "ProcId", "QDate", "RemoteSysCpu", "RemoteUserCpu", "RemoteWallClockTime",
    "RequestCpus", "StartdIpAddr", "StarterExitStatus", "SuccessCheckpointExitCode",
    "SuccessCheckpointExitSignal", "User",
    // Events only.
    "Checkpointed", "Cluster", "Cpus", "EventTime", "EventTypeNumber", "ExecuteHost",
    "ExecuteProps", "HoldReason", "Info", "OwnExitTime", "Proc", "ReasonCode", "RunRemoteUsage",
    "SlotName", "SubmitHost", "TerminatedAndRequeued", "Type",
];
const WANTED: usize = OWN.len() + snapshot::ATTRIBUTES.len();
/// So sparse that most unwanted names meet an empty bucket.
const BUCKETS: usize = 1024;

/// The names of the wanted attributes.
pub(super) fn wanted() -> impl Iterator<Item = &'static str> {
    OWN.into_iter().chain(snapshot::ATTRIBUTES)
}

/// A wanted attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u8);

impl Key {
    pub fn of(name: &[u8]) -> Option<Self> {
        static TABLE: LazyLock<[Option<Key>; BUCKETS]> = LazyLock::new(|| {
            let mut table = [None; BUCKETS];
            for key in (0..WANTED as u8).map(Key) {
                let free = buckets(key.name().as_bytes()).find(|&at| table[at].is_none());
                table[free.expect("there are more buckets than names")] = Some(key);
            }
            table
        });
        let mut candidates = buckets(name).map_while(|at| TABLE[at]);
        candidates.find(|key| {
            let known = key.name().as_bytes();
            known == name || known.eq_ignore_ascii_case(name)
        })
    }

    /// For names in this crate's code.
    pub fn known(name: &str) -> Self {
        Self::of(name.as_bytes()).unwrap_or_else(|| panic!("{name} is not among the wanted names"))
    }

    fn name(self) -> &'static str {
        let index = usize::from(self.0);
        OWN.get(index).unwrap_or_else(|| &snapshot::ATTRIBUTES[index - OWN.len()])
    }
}

/// Where to look for a name, in order. The hash ignores case and reads only three bytes.
fn buckets(name: &[u8]) -> impl Iterator<Item = usize> {
    let byte = |at: usize| name.get(at).map_or(0, |byte| usize::from(byte | 0x20));
    let length = name.len();
    let hash = length * 131 + byte(0) * 31 + byte(length / 2) * 7 + byte(length.wrapping_sub(1));
    (hash..).map(|at| at % BUCKETS)
}

pub(super) struct Record {
    text: String,
    spans: [Option<(u32, u32)>; WANTED],
}

impl Record {
    pub fn new() -> Self {
        Self { text: String::new(), spans: [None; WANTED] }
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.spans = [None; WANTED];
    }

    pub fn get(&self, key: Key) -> Option<&str> {
        self.spans[usize::from(key.0)].map(|(start, end)| &self.text[start as usize..end as usize])
    }

    /// `value` is in long form's syntax.
    pub fn set(&mut self, key: Key, value: impl fmt::Display) {
        let start = self.text.len() as u32;
        write!(self.text, "{value}").expect("a String takes any text");
        self.spans[usize::from(key.0)] = Some((start, self.text.len() as u32));
    }
}

impl Attributes for Record {
    fn expression(&self, name: &str) -> Option<&str> {
        self.get(Key::known(name))
    }
}

/// Shows text as a string that ends its line.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.replace('"', "\\\""))
    }
}
