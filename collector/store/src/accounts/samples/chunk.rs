//! Consecutive samples of one span, packed.
//!
//! A counter is guessed to rise as it did last time, and a reading to stay as it was, so a steady
//! machine's sample takes about a third of the bytes that it does on the wire.

use roost_model::{AttemptId, Energy, Inputs, Quality, Sample, Share, Timestamp};

use crate::columns::Integer;
use crate::error::Result;
use crate::packing::{Unpacker, put, value};

/// A chunk of this size is put away, so that the one that each sample rewrites stays small.
const FULL_BYTES: usize = 900;
/// But not before it has so many samples, since the first takes several times the room.
const FULL_SAMPLES: usize = 8;

/// A sample's numbers are its readings, the node's counters, and each attempt's counters.
const READINGS: usize = 5;
const COUNTERS: usize = 4;
const NO_READING: i64 = -1;

pub(crate) struct Chunk {
    span: u64,
    start: Timestamp,
    quality: Quality,
    /// The span's attempts, by their rows.
    pub rows: Vec<AttemptId>,
    bytes: Vec<u8>,
    samples: usize,
    /// Those of the last sample, each with its last rise.
    numbers: Vec<(i64, i64)>,
    meter: String,
}

impl Chunk {
    /// An empty chunk for the span of `sample`.
    pub(crate) fn new(sample: &Sample, rows: Vec<AttemptId>) -> Self {
        let (&Sample { span, start, quality, .. }, mut bytes) = (sample, Vec::new());
        let header = [span.to_integer(), start.micros(), quality.to_integer(), rows.len() as i64];
        for number in header.into_iter().chain(rows.iter().map(|row| row.0.to_integer())) {
            put(&mut bytes, number);
        }
        Self::with(span, start, quality, rows, bytes)
    }

    fn with(
        span: u64,
        start: Timestamp,
        quality: Quality,
        rows: Vec<AttemptId>,
        bytes: Vec<u8>,
    ) -> Self {
        let numbers = vec![(0, 0); READINGS + COUNTERS * (1 + rows.len())];
        Self { span, start, quality, rows, bytes, samples: 0, numbers, meter: String::new() }
    }

    /// `visit` sees the chunk as it was after each sample.
    pub(crate) fn unpack(bytes: &[u8], mut visit: impl FnMut(&Self) -> Result<()>) -> Result<Self> {
        let mut input = Unpacker(bytes);
        let [span, start, quality] = [input.number()?, input.number()?, input.number()?];
        let rows = (0..input.count()?).map(|_| value(input.number()?).map(AttemptId));
        let rows = rows.collect::<Result<_>>()?;
        let mut chunk =
            Self::with(value(span)?, value(start)?, value(quality)?, rows, bytes.into());
        while !input.0.is_empty() {
            if input.number()? != 0 {
                input.text()?.clone_into(&mut chunk.meter);
            }
            for index in 0..chunk.numbers.len() {
                chunk.note(index, chunk.guess(index).wrapping_add(input.number()?));
            }
            chunk.samples += 1;
            visit(&chunk)?;
        }
        Ok(chunk)
    }

    pub(crate) fn push(&mut self, sample: &Sample) {
        let Inputs { ref meter, interval, busy, machine, rapl, gpus } = sample.inputs;
        put(&mut self.bytes, (*meter != self.meter).into());
        if *meter != self.meter {
            put(&mut self.bytes, meter.len() as i64);
            self.bytes.extend(meter.as_bytes());
            self.meter.clone_from(meter);
        }
        let [machine, rapl, gpus] =
            [machine, rapl, gpus].map(|reading| reading.map_or(NO_READING, Energy::to_integer));
        self.put(0, [interval.to_integer(), busy.to_integer(), machine, rapl, gpus]);
        let counters = |parts: [Energy; 3], time: std::time::Duration| {
            let [a, b, c] = parts.map(Energy::to_integer);
            [a, b, c, time.to_integer()]
        };
        self.put(READINGS, counters([sample.idle, sample.other, sample.sleep], sample.elapsed));
        for (share, place) in sample.shares.iter().zip(1..) {
            let counters = counters([share.idle, share.active, share.gpu], share.cpu);
            self.put(READINGS + COUNTERS * place, counters);
        }
        self.samples += 1;
    }

