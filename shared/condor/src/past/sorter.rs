//! Sorts any number of items in a bounded amount of memory, through a file that has no name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::mpsc;

use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_into_std_write};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::threads::concurrently;

/// Some 20,000 attempts. Fewer than that never reach the disk.
const RUN_BYTES: usize = 4 << 20;
/// Handed from thread to thread at a time: some milliseconds of work.
const BATCH_VALUES: usize = 1024;

/// A temporary file for sorting could not be made, written or read.
#[derive(Debug, thiserror::Error)]
#[error("cannot use a temporary file: {0}; set TMPDIR to a folder that has room")]
pub struct SpillError(#[from] io::Error);

/// Sorts more values than fit in memory, by way of temporary files.
pub struct Sorter<K, V> {
    run_bytes: usize,
    /// The items that came since the last run was written, each encoded with its key.
    bytes: Vec<u8>,
    items: Vec<(K, Range<usize>)>,
    /// The file, and where each of its sorted runs ends.
    spilled: Option<(File, Vec<u64>)>,
    /// Kept for [`Self::finish`], so that callers deep in a parser need not carry it.
    fault: Option<io::Error>,
    values: PhantomData<V>,
}

impl<K, V> Default for Sorter<K, V> {
    fn default() -> Self {
        let (bytes, items, spilled, fault, values) = Default::default();
        Self { run_bytes: RUN_BYTES, bytes, items, spilled, fault, values }
    }
}

impl<K: Ord + Serialize + DeserializeOwned, V: Serialize + DeserializeOwned> Sorter<K, V> {
    /// Adds an item. A failure to write to disk is kept, and `finish` reports it.
    pub fn push(&mut self, key: K, value: &V) {
        if self.fault.is_some() {
            return;
        }
        let start = self.bytes.len();
        encode_into_std_write((&key, value), &mut self.bytes, standard()).expect("a Vec takes all");
        self.items.push((key, start..self.bytes.len()));
        if self.bytes.len() >= self.run_bytes {
            self.fault = self.spill().err();
        }
    }

    /// Gives each key in order, with its values in the order in which they came.
    pub fn finish(self, mut take: impl FnMut(K, Vec<V>)) -> Result<(), SpillError>
    where
        K: Send,
        V: Send,
    {
        if self.spilled.is_none() {
            return Ok(self.merge(take)?);
        }
        // Decoding takes about as long as what is then done with the values.
        let (sender, batches) = mpsc::sync_channel(0);
        let decode = move || {
            let (mut batch, mut count) = (Vec::new(), 0);
            let merged = self.merge(|key, values| {
                count += values.len();
                batch.push((key, values));
                if count >= BATCH_VALUES {
                    // It fails only if `take` has panicked.
                    let _ = sender.send(std::mem::take(&mut batch));
                    count = 0;
                }
            });
            let _ = sender.send(batch);
            merged
        };
        let all = || batches.into_iter().flatten().for_each(|(key, values)| take(key, values));
        Ok(concurrently(decode, all)?.1?)
    }

    fn merge(mut self, mut take: impl FnMut(K, Vec<V>)) -> io::Result<()> {
        self.fault.take().map_or(Ok(()), Err)?;
        let mut last = Vec::new();
        self.write_run(&mut last)?;
        let spilled = self.spilled.take();
        drop(self);
        let mut runs: Vec<Box<dyn Read>> = Vec::new();
        if let Some((file, ends)) = &spilled {
            for (&start, &end) in [0].iter().chain(ends).zip(ends) {
                runs.push(Box::new(BufReader::new(Part { file, left: start..end })));
            }
        }
        runs.push(Box::new(last.as_slice()));

        let (mut keys, mut heads, mut buffer) = (BinaryHeap::new(), Vec::new(), Vec::new());
        for (index, run) in runs.iter_mut().enumerate() {
            let (key, value) = next::<K, V>(run, &mut buffer)?.unzip();
            keys.extend(key.map(|key| Reverse((key, index))));
            heads.push(value);
        }
        let mut values = Vec::new();
        while let Some(Reverse((key, index))) = keys.pop() {
            let (next_key, value) = next(&mut runs[index], &mut buffer)?.unzip();
            values.extend(std::mem::replace(&mut heads[index], value));
            keys.extend(next_key.map(|key| Reverse((key, index))));
            if keys.peek().is_none_or(|Reverse((next, _))| *next != key) {
                take(key, std::mem::take(&mut values));
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let (file, mut ends) = match self.spilled.take() {
            Some(spilled) => spilled,
            None => (tempfile::tempfile()?, Vec::new()),
        };
        self.write_run(&mut BufWriter::new(&file))?;
        ends.push(file.metadata()?.len());
        self.spilled = Some((file, ends));
        Ok(())
    }

    fn write_run(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.items.sort_by(|one, other| one.0.cmp(&other.0));
        for (_, place) in self.items.drain(..) {
            out.write_all(&(place.len() as u32).to_le_bytes())?;
            out.write_all(&self.bytes[place])?;
        }
        self.bytes.clear();
        out.flush()
    }
}

fn next<K, V>(run: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<Option<(K, V)>>
where
    (K, V): DeserializeOwned,
{
    let mut length = [0; 4];
    if run.read(&mut length[..1])? == 0 {
        return Ok(None);
    }
    run.read_exact(&mut length[1..])?;
    buffer.resize(u32::from_le_bytes(length) as usize, 0);
    run.read_exact(buffer)?;
    let (item, _) = decode_from_slice(buffer, standard()).map_err(io::Error::other)?;
    Ok(Some(item))
}

struct Part<'a> {
    file: &'a File,
    left: Range<u64>,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.left.end - self.left.start).min(buffer.len() as u64) as usize;
        let read = self.file.read_at(&mut buffer[..wanted], self.left.start)?;
        self.left.start += read as u64;
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn keys_come_in_order_and_their_values_as_they_came_however_many_runs_there_are() {
        for (run_bytes, spills) in [(1, true), (100, true), (RUN_BYTES, false)] {
            let mut sorter = Sorter { run_bytes, ..Sorter::default() };
            let mut expected = BTreeMap::<u32, Vec<String>>::new();
            for number in 0..500_u32 {
                let (key, value) = (number * number % 37, number.to_string());
                sorter.push(key, &value);
                expected.entry(key).or_default().push(value);
            }
            assert_eq!(sorter.spilled.is_some(), spills);
            let mut found = Vec::new();
            sorter.finish(|key, values| found.push((key, values))).unwrap();
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
