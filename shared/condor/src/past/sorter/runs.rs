//! Writes sorted runs, and merges them.
//!
//! For each key, a run has three numbers: how many values, the key's length and the values' length.
//! The key and the values follow. Three zeros end the run.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Unsorted;

/// A batch ends at the first key beyond either of these: about a millisecond of work.
const BATCH_BYTES: usize = 128 << 10;
const BATCH_KEYS: usize = 2048;

type Head = [[u8; 4]; 3];

pub(super) fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("a Vec takes all");
}

/// Leaves `unsorted` empty.
pub(super) fn write<K: Ord + Serialize, V>(
    Unsorted { bytes, items, .. }: &mut Unsorted<K, V>,
    out: &mut impl Write,
) -> io::Result<()> {
    items.sort_by(|one, other| one.0.cmp(&other.0));
    let mut key = Vec::new();
    for alike in items.chunk_by(|one, other| one.0 == other.0) {
        key.clear();
        encode(&alike[0].0, &mut key);
        let length = alike.iter().map(|(_, place)| place.len()).sum();
        let head: Head = [alike.len(), key.len(), length].map(|n| (n as u32).to_le_bytes());
        out.write_all(head.as_flattened())?;
        out.write_all(&key)?;
        alike.iter().try_for_each(|(_, place)| out.write_all(&bytes[place.clone()]))?;
    }
    items.clear();
    bytes.clear();
    out.write_all(Head::default().as_flattened())?;
    out.flush()
}

pub(super) struct Runs<K> {
    runs: Vec<Run>,
    /// The next key of each run that has one.
    keys: BinaryHeap<Reverse<(K, usize)>>,
}

impl<K: Ord + DeserializeOwned> Runs<K> {
    pub fn in_memory(run: Vec<u8>) -> io::Result<Self> {
        Self::new(vec![Run::new(Cursor::new(run))])
    }

    pub fn in_file(file: File, starts: &[u64]) -> io::Result<Self> {
        let file = Arc::new(file);
        let run = |&at| Run::new(BufReader::new(Tail { file: file.clone(), at }));
        Self::new(starts.iter().map(run).collect())
    }

    fn new(mut runs: Vec<Run>) -> io::Result<Self> {
        let mut keys = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            keys.extend(run.next_key()?.map(|key| Reverse((key, index))));
        }
        Ok(Self { runs, keys })
    }

    /// There is none after an error.
    pub fn next_batch<V>(&mut self) -> io::Result<Option<Batch<K, V>>> {
        let (mut keys, mut bytes) = (VecDeque::new(), Vec::new());
        self.take(&mut keys, &mut bytes).inspect_err(|_| self.keys.clear())?;
        let batch = Batch { keys, bytes, decoded: 0, fault: None, values: PhantomData };
        Ok(Some(batch).filter(|batch| !batch.keys.is_empty()))
    }

    fn take(&mut self, keys: &mut VecDeque<(K, usize)>, bytes: &mut Vec<u8>) -> io::Result<()> {
        while let Some(mut least) = self.keys.peek_mut() {
            let is_full = bytes.len() >= BATCH_BYTES || keys.len() >= BATCH_KEYS;
            let same = keys.back_mut().filter(|(key, _)| *key == least.0.0);
            if is_full && same.is_none() {
                break;
            }
            let run = &mut self.runs[least.0.1];
            let count = run.take_values(bytes)?;
            let key = match run.next_key()? {
                Some(next) => std::mem::replace(&mut least.0.0, next),
                None => PeekMut::pop(least).0.0,
            };
            match same {
                Some((_, earlier)) => *earlier += count,
                None => keys.push_back((key, count)),
            }
        }
        Ok(())
    }
}

/// One that has been read up to the values of a key.
struct Run {
    source: Box<dyn Read + Send>,
    count: usize,
    length: usize,
    key: Vec<u8>,
}

impl Run {
    fn new(source: impl Read + Send + 'static) -> Self {
        Self { source: Box::new(source), count: 0, length: 0, key: Vec::new() }
    }

    fn next_key<K: DeserializeOwned>(&mut self) -> io::Result<Option<K>> {
        let mut head = Head::default();
        self.source.read_exact(head.as_flattened_mut())?;
        let [count, key, length] = head.map(|number| u32::from_le_bytes(number) as usize);
        if count == 0 {
            return Ok(None);
        }
        (self.count, self.length) = (count, length);
        self.key.resize(key, 0);
        self.source.read_exact(&mut self.key)?;
        postcard::from_bytes(&self.key).map(Some).map_err(io::Error::other)
    }

    /// Gives their number.
    fn take_values(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        let start = bytes.len();
        bytes.resize(start + self.length, 0);
        self.source.read_exact(&mut bytes[start..])?;
        Ok(self.count)
    }
}

/// A file from some place on.
struct Tail {
    file: Arc<File>,
    at: u64,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.at)?;
        self.at += read as u64;
        Ok(read)
    }
}

/// Some keys in order, each with all of its values.
pub struct Batch<K, V> {
    /// With the number of each one's values.
    keys: VecDeque<(K, usize)>,
    bytes: Vec<u8>,
    decoded: usize,
    fault: Option<postcard::Error>,
    values: PhantomData<fn() -> V>,
}

impl<K, V> Batch<K, V> {
    /// Fails if it was cut short.
    pub(super) fn end(self) -> io::Result<()> {
        self.fault.map_or(Ok(()), |fault| Err(io::Error::other(fault)))
    }
}

impl<K, V: DeserializeOwned> Iterator for Batch<K, V> {
    type Item = (K, Vec<V>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, count) = self.keys.pop_front().filter(|_| self.fault.is_none())?;
        let mut decoder = postcard::Deserializer::from_bytes(&self.bytes[self.decoded..]);
        let mut values = Vec::with_capacity(count);
        let decoded =
            (0..count).try_for_each(|_| V::deserialize(&mut decoder).map(|one| values.push(one)));
        match decoded.and_then(|()| decoder.finalize()) {
            Ok(rest) => self.decoded = self.bytes.len() - rest.len(),
            Err(fault) => self.fault = Some(fault),
        }
        self.fault.is_none().then_some((key, values))
    }
}
