//! Sorts any number of items in a bounded amount of memory, through a file that has no name.

mod runs;

use std::fs::File;
use std::io::{self, BufWriter};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::threads::{Turn, concurrently, lock};
pub use runs::Batch;
use runs::{Runs, encode};

/// Some 20,000 attempts. Fewer than that never reach the disk.
const RUN_BYTES: usize = 4 << 20;
const WRITE_BYTES: usize = 256 << 10;

/// A temporary file for sorting could not be made, written or read.
#[derive(Debug, thiserror::Error)]
#[error("cannot use a temporary file: {0}; set TMPDIR to a folder that has room")]
pub struct SpillError(#[from] io::Error);

/// Items with their values encoded, which one thread can gather for a [`Sorter`] that several share.
pub struct Unsorted<K, V> {
    bytes: Vec<u8>,
    items: Vec<(K, Range<usize>)>,
    values: PhantomData<fn() -> V>,
}

impl<K, V> Default for Unsorted<K, V> {
    fn default() -> Self {
        Self { bytes: Vec::new(), items: Vec::new(), values: PhantomData }
    }
}

impl<K, V: Serialize> Unsorted<K, V> {
    /// Adds an item.
    pub fn push(&mut self, key: K, value: &V) {
        let start = self.bytes.len();
        encode(value, &mut self.bytes);
        self.items.push((key, start..self.bytes.len()));
    }
}

/// Sorts more values than fit in memory, by way of temporary files.
pub struct Sorter<K, V> {
    run_bytes: usize,
    /// The items that came since the last run was written.
    latest: Unsorted<K, V>,
    /// The file, and where each of its sorted runs begins.
    spilled: Option<(File, Vec<u64>)>,
    /// Kept for [`Self::finish`], so that callers deep in a parser need not carry it.
    fault: Option<io::Error>,
}

impl<K, V> Default for Sorter<K, V> {
    fn default() -> Self {
        Self { run_bytes: RUN_BYTES, latest: Unsorted::default(), spilled: None, fault: None }
    }
}

impl<K: Ord + Serialize + DeserializeOwned, V: Serialize + DeserializeOwned> Sorter<K, V> {
    /// Adds an item. A failure to write to disk is kept, and `finish` reports it.
    pub fn push(&mut self, key: K, value: &V) {
        if self.fault.is_none() {
            self.latest.push(key, value);
            self.spill_if_full();
        }
    }

    /// As [`Self::push`], for each of `more`.
    pub fn append(&mut self, more: Unsorted<K, V>) {
        if self.fault.is_none() {
            let Unsorted { bytes, items, .. } = &mut self.latest;
            let moved = |place: Range<usize>| bytes.len() + place.start..bytes.len() + place.end;
            items.extend(more.items.into_iter().map(|(key, place)| (key, moved(place))));
            bytes.extend_from_slice(&more.bytes);
            self.spill_if_full();
        }
    }

    /// Gives each key in order, with its values in the order in which they came.
    pub fn finish(self, mut take: impl FnMut(K, Vec<V>)) -> Result<(), SpillError> {
        let mut runs = self.into_runs()?;
        while let Some(mut batch) = runs.next_batch()? {
            batch.by_ref().for_each(|(key, values)| take(key, values));
            batch.end()?;
        }
        Ok(())
    }

    /// As [`Self::finish`], but in batches, and on two threads if there are many. Each thread has
    /// its own copy of `work`, which must wait for its turn before anything that needs the order.
    pub fn finish_in_parallel<W>(self, work: W) -> Result<(), SpillError>
    where
        K: Send,
        W: FnMut(&mut Batch<K, V>, &Turn) + Clone + Send,
    {
        let is_large = self.spilled.is_some();
        let shared = Mutex::new((self.into_runs()?, Turn::new().0));
        let take_batches = |mut work: W| -> io::Result<()> {
            loop {
                let mut shared = lock(&shared);
                let Some(mut batch) = shared.0.next_batch()? else { return Ok(()) };
                let (next, _is_busy) = Turn::new();
                let turn = std::mem::replace(&mut shared.1, next);
                drop(shared);
                work(&mut batch, &turn);
                turn.wait();
                batch.end()?;
            }
        };
        if !is_large {
            return Ok(take_batches(work)?);
        }
        let copy = work.clone();
        let (here, there) = concurrently(|| take_batches(copy), || take_batches(work))?;
        Ok(here.and(there)?)
    }

    fn into_runs(mut self) -> io::Result<Runs<K>> {
        self.fault.take().map_or(Ok(()), Err)?;
        if self.spilled.is_some() {
            self.spill()?;
        }
        match self.spilled {
            Some((file, starts)) => Runs::in_file(file, &starts),
            None => {
                let mut only = Vec::new();
                runs::write(&mut self.latest, &mut only)?;
                Runs::in_memory(only)
            }
        }
    }

    fn spill_if_full(&mut self) {
        if self.latest.bytes.len() + size_of_val(self.latest.items.as_slice()) >= self.run_bytes {
            self.fault = self.spill().err();
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let (file, mut starts) = match self.spilled.take() {
            Some(spilled) => spilled,
            None => (tempfile::tempfile()?, Vec::new()),
        };
        starts.push(file.metadata()?.len());
        runs::write(&mut self.latest, &mut BufWriter::with_capacity(WRITE_BYTES, &file))?;
        self.spilled = Some((file, starts));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    type Sorted = Vec<(u32, Vec<String>)>;

    /// Half of its items are pushed, and half appended.
    fn sorter(run_bytes: usize, keys: u32) -> (Sorter<u32, String>, Sorted) {
        let mut sorter = Sorter { run_bytes, ..Sorter::default() };
        let (mut expected, mut more) = (BTreeMap::<u32, Vec<String>>::new(), Unsorted::default());
        for number in 0..5000_u32 {
            let (key, value) = (number * number % keys, format!("{number:200}"));
            match number % 10 {
                0..5 => sorter.push(key, &value),
                _ => more.push(key, &value),
            }
            if number % 10 == 9 {
                sorter.append(std::mem::take(&mut more));
            }
            expected.entry(key).or_default().push(value);
        }
        (sorter, Vec::from_iter(expected))
    }

    #[test]
    fn keys_come_in_order_and_their_values_as_they_came_however_many_runs_there_are() {
        for (run_bytes, spills) in [(1, true), (10_000, true), (RUN_BYTES, false)] {
            for keys in [37, 9973] {
                let (one, expected) = sorter(run_bytes, keys);
                assert_eq!(one.spilled.is_some(), spills);
                let mut found = Vec::new();
                one.finish(|key, values| found.push((key, values))).unwrap();
                assert_eq!(found, expected);

                let found = Mutex::new(Vec::new());
                let take = |batch: &mut Batch<u32, String>, turn: &Turn| {
                    let batch = Vec::from_iter(batch);
                    turn.lock(&found).extend(batch);
                };
                sorter(run_bytes, keys).0.finish_in_parallel(take).unwrap();
                assert_eq!(*lock(&found), expected);
            }
        }
    }
}
