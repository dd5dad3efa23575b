//! Holds the attempts of an import, so that any number of them can be gone through again.

use std::collections::HashMap;
use std::sync::Arc;

use bincode::config::standard;
use bincode::serde::{decode_from_slice, encode_into_std_write};
use roost_core::accounts::past::Recorded;

use crate::accounts::scratch::{Scratch, unusable};
use crate::error::Result;

const JOBS_PER_BATCH: usize = 500;

/// The attempts of an import.
pub trait Attempts {
    /// All of them in order of job number, a few hundred numbers at a time. No number is divided.
    fn batches(&self) -> impl Iterator<Item = Result<Vec<Recorded>>>;
}

impl<T: AsRef<[Recorded]> + ?Sized> Attempts for T {
    fn batches(&self) -> impl Iterator<Item = Result<Vec<Recorded>>> {
        let mut all = Vec::from_iter(self.as_ref());
        all.sort_by_key(|one| one.job);
        let jobs = Vec::from_iter(all.chunk_by(|a, b| a.job == b.job));
        let batches = Vec::from_iter(jobs.chunks(JOBS_PER_BATCH).map(<[_]>::concat));
        batches.into_iter().map(|batch| Ok(batch.into_iter().cloned().collect()))
    }
}

/// Attempts in a temporary file.
#[derive(Debug, Default)]
pub struct AttemptFile {
    packer: Packer,
    file: Scratch,
    /// The last batch, and how many job numbers it has.
    open: (Vec<u8>, usize),
}

impl AttemptFile {
    /// Adds the attempts of the next job number.
    pub fn push(&mut self, job: Vec<Recorded>) -> Result<()> {
        let (bytes, jobs) = &mut self.open;
        job.into_iter().for_each(|one| self.packer.pack(one, bytes));
        *jobs += 1;
        if *jobs == JOBS_PER_BATCH {
            self.file.push(bytes)?;
            bytes.clear();
            *jobs = 0;
        }
        Ok(())
    }

    fn unpack(&self, mut bytes: &[u8]) -> Result<Vec<Recorded>> {
        let mut all = Vec::with_capacity(JOBS_PER_BATCH);
        while !bytes.is_empty() {
            all.push(self.packer.unpack(&mut bytes)?);
        }
        Ok(all)
    }
}

impl Attempts for AttemptFile {
    fn batches(&self) -> impl Iterator<Item = Result<Vec<Recorded>>> {
        let last = std::iter::once_with(|| self.unpack(&self.open.0));
        self.file.parts().map(|bytes| self.unpack(&bytes?)).chain(last)
    }
}

/// Turns records into bytes and back. It numbers their names, until it runs out of numbers.
#[derive(Debug, Default)]
pub(crate) struct Packer {
    names: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u16>,
}

impl Packer {
    pub fn pack(&mut self, mut one: Recorded, bytes: &mut Vec<u8>) {
        let numbers = names(&mut one).map(|name| {
            let number = self.number(name.as_ref()?)?;
            *name = None;
            Some(number)
        });
        encode_into_std_write((numbers, &one), bytes, standard()).expect("a Vec takes all");
    }

    fn number(&mut self, name: &Arc<str>) -> Option<u16> {
        self.numbers.get(name).copied().or_else(|| {
            let number = u16::try_from(self.names.len()).ok()?;
            self.names.push(name.clone());
            self.numbers.insert(name.clone(), number);
            Some(number)
        })
    }

    /// Takes one from the start of `bytes`.
    pub fn unpack(&self, bytes: &mut &[u8]) -> Result<Recorded> {
        let ((numbers, mut one), length): (([Option<u16>; 6], Recorded), _) =
            decode_from_slice(bytes, standard()).map_err(unusable)?;
        *bytes = &bytes[length..];
        for (name, number) in names(&mut one).into_iter().zip(numbers) {
            if let Some(number) = number {
                *name = self.names.get(usize::from(number)).cloned();
            }
        }
        Ok(one)
    }
}

fn names(one: &mut Recorded) -> [&mut Option<Arc<str>>; 6] {
    let Recorded { schedd, user, group, node, address, slot, .. } = one;
    [schedd, user, group, node, address, slot]
}

#[cfg(test)]
mod tests {
    use roost_model::{JobId, Timestamp};

    use super::*;

    #[test]
    fn a_file_gives_back_whole_jobs_even_with_more_names_than_numbers() {
        let attempt = |cluster: u32, run: u32| {
            let name = |what: &str| Some(format!("{what} {cluster} {run}").into());
            Recorded {
                schedd: Some("submit".into()),
                user: name("user"),
                group: name("group"),
                node: name("node"),
                slot: name("slot"),
                ..Recorded::new(JobId { cluster, proc: 0 }, Timestamp::from_seconds(run.into()))
            }
        };
        let jobs: Vec<_> = (0..8_250).map(|job| vec![attempt(job, 0), attempt(job, 1)]).collect();
        let mut file = AttemptFile::default();
        jobs.iter().for_each(|job| file.push(job.clone()).unwrap());
        assert_eq!(file.packer.names.len(), 1 << 16);
        let all = jobs.concat();
        assert!(file.batches().map(Result::unwrap).eq(all.batches().map(Result::unwrap)));
        assert_eq!(file.batches().count(), 17);
    }
}
