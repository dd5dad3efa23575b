//! The wanted attributes of one ad or event, in a buffer that is used again for the next.

use std::fmt::{self, Write};
use std::sync::{Arc, LazyLock};

use crate::attributes::Attributes;
use crate::snapshot;

/// What is read of ads and events, beside what a snapshot reads.
#[rustfmt::skip]
const OWN: &[&str] = &[
    "AccountingGroup", "AcctGroup", "AllRemoteHosts", "AssignedGPUs", "BadputCausedByDraining",
    "BadputCausedByPreemption", "BytesSent", "ClusterId", "CompletionDate", "CpusProvisioned",
    "EnteredCurrentStatus", "EpochAdType", "ExitBySignal", "ExitCode", "ExitSignal", "GlobalJobId",
    "GPUsProvisioned", "JobDuration", "JobLastCheckpointTime", "JobUniverse", "LastCkptTime",
    "LastPublicClaimId", "LastRemoteHost", "MachineAttrCpus0", "MyType", "Node", "Owner", "ProcId",
    "QDate", "RemoteHosts", "RemoteSysCpu", "RemoteUserCpu", "RemoteWallClockTime", "RequestCpus",
    "RequestGPUs", "RoutedToJobId", "StartdIpAddr", "StarterExitStatus",
    "SuccessCheckpointExitCode", "SuccessCheckpointExitSignal", "User",
    "AcctGroupUser", "GPUsAverageUsage", "MemoryProvisioned", "MemoryUsage", "RequestMemory",
    "ResidentSetSize",
    // Events only.
    "Checkpointed", "Cluster", "Cpus", "EventTime", "EventTypeNumber", "ExecuteHost",
    "ExecuteProps", "GPUs", "Info", "OwnExitTime", "Proc", "ReasonCode",
    "ReasonSubCode", "RunRemoteUsage", "SlotName", "SubmitHost", "TerminatedAndRequeued", "Type",
    "Memory", "ReturnValue", "TerminatedBySignal",
];
const WANTED: usize = OWN.len() + snapshot::ATTRIBUTES.len();
/// So sparse that most unwanted names meet an empty bucket.
const BUCKETS: usize = 1024;

/// The names of the wanted attributes.
pub(super) fn wanted() -> impl Iterator<Item = &'static str> {
    OWN.iter().copied().chain(snapshot::ATTRIBUTES)
}

/// A wanted attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u8);

impl Key {
    /// The project's, unless its attribute is wanted for another reason too.
    const PROJECT: Self = Self(WANTED as u8);

    #[inline]
    fn of(name: &[u8]) -> Option<Self> {
        static TABLE: LazyLock<[Option<Key>; BUCKETS]> = LazyLock::new(|| {
            let mut table = [None; BUCKETS];
            for key in (0..WANTED as u8).map(Key) {
                let mut buckets = (first_bucket(key.name().as_bytes())..).map(|at| at % BUCKETS);
                let free = buckets.find(|&at| table[at].is_none());
                table[free.expect("there are more buckets than names")] = Some(key);
            }
            table
        });
        let (table, mut at) = (&*TABLE, first_bucket(name));
        loop {
            let key = table[at % BUCKETS]?;
            let known = key.name().as_bytes();
            if known == name || known.eq_ignore_ascii_case(name) {
                return Some(key);
            }
            at += 1;
        }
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

/// Where to begin looking for a name. The hash ignores case and reads only three bytes.
fn first_bucket(name: &[u8]) -> usize {
    let byte = |at: usize| name.get(at).map_or(0, |byte| usize::from(byte | 0x20));
    let length = name.len();
    length * 131 + byte(0) * 31 + byte(length / 2) * 7 + byte(length.wrapping_sub(1))
}

#[derive(Clone)]
pub(super) struct Record {
    text: String,
    spans: [Option<(u32, u32)>; WANTED + 1],
    /// The name of the attribute that holds the project.
    project: Arc<str>,
}

impl Record {
    pub fn new(project: &str) -> Self {
        Self { text: String::new(), spans: [None; WANTED + 1], project: project.into() }
    }

    /// `None` if the attribute is not wanted.
    #[inline]
    pub fn key(&self, name: &[u8]) -> Option<Key> {
        let is_project = || name.eq_ignore_ascii_case(self.project.as_bytes());
        Key::of(name).or_else(|| is_project().then_some(Key::PROJECT))
    }

    pub fn project(&self) -> Option<String> {
        crate::literal::string(self.get(self.key(self.project.as_bytes())?)?)
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.spans = [None; WANTED + 1];
    }

    pub fn get(&self, key: Key) -> Option<&str> {
        self.spans[usize::from(key.0)].map(|(start, end)| &self.text[start as usize..end as usize])
    }

    /// A number of cores or GPUs, in which a part of one counts as one.
    pub fn units(&self, name: &str) -> Option<u32> {
        let units = self.real(name)?.ceil();
        (0.0..=f64::from(u32::MAX)).contains(&units).then_some(units as u32)
    }

    /// Whether it is an expression, and neither a number nor undefined.
    pub fn is_computed(&self, name: &str) -> bool {
        self.expression(name).is_some_and(|text| !text.eq_ignore_ascii_case("undefined"))
            && self.real(name).is_none()
    }

    /// `value` is in long form's syntax.
    pub fn set(&mut self, key: Key, value: impl fmt::Display) {
        self.set_with(key, |text| write!(text, "{value}").expect("a String takes any text"));
    }

    /// As [`Self::set`], but without the cost of formatting.
    pub fn set_text(&mut self, key: Key, value: &str) {
        self.set_with(key, |text| text.push_str(value));
    }

    fn set_with(&mut self, key: Key, write: impl FnOnce(&mut String)) {
        let start = self.text.len() as u32;
        write(&mut self.text);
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
