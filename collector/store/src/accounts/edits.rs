//! What an import would change, so that its effect on the bills can be found beforehand.

use std::collections::{HashMap, HashSet};
use std::hash::DefaultHasher;

use roost_core::accounts::past::Recorded;
use roost_model::{JobId, Period, Timestamp};

use super::past::imported::meets;
use super::past::{Edit, Packer};
use super::rollups::Counting;
use super::scratch::Scratch;
use crate::error::Result;

/// How much is gathered before each machine's part of it is filed.
const PENDING_BYTES: usize = 4 << 20;

/// The imported attempts that an import, or its removal, would take out of reports and put in.
/// They are in a temporary file, by the name that each gives its machine.
#[derive(Debug, Default)]
pub struct Edits {
    has_changes: bool,
    /// The time in which reports would differ.
    pub(crate) extent: Option<Period>,
    /// See [`Edit::hash_into`].
    pub(crate) hasher: DefaultHasher,
    /// Takes the roll-ups that are counted with these edits, if they are going to be made.
    pub(crate) counting: Option<Counting>,
    /// Each name's entries that have yet to be filed, and the time that they span.
    pending: HashMap<String, Option<(Period, Vec<u8>)>>,
    pending_bytes: usize,
    packer: Packer,
    file: Scratch,
}

impl Edits {
    /// Whether the ledger's records would stay just as they are.
    pub fn is_empty(&self) -> bool {
        !self.has_changes
    }

    pub(crate) fn note(&mut self, edit: Edit) -> Result<()> {
        self.has_changes = true;
        edit.hash_into(&mut self.hasher);
        let Some(time) = edit.time_in_reports() else { return Ok(()) };
        self.extent = Some(self.extent.map_or(time, |extent| extent.hull(time)));
        for one in edit.before.iter().filter(|one| one.is_imported) {
            self.put(one.clone(), false);
        }
        edit.into_reported().into_iter().for_each(|one| self.put(one, true));
        if self.pending_bytes >= PENDING_BYTES { self.flush() } else { Ok(()) }
    }

    /// An entry is a life, a job, and the length and the bytes of a new record. That of an
    /// old one has none, and says that its job's stored records are to be passed over.
    fn put(&mut self, one: Recorded, is_new: bool) {
        let (name, life, job) = (name_of(&one), one.life(), one.job);
        let pending = match self.pending.get_mut(name) {
            Some(pending) => pending,
            None => self.pending.entry(name.to_owned()).or_default(),
        };
        let (time, bytes) = pending.get_or_insert_with(|| (life, Vec::new()));
        *time = time.hull(life);
        let start = bytes.len();
        bytes.extend([life.since, life.until].map(|at| at.micros().to_le_bytes()).as_flattened());
        bytes.extend([job.cluster, job.proc, 0].map(u32::to_le_bytes).as_flattened());
        let body = bytes.len();
        if is_new {
            self.packer.pack(one, bytes);
        }
        let length = (bytes.len() - body) as u32;
        bytes[body - 4..body].copy_from_slice(&length.to_le_bytes());
        self.pending_bytes += bytes.len() - start;
    }

    /// This must come after the last [`Self::note`].
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        self.pending.iter_mut().try_for_each(|(name, pending)| {
            pending.take().map_or(Ok(()), |(time, bytes)| self.file.file(name, time, &bytes))
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.pending.keys()
    }

    /// From the first start to the last end among those under `name` that touch `period`.
    pub(crate) fn reach_on(&self, name: &str, period: Period) -> Result<Option<Period>> {
        let mut reach = None;
        self.each_on(name, period, |life, _, _| {
            if life.since < period.until {
                reach = Some(reach.map_or(life, |reach: Period| reach.hull(life)));
            }
            Ok(())
        })?;
        Ok(reach)
    }

    /// Under `name` in `window`, both ends included: the jobs whose stored records do not count,
    /// and the attempts that are in reports in their place.
    pub(crate) fn on(&self, name: &str, window: Period) -> Result<(HashSet<JobId>, Vec<Recorded>)> {
        let (mut replaced, mut attempts) = (HashSet::new(), Vec::new());
        self.each_on(name, window, |_, job, mut record| {
            match record.is_empty() {
                true => _ = replaced.insert(job),
                false => attempts.push(self.packer.unpack(&mut record)?),
            }
            Ok(())
        })?;
        Ok((replaced, attempts))
    }

    fn each_on(
        &self,
        name: &str,
        window: Period,
        mut visit: impl FnMut(Period, JobId, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if !self.pending.contains_key(name) {
            return Ok(());
        }
        self.file.each_filed(name, window, |mut bytes| {
            while let Some((life, job, record)) = next_entry(&mut bytes) {
                if meets(life, window) {
                    visit(life, job, record)?;
                }
            }
            Ok(())
        })
    }
}

fn next_entry<'a>(bytes: &mut &'a [u8]) -> Option<(Period, JobId, &'a [u8])> {
    let (times, numbers) = (bytes.split_off(..16)?.as_chunks().0, bytes.split_off(..12)?);
    let [since, until] = [0, 1].map(|at| Timestamp::from_micros(i64::from_le_bytes(times[at])));
    let [cluster, proc, length] = [0, 1, 2].map(|at| u32::from_le_bytes(numbers.as_chunks().0[at]));
    Some((Period::new(since, until), JobId { cluster, proc }, bytes.split_off(..length as usize)?))
}

/// The name under which the index has it.
pub(crate) fn name_of(one: &Recorded) -> &str {
    one.node.as_deref().or(one.address.as_deref()).unwrap_or_default()
}
