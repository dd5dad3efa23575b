//! The wanted attributes of one ad or event, in a buffer that is used again for the next.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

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
const BUCKETS: usize = 2048;
/// Few values are longer, and a record that is used again keeps no more room than this.
const USUAL_BYTES: usize = 4096;

/// The names of the wanted attributes.
pub(super) fn wanted() -> impl Iterator<Item = &'static str> {
    OWN.iter().copied().chain(snapshot::ATTRIBUTES)
}

/// A wanted attribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(u8);

/// Each wanted name's key in a bucket of its own, and the first seed that makes it so.
const TABLE: (&[Option<Key>; BUCKETS], u64) = (&SEARCHED.0, SEARCHED.1);
const SEARCHED: ([Option<Key>; BUCKETS], u64) = {
    let (mut table, mut seed, mut key) = ([None; BUCKETS], 1, Key(0));
    while key.0 < Key::PROJECT.0 {
        match table[bucket(key.name().as_bytes(), seed)].replace(key) {
            None => key.0 += 1,
            Some(_) => (table, seed, key) = ([None; BUCKETS], seed + 2, Key(0)),
        }
    }
    (table, seed)
};

impl Key {
    /// The project's, unless its attribute is wanted for another reason too.
    const PROJECT: Self = Self(WANTED as u8);

    #[inline]
    fn of(name: &[u8]) -> Option<Self> {
        TABLE.0[bucket(name, TABLE.1)].filter(|key| {
            let known = key.name().as_bytes();
            known == name || known.eq_ignore_ascii_case(name)
        })
    }

    /// For names in this crate's code, for which the compiler works it out.
    #[inline(always)]
    pub fn known(name: &str) -> Self {
        debug_assert!(Self::of(name.as_bytes()).is_some(), "{name} is not among the wanted names");
        TABLE.0[bucket(name.as_bytes(), TABLE.1)].expect("the name is wanted")
    }

    const fn name(self) -> &'static str {
        let index = self.0 as usize;
        if index < OWN.len() { OWN[index] } else { snapshot::ATTRIBUTES[index - OWN.len()] }
    }
}

#[inline(always)]
const fn bucket(name: &[u8], seed: u64) -> usize {
    (hash(name, seed) >> (64 - BUCKETS.ilog2())) as usize
}

/// It ignores case and the middle of a long name, and its high bits are the best. `seed` is odd.
#[inline(always)]
pub(super) const fn hash(name: &[u8], seed: u64) -> u64 {
    const LOWER_CASE: u64 = u64::from_le_bytes([0x20; 8]);
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let (first, last) = match (name.first_chunk(), name.last_chunk(), name) {
        (Some(first), Some(last), _) => (u64::from_le_bytes(*first), u64::from_le_bytes(*last)),
        (.., &[first, second, .., last]) => (first as u64 | (second as u64) << 8, last as u64),
        _ => (0, 0),
    };
    let first = ((first | LOWER_CASE) ^ name.len() as u64).wrapping_mul(SPREAD);
    (first.rotate_left(32) ^ (last | LOWER_CASE)).wrapping_mul(SPREAD.wrapping_mul(seed))
}

#[derive(Clone)]
pub(super) struct Record {
    text: String,
    spans: Vec<(u32, u32)>,
    /// For each key, the index of its span, or else one that no span has.
    indices: [u8; WANTED + 1],
    /// The name of the attribute that holds the project.
    project: Arc<str>,
}

impl Record {
    pub fn new(project: &str) -> Self {
        let (text, spans) = Default::default();
        Self { text, spans, indices: [u8::MAX; WANTED + 1], project: project.into() }
    }

    /// `None` if the attribute is not wanted.
    #[inline]
    pub fn key(&self, name: &[u8]) -> Option<Key> {
        let is_project = || name.eq_ignore_ascii_case(self.project.as_bytes());
        Key::of(name).or_else(|| is_project().then_some(Key::PROJECT))
    }

    pub fn project(&self) -> Option<Cow<'_, str>> {
        crate::literal::string(self.get(self.key(self.project.as_bytes())?)?)
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.text.shrink_to(USUAL_BYTES);
        self.spans.clear();
        self.indices.fill(u8::MAX);
    }

    #[inline]
    pub fn has(&self, key: Key) -> bool {
        usize::from(self.indices[usize::from(key.0)]) < self.spans.len()
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&str> {
        let &(start, end) = self.spans.get(usize::from(self.indices[usize::from(key.0)]))?;
        self.text.get(start as usize..end as usize)
    }

    /// A number of cores or GPUs, in which a part of one counts as one.
    #[inline(always)]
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
        let start = self.text.len();
        write!(self.text, "{value}").expect("a String takes any text");
        self.point(key, start..self.text.len());
    }

    /// Notes where a value is in the input, and gives where the key's last one was. Nothing else may
    /// be set or read before [`Self::copy_from`].
    #[inline]
    pub fn point(&mut self, key: Key, value: Range<usize>) -> Option<Range<usize>> {
        let (index, span) =
            (&mut self.indices[usize::from(key.0)], (value.start as u32, value.end as u32));
        let Some(earlier) = self.spans.get_mut(usize::from(*index)) else {
            *index = self.spans.len() as u8;
            self.spans.push(span);
            return None;
        };
        let (start, end) = std::mem::replace(earlier, span);
        Some(start as usize..end as usize)
    }

    /// Takes the values that were pointed at. It is much faster to check their encoding all at once.
    pub fn copy_from(&mut self, input: &[u8]) {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        for (start, end) in &mut self.spans {
            let (value, length) = (&input[*start as usize..], (*end - *start) as usize);
            (*start, *end) = (bytes.len() as u32, (bytes.len() + length) as u32);
            // Most are short, and a copy of a fixed length needs no call.
            match value.first_chunk::<16>().filter(|short| length <= short.len()) {
                Some(short) => bytes.extend_from_slice(short),
                None => bytes.extend_from_slice(&value[..length]),
            }
            bytes.truncate(*end as usize);
            // No character can then begin in one value and end in the next.
            bytes.push(b'\n');
        }
        self.text = String::from_utf8(bytes).unwrap_or_else(|error| {
            let mut text = String::new();
            for (start, end) in &mut self.spans {
                let value = &error.as_bytes()[*start as usize..*end as usize];
                *start = text.len() as u32;
                text += &String::from_utf8_lossy(value);
                *end = text.len() as u32;
            }
            text
        });
    }
}

impl Attributes for Record {
    #[inline(always)]
    fn expression(&self, name: &str) -> Option<&str> {
        self.get(Key::known(name))
    }
}

/// Shows text as a string that ends its line.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0.contains('"') {
            true => &self.0.replace('"', "\\\""),
            false => self.0,
        };
        ["\"", text, "\""].into_iter().try_for_each(|part| f.write_str(part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wanted_name_has_its_own_key_in_any_case_and_no_other_name_has_one() {
        for (index, name) in wanted().enumerate() {
            assert_eq!(Key::known(name), Key(index as u8));
            assert_eq!(Key::of(name.to_uppercase().as_bytes()), Some(Key::known(name)));
            let mut other = name.as_bytes().to_vec();
            other[name.len() / 2] = b'_';
            assert_eq!(Key::of(&other), None);
        }
    }
}