    fn put<const N: usize>(&mut self, first: usize, numbers: [i64; N]) {
        for (number, index) in numbers.into_iter().zip(first..) {
            let surprise = number.wrapping_sub(self.guess(index));
            put(&mut self.bytes, surprise);
            self.note(index, number);
        }
    }

    fn guess(&self, index: usize) -> i64 {
        let (last, rise) = self.numbers[index];
        last.wrapping_add(rise)
    }

    fn note(&mut self, index: usize, number: i64) {
        let (last, rise) = &mut self.numbers[index];
        if index >= READINGS && self.samples > 0 {
            *rise = number.wrapping_sub(*last);
        }
        *last = number;
    }

    /// Its last sample, in which the attempts have the names in `attempts`.
    pub(crate) fn last(&self, attempts: &[AttemptId]) -> Result<Sample> {
        let number = |index: usize| self.numbers[index].0;
        let reading =
            |index| Some(number(index)).filter(|&n| n != NO_READING).map(value).transpose();
        let counters = |place: usize| -> Result<_> {
            let [a, b, c, time] = [0, 1, 2, 3].map(|i| number(READINGS + COUNTERS * place + i));
            Ok((value::<Energy>(a)?, value::<Energy>(b)?, value::<Energy>(c)?, value(time)?))
        };
        let shares = attempts.iter().zip(1..=self.rows.len()).map(|(&attempt, place)| {
            let (idle, active, gpu, cpu) = counters(place)?;
            Ok(Share { attempt, idle, active, gpu, cpu })
        });
        let shares: Vec<Share> = shares.collect::<Result<_>>()?;
        let (idle, other, sleep, elapsed) = counters(0)?;
        let inputs = Inputs {
            meter: self.meter.clone(),
            interval: value(number(0))?,
            busy: value(number(1))?,
            machine: reading(2)?,
            rapl: reading(3)?,
            gpus: reading(4)?,
        };
        let total = shares.iter().map(Share::energy).sum::<Energy>() + idle + other + sleep;
        let &Self { span, start, quality, .. } = self;
        Ok(Sample { span, start, elapsed, quality, total, idle, other, sleep, shares, inputs })
    }

    pub(crate) fn quarter(&self) -> Timestamp {
        self.start.quarter_hour()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES && self.samples >= FULL_SAMPLES
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn every_field_of_every_sample_returns_also_from_a_chunk_that_was_reopened() {
        let (mut random, rows) = (fastrand::Rng::with_seed(1), vec![AttemptId(9), AttemptId(4)]);
        let mut sample = |number: usize| {
            let mut energy = || Energy::from_microjoules(random.u128(..1 << 50));
            let time = |energy: Energy| Duration::from_micros(energy.microjoules() as u64);
            let share = |&attempt| Share {
                attempt,
                idle: energy(),
                active: energy(),
                gpu: energy(),
                cpu: time(energy()),
            };
            let shares: Vec<Share> = rows.iter().map(share).collect();
            let [idle, other, sleep] = [energy(), energy(), energy()];
            let inputs = Inputs {
                meter: ["rapl", "rapl", "", "modèle"][number % 4].to_owned(),
                interval: time(energy()),
                busy: time(energy()),
                machine: [None, Some(Energy::ZERO), Some(energy())][number % 3],
                rapl: Some(energy()),
                gpus: [Some(energy()), None][number % 2],
            };
            let total = shares.iter().map(Share::energy).sum::<Energy>() + idle + other + sleep;
            let (span, start, quality) = (u64::MAX, Timestamp::from_seconds(5), Quality::Modelled);
            let elapsed = time(energy());
            Sample { span, start, elapsed, quality, total, idle, other, sleep, shares, inputs }
        };
        let samples: Vec<Sample> = (0..12).map(&mut sample).collect();
        let mut chunk = Chunk::new(&samples[0], rows.clone());
        for three in samples.chunks(3) {
            three.iter().for_each(|sample| chunk.push(sample));
            chunk = Chunk::unpack(chunk.bytes(), |_| Ok(())).unwrap();
        }
        let mut read = Vec::new();
        Chunk::unpack(chunk.bytes(), |so_far| so_far.last(&so_far.rows).map(|one| read.push(one)))
            .unwrap();
        assert_eq!(read, samples);
    }
}
